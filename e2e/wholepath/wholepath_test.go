// Package wholepath tests the built collector from a game's failure to the webhook.
package wholepath

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const ruleName = "game_job_failure"

// game is the quickstart's configuration, polling quickly, with a game API and a webhook around it.
type game struct {
	t         *testing.T
	api       sample.GameAPI
	hook      *testbed.Webhook
	collector *testbed.Collector

	mu        sync.Mutex
	intercept http.HandlerFunc
}

func newGame(t *testing.T) *game {
	t.Parallel()
	g := &game{t: t, hook: testbed.StartWebhook(t)}
	g.collector = testbed.NewCollector(t, testbed.Read(t, "examples/quickstart.yaml"),
		"GAME_API="+testbed.Serve(t, g), "ALERT_WEBHOOK="+g.hook.URL, "JOBWATCH_CONSOLE="+testbed.FreeAddress(t))
	g.collector.Args = []string{"--set=receivers.log_poll.interval=1s"}
	return g
}

func (g *game) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	handler := g.intercept
	g.mu.Unlock()
	if handler == nil {
		handler = g.api.ServeHTTP
	}
	handler(w, r)
}

// answerWith puts a handler in the API's place. Nil puts the API back.
func (g *game) answerWith(handler http.HandlerFunc) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.intercept = handler
}

// waitForPolls waits until n more polls have begun, and so n-1 have ended.
func (g *game) waitForPolls(n int) {
	g.t.Helper()
	n += len(g.api.Polls())
	testbed.Eventually(g.t, "the API has been polled "+strconv.Itoa(n)+" times", func() bool { return len(g.api.Polls()) >= n })
}

// failureAlerts returns the accepted alerts of the default rule, leaving out those about jobwatch itself.
func (g *game) failureAlerts() (alerts []alert.Alert) {
	for _, a := range g.hook.Alerts() {
		if a.Type == ruleName {
			alerts = append(alerts, a)
		}
	}
	return alerts
}

// assertOneKeyAndCount checks every request, accepted or not, about each of the jobs.
func (g *game) assertOneKeyAndCount(jobs int, count int64) {
	g.t.Helper()
	testbed.Eventually(g.t, "each job has its alert", func() bool { return len(g.failureAlerts()) >= jobs })
	g.waitForPolls(2)
	g.hook.AssertOneKeyPerJob(ruleName, jobs, count)
	assert.Len(g.t, g.failureAlerts(), jobs)
}

// failures returns n rows, a second apart, of which the last occurred at end.
func failures(job string, n int, end time.Time) []sample.Row {
	rows := make([]sample.Row, n)
	for i := range rows {
		rows[i] = sample.Row{
			ID: fmt.Sprint(job, "/", i), OccurredAt: end.Add(time.Duration(i+1-n) * time.Second), Game: "arena-eu", Job: job,
			ErrorClass: "DatabaseTimeout", Message: "connection timed out after 5000 ms", Deployment: "2026.10.18-4",
		}
	}
	return rows
}

func TestAPageReadAgainAndAgainIsOneAlert(t *testing.T) {
	g := newGame(t)
	rows := failures("match-settlement", 7, time.Now().UTC().Truncate(time.Second))
	g.api.Add(rows...)
	g.collector.Start()
	a := g.hook.WaitFor(ruleName, alert.Firing)
	g.waitForPolls(4)

	requests := g.hook.Requests()
	require.Len(t, requests, 1)
	assert.Equal(t, a.IncidentKey+":1", requests[0].Key())
	assert.Regexp(t, `^game_job_failure:[0-9a-f]{16} [0-9a-f]{16} [0-9a-f-]{36}$`, a.IncidentKey+" "+a.GroupKey+" "+a.RunID)
	assert.JSONEq(t, fmt.Sprintf(`{
		"type": "game_job_failure", "status": "firing", "severity": "error",
		"incidentKey": %q, "version": 1, "groupKey": %q,
		"summary": "match-settlement failed 7 times on arena-eu: connection timed out after 5000 ms",
		"game": "arena-eu", "job": "match-settlement", "errorClass": "DatabaseTimeout",
		"firstSeen": %q, "latestSeen": %q, "count": 7,
		"deployment": "2026.10.18-4", "runId": %q, "latestError": "connection timed out after 5000 ms",
		"faultKey": %[2]q, "novelty": "new", "knownSince": %[3]q, "firstDeployment": "2026.10.18-4", "timesThisWeek": 1
	}`, a.IncidentKey, a.GroupKey, rows[0].OccurredAt.Format(time.RFC3339), rows[6].OccurredAt.Format(time.RFC3339), a.RunID),
		string(requests[0].Body))
}

func TestAKillBetweenQueryAndCursorNeitherLosesNorRepeats(t *testing.T) {
	g := newGame(t)
	// A second exporter holds the rows after incident has stored them, and so before the cursor moves.
	held := make(chan struct{})
	holding, release := context.WithCancel(t.Context())
	hold := sync.OnceFunc(func() {
		close(held)
		<-holding.Done()
	})
	g.collector.Args = append(g.collector.Args, "--config", fmt.Sprintf(`yaml:
processors: {filter: {log_conditions: ['log.event_name == "job.checkin"']}}
exporters: {otlp_http: {endpoint: %q, sending_queue: {enabled: false}}}
service: {pipelines: {logs/held: {receivers: [log_poll], processors: [filter], exporters: [otlp_http]}}}`,
		testbed.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hold() }))))
	g.api.Add(failures("match-settlement", 7, time.Now())...)

	g.collector.Start()
	testbed.Receive(t, "the rows are held", held)
	g.collector.Kill()
	release()
	g.collector.Start()

	g.assertOneKeyAndCount(1, 7)
	polls := g.api.Polls()
	assert.Less(t, polls[1], time.Now().Add(-30*time.Minute), "the killed poll had not moved the cursor")
}

func TestKillsThroughoutAPollNeitherLoseNorRepeat(t *testing.T) {
	g := newGame(t)
	const rounds = 8
	for round := range rounds {
		answered := make(chan struct{})
		signal := sync.OnceFunc(func() { close(answered) })
		g.answerWith(func(w http.ResponseWriter, r *http.Request) { g.api.ServeHTTP(w, r); signal() })
		g.api.Add(failures("job-"+strconv.Itoa(round), 7, time.Now())...)
		g.collector.Launch()
		testbed.Receive(t, "the API has answered", answered)
		time.Sleep(100 * time.Microsecond << round) // Each kill falls in a later stage.
		g.collector.Kill()
	}
	g.collector.Start()
	g.assertOneKeyAndCount(rounds, 7)
}

func TestAcknowledgedAlertsOutliveAnOutageAndThreeKills(t *testing.T) {
	g := newGame(t)
	g.collector.Args = append(g.collector.Args, "--set=exporters.webhook.retry_on_failure.max_interval=2s")
	g.hook.SetAnswer(func(sample.Request, http.Header) int { return http.StatusServiceUnavailable })
	g.collector.Start()

	const rounds, jobsPerRound = 4, 50
	for round := range rounds {
		if round > 0 {
			g.collector.Crash()
		}
		added := time.Now()
		for i := range jobsPerRound {
			g.api.Add(failures(fmt.Sprint("job-", round, "-", i), 1, added)...)
		}
		// The cursor reaching these rows acknowledges them, and shows that the outage does not hold it back.
		testbed.Eventually(t, "the cursor has moved", func() bool {
			polls := g.api.Polls()
			return len(polls) > 0 && polls[len(polls)-1].After(added.Add(-time.Minute-time.Millisecond))
		})
		g.api.Clear() // From here on, only the store can know of them.
	}
	require.NotEmpty(t, g.hook.Requests())
	require.Empty(t, g.hook.Alerts())

	g.hook.SetAnswer(nil)
	g.assertOneKeyAndCount(rounds*jobsPerRound, 1)
}

func TestABadAnswerFailsThePollAndLeavesTheCursor(t *testing.T) {
	start := time.Now().Add(-20 * time.Minute).Truncate(time.Second)
	during := failures("during", 1, start.Add(time.Minute))
	for name, answer := range map[string]http.HandlerFunc{
		"HTML": func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>Sign in</html>") },
		"broken JSON": func(w http.ResponseWriter, _ *http.Request) {
			// The whole row counts at once, and not again when the API is well.
			whole, _ := json.Marshal(during[0])
			_, _ = fmt.Fprintf(w, `[%s, {"id": `, whole)
		},
		"too slow": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t)
			g.collector.Args = append(g.collector.Args, "--set=receivers.log_poll.timeout=1s")
			g.api.Add(failures("before", 1, start)...)
			g.collector.Start()
			g.waitForPolls(2)

			g.answerWith(answer)
			g.api.Add(during...)
			g.hook.WaitFor(alert.TypeFailed, alert.Firing)
			failedPolls := len(g.api.Polls())
			g.answerWith(nil)

			g.hook.WaitFor(alert.TypeFailed, alert.Resolved)
			assert.WithinDuration(t, start.Add(-time.Minute), g.api.Polls()[failedPolls], 0)
			g.assertOneKeyAndCount(2, 1)
		})
	}
}

func TestAWrongConfigurationStopsTheStartAndSaysWhy(t *testing.T) {
	for setting, want := range map[string][]string{
		"exporters.webhook.format=slakc":   {"format", `"slakc"`, "slack"},
		"receivers.log_poll.overlap=-1m":   {"overlap", "-1m"},
		"receivers.log_poll.intervall=10m": {"intervall"},
		"service.extensions=[]":            {"file_storage", "fsync: true"},
	} {
		t.Run(setting, func(t *testing.T) {
			g := newGame(t)
			g.collector.Args = []string{"--set", setting}
			assert.Equal(t, 1, g.collector.Launch().Wait())
			for _, text := range want {
				assert.Contains(t, g.collector.Log(), text)
			}
		})
	}
}
