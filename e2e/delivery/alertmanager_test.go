package delivery

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

type activeAlert struct {
	Labels, Annotations map[string]string
	EndsAt              time.Time
}

func startAlertmanager(t *testing.T, address string) *testbed.Process {
	program := testbed.Program(t, "prometheus-alertmanager", "run .ci/install/alertmanager.sh")
	dir := t.TempDir()
	config := filepath.Join(dir, "alertmanager.yaml")
	require.NoError(t, os.WriteFile(config, []byte("{route: {receiver: nobody}, receivers: [{name: nobody}]}"), 0o600))
	server := testbed.StartProcess(t, exec.Command(program,
		"--config.file="+config, "--storage.path="+dir, "--web.listen-address="+address, "--cluster.listen-address="))
	server.WaitForLog("Listening on")
	return server
}

func waitForActive(t *testing.T, address, what string, done func([]activeAlert) bool) (active []activeAlert) {
	testbed.Eventually(t, what, func() bool {
		response, err := http.Get("http://" + address + "/api/v2/alerts")
		require.NoError(t, err)
		defer response.Body.Close()
		active = nil
		require.NoError(t, json.NewDecoder(response.Body).Decode(&active))
		return done(active)
	})
	return active
}

func TestAlertmanagerFollowsAnIncidentFromFiringToResolved(t *testing.T) {
	t.Parallel()
	serverAddress := testbed.FreeAddress(t)
	server := startAlertmanager(t, serverAddress)
	collector, address := start(t, "http://"+serverAddress, "format=alertmanager")
	a := failure(0)
	a.Labels = map[string]string{"service.name": "game-server", "9 lives": "é\n\"", "": "unnamed"}
	a.FirstSeen = time.Now().Add(time.Hour) // The game's clock runs ahead.
	testbed.SendLogs(t, address, batch(a))

	got := waitForActive(t, serverAddress, "it fires", func(active []activeAlert) bool { return len(active) == 1 })[0]
	assert.Equal(t, map[string]string{
		"alertname": a.Type, "severity": "error", "game": "arena-eu", "job": "job-0", "incident_key": a.IncidentKey,
		"service_name": "game-server", "__lives": "é\n\"", "_": "unnamed",
	}, got.Labels)
	assert.Equal(t, a.LatestError, got.Annotations["description"])
	assert.True(t, got.EndsAt.After(time.Now().Add(time.Minute)))

	a.Version, a.Count, a.Severity = 2, 70, alert.Critical
	testbed.SendLogs(t, address, batch(a))
	escalated := func(active []activeAlert) bool { return len(active) == 1 && active[0].Annotations["count"] == "70" }
	waitForActive(t, serverAddress, "the escalation has replaced it", escalated)

	// Alertmanager forgets its alerts when it restarts.
	collector.Stop()
	server.Kill()
	startAlertmanager(t, serverAddress)
	collector.Start()
	waitForActive(t, serverAddress, "it is refreshed", escalated)

	a.Version, a.Status = 3, alert.Resolved
	testbed.SendLogs(t, address, batch(a))
	waitForActive(t, serverAddress, "it resolves", func(active []activeAlert) bool { return len(active) == 0 })
	assert.Zero(t, collector.Metric("otelcol_webhook_failures"))
}

func TestADeathReachesAlertmanagerByAnyOfItsURLs(t *testing.T) {
	t.Parallel()
	testbed.Program(t, "curl", "run .ci/install/packaging.sh")
	for _, ending := range []string{"", "/", "/?team=ops\r", "/api/v2/alerts"} {
		address := testbed.FreeAddress(t)
		server := startAlertmanager(t, address)
		notifier := exec.Command(testbed.Path("packaging/notify-death"))
		notifier.Env = []string{
			"PATH=" + os.Getenv("PATH"), "RUNTIME_DIRECTORY=" + t.TempDir(), "INVOCATION_ID=0f3a", "SERVICE_RESULT=signal",
			"ALERT_FORMAT=alertmanager", "ALERT_WEBHOOK=http://" + address + ending,
		}
		output, err := notifier.CombinedOutput()
		require.NoError(t, err, "%q: %s", ending, output)
		active := waitForActive(t, address, "it fires", func(active []activeAlert) bool { return len(active) == 1 })
		assert.Equal(t, "monitor_died", active[0].Labels["alertname"])
		server.Kill()
	}
}
