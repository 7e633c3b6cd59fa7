// Package fleet tests agents and their gateway as the examples configure them.
package fleet

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	playerKey  = "the-players-key-of-this-test"
	fleetToken = "the-fleet-token-of-this-test"
	pingKey    = "the-ping-key-of-this-test"
)

type cluster struct {
	t       testing.TB
	hook    *testbed.Webhook
	gateway *testbed.Collector
	address string
	env     []string
	// client trusts the gateway.
	client *http.Client
}

func newFleet(t testing.TB) *cluster {
	dir := t.TempDir()
	client := testbed.WriteCertificate(t, filepath.Join(dir, "gateway.pem"), filepath.Join(dir, "gateway-key.pem"))
	require.NoError(t, os.Symlink("gateway.pem", filepath.Join(dir, "ca.pem")))

	f := &cluster{t: t, hook: testbed.StartWebhook(t), address: testbed.FreeAddress(t), client: client}
	f.env = []string{
		"JOBWATCH_TLS=" + dir, "JOBWATCH_LISTEN=" + f.address, "JOBWATCH_GATEWAY=" + f.address, "ALERT_WEBHOOK=" + f.hook.URL,
		"JOBWATCH_PLAYER_KEY=" + playerKey, "JOBWATCH_FLEET_TOKEN=" + fleetToken, "JOBWATCH_PING_KEY=" + pingKey,
		"JOBWATCH_CONSOLE=" + testbed.FreeAddress(t),
	}
	f.gateway = testbed.NewCollector(t, testbed.Read(t, "examples/gateway.yaml"), f.env...)
	return f
}

type agent struct {
	*testbed.Collector
	otlp, checkin string
}

func (f *cluster) startAgent(node string, args ...string) agent {
	a := agent{otlp: testbed.FreeAddress(f.t), checkin: testbed.FreeAddress(f.t)}
	a.Collector = testbed.NewCollector(f.t, testbed.Read(f.t, "examples/agent.yaml"),
		slices.Concat(f.env, []string{"JOBWATCH_NODE=" + node, "JOBWATCH_OTLP=" + a.otlp, "JOBWATCH_CHECKIN=" + a.checkin})...)
	a.Args = args
	a.Start()
	return a
}

func errorsOf(players ...string) plog.Logs {
	logs, records := record.NewBatch()
	for _, player := range players {
		log := records.AppendEmpty()
		log.SetSeverityNumber(plog.SeverityNumberError)
		log.Body().SetStr("could not save the game of " + player)
		_ = log.Attributes().FromRaw(map[string]any{record.UID: rand.Text(), record.Job: "autosave", record.ErrorType: "DiskFull", record.Player: player})
	}
	return logs
}

func TestAgentsErrorsAreOneExactIncidentThroughAnOutageAndKills(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.gateway.Args = []string{"--config", "yaml:processors::incident::rules: [{threshold: {count: 9}}]"}
	f.gateway.Start()
	var agents []agent
	for i := range 3 {
		agents = append(agents, f.startAgent(fmt.Sprint("node-", i)))
	}
	testbed.SendLogs(t, agents[0].otlp, errorsOf("Aragorn", "Boromir", "Celeborn"))
	testbed.Eventually(t, "the gateway has the first summary", func() bool { return f.gateway.Metric("otelcol_incident_records") == 3 })

	f.gateway.Kill()
	for _, a := range agents[1:] {
		batch := errorsOf("Aragorn", "Boromir", "Denethor")
		testbed.SendLogs(t, a.otlp, batch)
		a.Crash()
		testbed.SendLogs(t, a.otlp, batch)
	}
	f.gateway.Start()

	a := f.hook.WaitFor("game_job_failure", alert.Firing)
	assert.Equal(t, "autosave failed 9 times across 3 nodes: "+a.LatestError, a.Summary)
	assert.EqualValues(t, 4, a.Affected)
	assert.ElementsMatch(t, []string{"node-0", "node-1", "node-2"}, a.NodeNames)
	shown, err := json.Marshal(f.hook.Alerts())
	require.NoError(t, err)
	for _, private := range []string{"Aragorn", "Denethor", "Celeborn", playerKey} {
		assert.NotContains(t, string(shown), private)
		assert.False(t, f.gateway.Stores(private) || agents[1].Stores(private), private)
	}

	response, err := f.client.Post("https://"+f.address+"/v1/logs", "application/json", nil)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
}

func TestTheGatewayWatchesEachNodesJobAndTheNodesThemselves(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.gateway.Start()
	var agents []agent
	for _, node := range []string{"good", "scaled-down", "dies"} {
		agents = append(agents, f.startAgent(node, "--set=processors.incident.checkin_interval=3s"))
	}
	testbed.Eventually(t, "the agents have checked in", func() bool { return f.gateway.Metric("otelcol_heartbeat_checkins") >= 3 })
	for i, suffix := range []string{"", "/fail", "/fail"} {
		testbed.Post(t, "http://"+agents[i].checkin+"/ping/"+pingKey+"/replay-upload"+suffix, "text/plain", nil)
	}
	assert.Equal(t, "replay-upload failed on 2 of 3 nodes of arena-eu", f.hook.WaitFor(alert.TypeFailed, alert.Firing).Summary)

	agents[1].Stop()
	agents[2].Kill()
	assert.Equal(t, []string{"dies"}, f.hook.WaitFor("node_silent", alert.Firing).NodeNames)
	agents[2].Start()
	f.hook.WaitFor("node_silent", alert.Resolved)
}
