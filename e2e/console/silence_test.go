package console

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func silence(t *testing.T, s *site, matcher string) (id string) {
	return decode[consoleapi.AddedSilence](t, s.jobwatch(0, "silence", matcher, "--comment", "maintenance", "--json")).ID
}

// told returns the statuses that the webhook has accepted about a job.
func (s *site) told(job string) (statuses []alert.Status) {
	for _, a := range s.hook.Alerts() {
		if a.Job == job {
			statuses = append(statuses, a.Status)
		}
	}
	return statuses
}

func TestASilenceOutlivesACrashAndItsIncidentIsSentWhenItRecurs(t *testing.T) {
	s := startSite(t)
	id := silence(t, s, "job=match-*")
	s.Crash()
	assert.Regexp(t, id+` +active +job=match-\*`, s.jobwatch(0, "silence"))

	s.fail("timed out", "match-settlement", "match-cleanup", "payout")
	s.waitForDeliveries(console.Silenced, 2)
	s.waitForDeliveries(console.Delivered, 1)
	assert.Regexp(t, `silenced +match-settlement`, s.jobwatch(1, "status"))

	s.jobwatch(0, "silence", "cancel", id)
	s.fail("timed out", "match-settlement")
	recurred := s.hook.WaitForAlerts(2)[1]
	assert.Equal(t, []any{"match-settlement", int64(2)}, []any{recurred.Job, recurred.Count})
	assert.Empty(t, s.told("match-cleanup"), "it has not recurred")
	assert.Equal(t, "[]\n", s.jobwatch(0, "silence", "list", "--json"))
}

func TestAResolveFollowsItsFiringThroughASilenceAndOnlyThen(t *testing.T) {
	s := newSite(t)
	s.configure(`connectors: {heartbeat: {jobs: [{name: before, every: 1h}, {name: during, every: 1h}]}}`)
	s.Start()
	s.checkIn(checkin.CheckIn{Job: "before", Status: checkin.Failure})
	s.waitForDeliveries(console.Delivered, 1)

	silence(t, s, "type=*")
	s.checkIn(checkin.CheckIn{Job: "during", Status: checkin.Failure})
	s.checkIn(checkin.CheckIn{Job: "during", Status: checkin.Success})
	s.checkIn(checkin.CheckIn{Job: "before", Status: checkin.Success})
	s.hook.WaitFor(alert.TypeFailed, alert.Resolved)
	s.waitForDeliveries(console.Pending, 0)
	assert.Equal(t, []alert.Status{alert.Firing, alert.Resolved}, s.told("before"))
	assert.Empty(t, s.told("during"))
}

func TestMaintenanceExcusesItsSlotsUntilItEnds(t *testing.T) {
	s := newSite(t)
	s.Start()
	id := silence(t, s, "job=rebuild")
	s.configure(`connectors: {heartbeat: {jobs: [{name: rebuild, schedule: "*/2 * * * * *", dialect: node-cron, grace: 1s}]}}`)
	s.Crash()
	testbed.Eventually(t, "a slot is excused", func() bool {
		job := get[console.List[console.Job]](s, "jobs?q=rebuild").Items[0]
		return slices.ContainsFunc(job.Runs, func(run console.Run) bool { return run.Outcome == "excused" })
	})
	require.Zero(t, s.status().FailingJobs)

	ended := decode[consoleapi.Silence](t, s.jobwatch(0, "silence", "cancel", id, "--json")).End
	missed := s.hook.WaitFor(alert.TypeMissedStart, alert.Firing)
	// Which later slot it is depends on the machine's load, since slots that a late timer passes count as one.
	assert.WithinRange(t, missed.ScheduledAt, ended, time.Now())
}
