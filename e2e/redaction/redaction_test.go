package redaction

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/canary"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const player, otherPlayer = "76561197960265729", "76561197960265730"

func TestNoNestingOfEncodingsLetsASecretOut(t *testing.T) {
	const count, kept = 100, "ledger at 10.2.0.14 is corrupt"
	c, random := start(t, "{}"), rand.New(rand.NewPCG(16, 1))
	logs, records := record.NewBatch()
	for i := range count {
		addError(t, records, kept+": "+canary.Text(random), map[string]any{
			record.Job: fmt.Sprint("logs-", i), record.Stacktrace: canary.Text(random), record.Deployment: canary.Text(random),
		})
		checkin.CheckIn{
			Job: fmt.Sprint("runs-", i), Status: checkin.Failure, Schedule: checkin.Schedule{Every: time.Hour}, Output: canary.Text(random),
		}.CopyTo(records.AppendEmpty())
	}
	testbed.SendLogs(t, c.otlp, logs)
	c.hook.WaitForAlerts(2 * count)
	c.assertNowhere(kept, canary.Start, canary.End)
}

func TestRulesAndSecretsOfAnyComponentHoldForAll(t *testing.T) {
	api := testbed.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body) // Without it, the test finds no echo.
		http.Error(w, "CARD-1 cannot read "+strings.NewReplacer(`"`, "", ":", " ").Replace(string(request)), http.StatusBadRequest)
	}))
	c := start(t, `{
	  extensions: {alert_console: {redaction: {patterns: ['CARD-\d'], keep: ['ORDER-\d']}}},
	  exporters: {webhook: {redaction: {attributes: [guild]}, headers: {X-Api-Key: hook1canary}}},
	  processors: {incident: {player_attribute: hero, player_key: player-key-canary-of-this-test}},
	  receivers: {log_poll: {endpoint: "`+api+`", method: POST, body: '{"title": "poll1canary", "from": "{{ .From }}"}'}},
	  service: {pipelines: {logs/checkins: {receivers: [otlp, log_poll]}}}}`)
	const text = "user=ORDER-2 CARD-1 guild=NightOwls hero=Herobrina hook1canary player-key-canary-of-this-test"
	sendCheckIn(t, c.otlp, checkin.CheckIn{Job: "backup", Status: checkin.Failure, Schedule: checkin.Schedule{Every: time.Hour}, Output: text})
	c.logError(text, map[string]any{record.Job: "payout"})
	c.hook.WaitForAlerts(3)
	assert.Regexp(t, `\[redacted\] cannot read \{title +\[redacted\]`, c.get("status"))
	c.assertNowhere("user=ORDER-2", "CARD-1", "NightOwls", "Herobrina", "canary")
}

func TestASilenceHoldsOnePlayersAlertsAndStoresNoID(t *testing.T) {
	c := start(t, "processors: {incident: {rules: [{name: refused, group_by: [user.id]}]}}")
	c.silence("user.id", player, "asked for")
	added := c.silence("job", "refund-"+player+"*", "ask ops@example.invalid, password=sesame1")
	assert.Equal(t, "ask ops@example.invalid, password=[redacted]", added.Comment)
	c.Crash()

	for _, id := range []string{player, otherPlayer} {
		note := map[string]string{player: "held", otherPlayer: "passed on"}[id]
		c.logError("error "+note, map[string]any{"user.id": id})
		sendCheckIn(t, c.otlp, checkin.CheckIn{Job: "refund-" + id, Status: checkin.Failure, Schedule: checkin.Schedule{Every: time.Hour}, Output: "run " + note})
	}
	c.hook.WaitForAlerts(2)
	c.assertNowhere("passed on", player, otherPlayer, "sesame1")
	var told []string
	for _, a := range c.hook.Alerts() {
		told = append(told, a.LatestError)
	}
	assert.ElementsMatch(t, []string{"error passed on", "run passed on"}, told)
}

func TestAnAgentStoresNoIDOfAJobThatTheGatewayStillKnows(t *testing.T) {
	gateway := start(t, `{processors: {incident: {player_key: the-players-key-of-this-test}},
	  connectors: {heartbeat: {jobs: [{name: Listed-`+player+`, game: arena, every: 1h, severity: critical}]}}}`)
	hourly := checkin.Schedule{Every: time.Hour}
	for _, id := range []string{player, otherPlayer} {
		sendCheckIn(t, gateway.otlp, checkin.CheckIn{Job: "own-" + id, Status: checkin.Failure, Schedule: hourly, Output: "broken", At: time.Now()})
	}
	gateway.hook.WaitForAlerts(2)

	address := testbed.FreeAddress(t)
	agent := testbed.StartCollector(t, `
receivers: {otlp: {protocols: {http: {endpoint: "`+address+`"}}}}
processors: {incident: {role: agent, node: eu-1, player_key: the-players-key-of-this-test}}
exporters: {otlp_http: {endpoint: "http://`+gateway.otlp+`", sending_queue: {enabled: false}}}
extensions: {file_storage: {directory: "${env:JOBWATCH_DATA}"}}
service: {extensions: [file_storage], pipelines: {logs: {receivers: [otlp], processors: [incident], exporters: [otlp_http]}}}`)
	sendCheckIn(t, address, checkin.CheckIn{Job: "own-" + player, Status: checkin.Success, At: time.Now()})
	sendCheckIn(t, address, checkin.CheckIn{Job: "listed-" + player, Status: checkin.Failure, Output: "down"})

	var got []string
	for _, a := range gateway.hook.WaitForAlerts(4)[2:] {
		got = append(got, fmt.Sprint(a.Job, " ", a.Status, " ", a.Severity))
	}
	assert.ElementsMatch(t, []string{"own-[id] resolved error", "Listed-[id] firing critical"}, got)
	agent.Stop()
	require.True(t, agent.Stores("listed-[id]"), "the store's text can be searched")
	assert.False(t, agent.Stores(player))
}
