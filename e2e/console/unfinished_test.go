package console

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const typeUnfinished = "unfinished_work"

// onEachStorage runs a test on a started site that watches the job settle.
func onEachStorage(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for _, storage := range []string{"file_storage", "postgres_storage"} {
		t.Run(storage, func(t *testing.T) {
			s := newSite(t)
			s.Config = strings.Replace(s.Config, "  heartbeat:\n", "  heartbeat: {jobs: [{name: settle, game: "+game+", every: 1h}]}\n", 1)
			if storage == "postgres_storage" {
				s.configure("extensions: {postgres_storage: {dsn: %q}}\nservice: {extensions: [alert_console, postgres_storage]}",
					testbed.StartPostgres(t).NewDatabase())
			}
			s.Start()
			test(t, s)
		})
	}
}

// rename restarts the collector with a component under another id.
func (s *site) rename(from, to string) {
	// Its exit status is not checked: the collector says that it is ready just before it catches signals.
	s.Signal(syscall.SIGTERM)
	s.Wait()
	s.Config = strings.NewReplacer("  "+from+":", "  "+to+":", from+"]", to+"]").Replace(s.Config)
	s.Start()
}

func (s *site) waitUntilTold(job string, statuses ...alert.Status) {
	s.t.Helper()
	testbed.Eventually(s.t, job+" is told", func() bool { return slices.Equal(statuses, s.told(job)) })
}

func TestARenamedExportersWorkIsNamedAndTakenOverAsTheAlertSays(t *testing.T) {
	onEachStorage(t, func(t *testing.T, s *site) {
		s.endRun("settle", checkin.Failure, "ledger is corrupt")
		s.jobwatch(0, "test") // No resolve follows a test, so it is not an open incident.
		s.waitForDeliveries(console.Delivered, 2)
		s.hook.SetAnswer(answerWith(http.StatusServiceUnavailable))
		s.fail("timed out", "payout")
		s.waitForDeliveries(console.Pending, 1)

		successor := testbed.StartWebhook(t)
		s.Config = strings.Replace(s.Config, "${env:ALERT_WEBHOOK}", successor.URL, 1)
		s.rename("webhook", "webhook/new")
		raised := successor.WaitFor(typeUnfinished, alert.Firing)
		assert.Regexp(t, `^webhook is no longer configured, and it has 1 unsent alert and [12] open incidents?$`, raised.Summary)
		assert.Contains(t, raised.LatestError, "put webhook back in its pipeline beside the others, with `conditions: [\"false\"]`")
		assert.Contains(t, s.jobwatch(1, "status"), "1 former component with unfinished work")
		s.endRun("settle", checkin.Success, "")
		successor.WaitFor(alert.TypeFailed, alert.Resolved)

		s.hook.SetAnswer(nil)
		s.Stop()
		s.configure(`
exporters: {webhook: {url: "${env:ALERT_WEBHOOK}", conditions: ["false"]}}
service: {pipelines: {logs/alerts: {exporters: [webhook/new, webhook]}}}`)
		s.Start()
		s.fail("timed out", "later")
		s.waitUntilTold("payout", alert.Firing)
		s.waitUntilTold("settle", alert.Firing, alert.Resolved)
		assert.Equal(t, raised.IncidentKey, successor.WaitFor(typeUnfinished, alert.Resolved).IncidentKey)
		assert.Equal(t, "later", successor.WaitFor(ruleName, alert.Firing).Job)
		assert.Empty(t, s.told("later"))
		assert.Empty(t, s.status().Unfinished)
	})
}

func TestARenamedComponentCarriesOnUnderItsFormerName(t *testing.T) {
	for _, id := range []string{"incident", "heartbeat", "webhook"} {
		t.Run(id, func(t *testing.T) {
			onEachStorage(t, func(t *testing.T, s *site) {
				s.endRun("settle", checkin.Failure, "ledger is corrupt")
				failed := s.waitForDeliveries(console.Delivered, 1)[0].Alert

				s.rename(id, id+"/new")
				raised := s.hook.WaitFor(typeUnfinished, alert.Firing)
				assert.Equal(t, id+" is no longer configured, and it has 0 unsent alerts and 1 open incident", raised.Summary)
				assert.Contains(t, raised.LatestError, "name it "+id+" again")

				s.rename(id+"/new", id)
				s.hook.WaitFor(typeUnfinished, alert.Resolved)
				assert.Empty(t, s.status().Unfinished)
				s.endRun("settle", checkin.Success, "")
				assert.Equal(t, failed.IncidentKey, s.hook.WaitFor(alert.TypeFailed, alert.Resolved).IncidentKey)
			})
		})
	}
}

func TestUnfinishedWorkPassesRoutesAndIsReportedUntilItIsForgotten(t *testing.T) {
	s := newSite(t)
	s.configure(`exporters: {webhook: {conditions: ['log.attributes["job"] == "settle"']}}`)
	s.Start()
	s.rename("incident", "incident/idle")
	assert.Empty(t, s.status().Unfinished, "it had nothing to finish")

	s.fail("timed out", "settle")
	s.waitForDeliveries(console.Delivered, 1)
	s.rename("incident/idle", "incident/new")
	s.hook.WaitFor(typeUnfinished, alert.Firing)
	s.Crash()
	s.browse().waitForText("run jobwatch forget incident/idle.")

	assert.Contains(t, s.jobwatch(2, "forget", "webhook"), `no component named "webhook" has left work unfinished`)
	s.jobwatch(0, "forget", "incident/idle")
	s.hook.WaitFor(typeUnfinished, alert.Resolved)
	s.waitForDeliveries(console.Delivered, 3)
	s.Crash()
	s.jobwatch(0, "status")
}
