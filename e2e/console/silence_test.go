package console

import (
	"slices"
	"testing"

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
	testbed.Eventually(t, "it is told", func() bool { return len(s.told("match-settlement")) > 0 })
	recurred := s.hook.Alerts()[slices.IndexFunc(s.hook.Alerts(), func(a alert.Alert) bool { return a.Job == "match-settlement" })]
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
	assert.Equal(t, "during", s.waitForDeliveries(console.Silenced, 1)[0].Alert.Job, "it is listed, though it has resolved")
}

func TestASlotMissedInASilenceIsHeldAndTheNextMissAfterItIsTold(t *testing.T) {
	s := newSite(t)
	s.Start()
	id := silence(t, s, "job=rebuild")
	s.configure(`connectors: {heartbeat: {jobs: [{name: rebuild, schedule: "*/2 * * * * *", dialect: node-cron, grace: 1s}]}}`)
	s.Crash()
	held := s.waitForDeliveries(console.Silenced, 1)[0]
	require.Equal(t, alert.TypeMissedStart, held.Alert.Type)
	assert.Empty(t, s.hook.Requests())

	s.jobwatch(0, "silence", "cancel", id)
	assert.Equal(t, held.Key, s.hook.WaitFor(alert.TypeMissedStart, alert.Firing).IdempotencyKey())
}
