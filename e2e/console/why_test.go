package console

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// startJobs starts a site that watches the jobs, with any further configuration.
func startJobs(t *testing.T, yaml string, jobs ...string) *site {
	s := newSite(t)
	list := ""
	for _, job := range jobs {
		list += "{name: " + job + ", game: " + game + ", every: 1h},"
	}
	s.configure("connectors: {heartbeat: {jobs: [%s]}}\n%s", list, yaml)
	s.Start()
	return s
}

func (s *site) endRun(job string, status checkin.Status, output string) {
	s.checkIn(checkin.CheckIn{Job: job, Game: game, Status: status, Output: output})
}

// failRun logs an error of each job, and then fails its run with the same text.
func (s *site) failRun(message string, jobs ...string) {
	s.fail(message, jobs...)
	for _, job := range jobs {
		s.endRun(job, checkin.Failure, message)
	}
}

// waitForRows waits until a list has n incidents, of which joined have two sides.
func (s *site) waitForRows(query string, n, joined int) (rows []consoleapi.Incident) {
	s.t.Helper()
	testbed.Eventually(s.t, query+" has its rows", func() bool {
		list, have := get[console.List[consoleapi.Incident]](s, "incidents?"+query), 0
		for _, row := range list.Items {
			if row.Joined != "" {
				have++
			}
		}
		rows = list.Items
		return list.Total == n && len(rows) == n && have == joined
	})
	return rows
}

// waitForAnswer waits until the first incident that the matcher selects has that answer.
func (s *site) waitForAnswer(matcher, want string) (story consoleapi.Story) {
	s.t.Helper()
	testbed.Eventually(s.t, matcher+" has the answer "+want, func() bool {
		found := get[consoleapi.Why](s, "why?match="+url.QueryEscape(matcher)).Incidents.Items
		if len(found) > 0 && found[0].Answer != story.Answer {
			story = found[0]
			s.t.Log(story.Answer)
		}
		return story.Answer == want
	})
	return story
}

func kinds(story consoleapi.Story) (list []string) {
	for _, step := range story.Steps {
		list = append(list, step.Kind)
	}
	return list
}

func TestAFailedRunAndItsErrorsAreOneRowWhileOpenAndOnceResolved(t *testing.T) {
	s := startJobs(t, "", "settle", "payout", "backup")
	s.failRun("ledger is corrupt", "settle", "payout")
	s.endRun("backup", checkin.Failure, "disk is full")
	s.hook.WaitFor(alert.TypeFailed, alert.Firing)
	s.fail("disk is full", "backup")
	rows := s.waitForRows("", 3, 3)
	assert.Equal(t, []string{"3 open incidents", "3 failing jobs"}, s.status().Problems)
	for i, row := range rows {
		page := get[console.List[consoleapi.Incident]](s, "incidents?limit=1&offset="+strconv.Itoa(i))
		assert.Equal(t, []any{3, row.IncidentKey}, []any{page.Total, page.Items[0].IncidentKey})
	}

	for _, job := range []string{"settle", "payout", "backup"} {
		s.endRun(job, checkin.Success, "")
	}
	s.waitForRows("state=resolved", 3, 3)
	s.waitForRows("", 3, 3)
	for _, row := range rows {
		assert.Equal(t, row.IncidentKey, get[consoleapi.Incident](s, "incidents/"+row.Joined).IncidentKey)
		assert.Contains(t, kinds(get[consoleapi.Why](s, "why?key="+row.IncidentKey).Incidents.Items[0]), "opened")
	}
	assert.Equal(t, 3, get[consoleapi.Why](s, "why?match=type=job_failed").Incidents.Total, "either side finds the row")
}

func TestAFailureThatWasToldByItselfKeepsItsRowBesideALaterRunsErrors(t *testing.T) {
	s := startJobs(t, "", "settle")
	s.endRun("settle", checkin.Failure, "disk is full")
	alone := s.hook.WaitFor(alert.TypeFailed, alert.Firing)
	s.failRun("ledger is corrupt", "settle")
	testbed.Eventually(t, "the second run is told", func() bool { return len(s.hook.Alerts()) > 1 })
	told := map[string]bool{alone.IncidentKey: true}
	for _, a := range s.hook.Alerts() {
		told[a.IncidentKey] = true
	}
	shown := map[string]bool{}
	for _, row := range s.status().Incidents.Items {
		shown[row.IncidentKey] = true
	}
	assert.Equal(t, told, shown)
}

func TestASilencedRunAndItsErrorsAreOneRowThatEitherSideMatches(t *testing.T) {
	s := startJobs(t, "", "settle")
	id := silence(t, s, "job=settle")
	s.failRun("ledger is corrupt", "settle")
	row := s.waitForRows("", 1, 1)[0]
	assert.Regexp(t, `^game=arena-eu groupKey=\w+,\w+ job=settle$`, row.Matchers.String())
	assert.Equal(t, row.IncidentKey, get[consoleapi.Incident](s, "incidents/"+row.Joined).IncidentKey)
	for _, matcher := range []string{"game=" + game, "type=job_failed", "type=" + ruleName} {
		assert.Contains(t, s.jobwatch(0, "silence", matcher, "-m", "count", "--for", "1m"), "It matches 1 open incident.", matcher)
	}
	for query, n := range map[string]int{"q=corrupt+silenced": 1, "q=job_failed": 1, "q=corrupt&match=job=other": 0, "q=corrupt&deployment=other": 0, "state=resolved": 0} {
		s.waitForRows(query, n, n)
	}

	story := s.waitForAnswer("job=settle", "No one was told: silence "+id+" (job=settle) covers it.")
	assert.ElementsMatch(t, []string{"opened", "held", "opened", "held"}, kinds(story))
	assert.Equal(t, hold.Silenced, story.Holds[0].Reason)
	assert.Contains(t, s.jobwatch(0, "why", row.Joined), "The hold ends in 59m")
	held := s.waitForDeliveries(console.Silenced, 1)[0]
	assert.Contains(t, s.jobwatch(0, "deliveries", held.Key, "--destination", "webhook"), "silenced")
	assert.Empty(t, s.hook.Requests())
}

func TestToldComesFromDeliveriesAlone(t *testing.T) {
	s := startJobs(t, "", "settle")
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.failRun("ledger is corrupt", "settle")
	s.waitForRows("", 1, 1)
	story := s.waitForAnswer("job=settle", "No one was told: not delivered to webhook.")
	assert.False(t, story.AnyoneTold)
	assert.Contains(t, s.jobwatch(0, "why", "settle"), "alert 1: not delivered to webhook after 1 attempt (400 rejected)")

	s.hook.SetAnswer(answerWith(http.StatusInternalServerError))
	s.jobwatch(0, "replay", "--all")
	s.waitForAnswer("job=settle", "No one has been told yet: waiting for webhook.")
	s.hook.SetAnswer(nil)
	assert.True(t, s.waitForAnswer("job=settle", "Someone was told: sent to webhook.").AnyoneTold)

	s.waitForDeliveries(console.Pending, 0)
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.endRun("settle", checkin.Success, "")
	s.waitForAnswer("job=settle", "Someone was told: sent to webhook; its resolve: not delivered to webhook.")
	b := s.browse()
	b.visit("#/incidents")
	b.waitForText("sent to webhook; its resolve: not delivered to webhook")
}

func TestAFoldedAlertIsToldOnlyIfItsDigestArrives(t *testing.T) {
	s := startJobs(t, "exporters: {webhook: {digest: {after: 1, by: [game]}}}")
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.fail("connection refused", "settle")
	s.waitForDeliveries(console.Failed, 1)
	s.fail("connection refused", "payout")
	story := s.waitForAnswer("job=payout", "No one was told: not delivered to webhook, in a digest.")
	assert.Equal(t, []any{hold.Folded, "webhook"}, []any{story.Holds[0].Reason, story.Holds[0].Destination})
	s.browse().waitForText("not delivered to webhook, in a digest")

	s.hook.SetAnswer(nil)
	s.jobwatch(0, "replay", "--all")
	s.waitForAnswer("job=payout", "Someone was told: sent to webhook, in a digest.")
	assert.Contains(t, s.jobwatch(0, "why", story.Outcomes[0].Digest), "Someone was told: sent to webhook.")
}

func TestWhyExplainsGroupsJobsAndNamesThatItDoesNotKnow(t *testing.T) {
	s := startJobs(t, "processors: {incident: {rules: [{name: game_job_failure, threshold: {count: 5, window: 10m}}]}}",
		"settle", "payout", "backup", "rebuild")
	s.fail("timed out", "matchmaker", "matchmaker")
	s.endRun("settle", checkin.Success, "")
	s.endRun("payout", checkin.Start, "")
	s.post("jobs/pause", consoleapi.Target{Name: "backup", Game: game})

	groupKey := get[consoleapi.Why](s, "why?key=matchmaker").Groups.Items[0].GroupKey
	for _, c := range []struct {
		status         int
		question, want string
	}{
		{0, "job=matchmaker", `No such job is watched(?s).*under its threshold: .* has 2 failures; the rule game_job_failure needs 5 failures`},
		{0, groupKey, `under its threshold`},
		{0, "job=settle", `It is healthy`},
		{0, "Payout", `It is running`},
		{0, "job=back*", `It is paused`},
		{0, "job=rebuild", `It has not run yet\. It is not overdue until`},
		{1, "job=setle", `Nothing is known of job=setle among (?s).*The nearest: job=settle\n`},
		{1, "gmae=" + game, `The nearest: game=arena-eu\n`},
		{1, "matchmakre", `The nearest: job=matchmaker\n`},
		{2, "job=~settle", `is not NAME=VALUE`},
		{2, "job=", `only empty values`},
		{2, " ", `give either a key`},
	} {
		assert.Regexp(t, c.want, s.jobwatch(c.status, "why", c.question))
	}
}

const takesNothing = `exporters: {webhook: {conditions: ['log.attributes["job"] == "other"']}}`

func TestAnAlertThatNoDestinationTakesIsAProblemUntilItIsDiscarded(t *testing.T) {
	// The second destination would take it, but follows no source of alerts.
	s := startJobs(t, takesNothing, "settle")
	s.configure(`
processors: {filter: {log_conditions: ["log.severity_number >= 0"]}}
exporters: {webhook/raw: {url: "${env:ALERT_WEBHOOK}"}}
service: {pipelines: {logs/raw: {receivers: [otlp], processors: [filter], exporters: [webhook/raw]}}}`)
	s.Crash()
	s.failRun("ledger is corrupt", "settle")
	story := s.waitForAnswer("job=settle", "No one was told: no destination takes it; not taken by webhook (none of its conditions holds).")
	assert.Equal(t, hold.Unrouted, story.Holds[0].Reason)
	s.waitForRows("", 1, 1)
	assert.Regexp(t, `unrouted +settle`, s.jobwatch(1, "status"))

	s.endRun("settle", checkin.Success, "")
	assert.Equal(t, hold.Unrouted, s.waitForRows("state=resolved", 1, 1)[0].Hold.Reason)
	s.Crash()
	assert.Regexp(t, `^1 alert that no destination takes\n`, s.jobwatch(1, "status"))
	assert.Contains(t, s.jobwatch(0, "deliveries", "--state", "unrouted"), "settle")
	s.jobwatch(1, "discard", "--unrouted", "typo")
	assert.Equal(t, "Discarded 1 alert.\n", s.jobwatch(0, "discard", "--unrouted", "--all"))
	s.jobwatch(0, "status")
	assert.Empty(t, s.hook.Requests())
}

func TestAnOpenUnroutedAlertIsSentOnceItsRouteIsMended(t *testing.T) {
	s := startJobs(t, takesNothing)
	s.fail("ledger is corrupt", "settle")
	unrouted := s.waitForDeliveries(console.Unrouted, 1)[0]
	s.configure(`exporters: {webhook: {conditions: ["true"]}}`)
	s.Crash()
	assert.Equal(t, unrouted.Key, s.hook.WaitForAlerts(1)[0].IdempotencyKey())
	assert.Zero(t, s.status().Unrouted)
}

func TestAnUnroutedAlertIsNoProblemBelowErrorOrAfterTheRetention(t *testing.T) {
	s := startJobs(t, `
exporters: {webhook: {conditions: ["false"]}}
processors: {incident: {retention: 1s, rules: [{name: minor, severity: warning}]}}`, "settle")
	s.fail("slow", "lobby")
	s.waitForDeliveries(console.Unrouted, 1)
	assert.Zero(t, s.status().Unrouted)
	s.endRun("settle", checkin.Failure, "ledger is corrupt")
	s.waitForDeliveries(console.Unrouted, 2)
	assert.Equal(t, 1, s.status().Unrouted)
	s.endRun("settle", checkin.Success, "")
	s.waitForDeliveries(console.Unrouted, 1)
}

func TestAnAlertThatAProcessorDropsIsUnrouted(t *testing.T) {
	s := startJobs(t, `
processors: {filter: {log_conditions: ["log.severity_number >= 0"]}}
service: {pipelines: {logs/alerts: {processors: [incident, filter]}}}`)
	s.fail("ledger is corrupt", "settle")
	s.waitForDeliveries(console.Unrouted, 1)
	s.Crash()
	assert.Contains(t, s.jobwatch(0, "why", "settle"), "a processor dropped it")
	assert.Equal(t, 1, s.status().Unrouted, "a restart does not take it round the processor")
}

func TestTheDebugExporterDoesNotHideThatNoOneIsTold(t *testing.T) {
	s := startJobs(t, `
exporters: {webhook: {conditions: ["false"]}, debug: }
service: {pipelines: {logs/alerts: {exporters: [webhook, debug]}}}`)
	s.fail("ledger is corrupt", "settle")
	testbed.Eventually(t, "the alert is unrouted", func() bool { return s.status().Unrouted == 1 })
}

func TestAStockExporterTakesEverythingAndIsOnlyKnownToHaveBeenHandedIt(t *testing.T) {
	var exported atomic.Bool
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { exported.Store(true) }))
	t.Cleanup(backend.Close)
	s := startJobs(t, `
exporters: {webhook: {conditions: ["false"]}, otlp_http: {endpoint: "`+backend.URL+`", sending_queue: {enabled: false}}}
service: {pipelines: {logs/alerts: {exporters: [webhook, otlp_http]}}}`)
	s.fail("ledger is corrupt", "settle")
	testbed.Eventually(t, "the alert is exported", exported.Load)
	story := s.waitForAnswer("job=settle", "No one is known to have been told: handed over to otlp_http; not taken by webhook (none of its conditions holds).")
	require.Empty(t, story.Holds)
	s.Stop() // Whatever was to be noted has been by now.
	s.Start()
	assert.Zero(t, s.status().Unrouted)
}
