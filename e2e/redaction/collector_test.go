// Package redaction looks for secrets in all that the built collector sends, stores, logs and shows.
package redaction

import (
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const config = `
receivers:
  otlp: {protocols: {http: {endpoint: "${env:OTLP}"}}}
connectors:
  heartbeat:
processors:
  incident:
exporters:
  webhook: {url: "${env:HOOK}", digest: {enabled: false}}
extensions:
  file_storage: {directory: "${env:JOBWATCH_DATA}"}
  alert_console: {endpoint: "${env:CONSOLE}"}
service:
  telemetry: {logs: {level: debug}}
  extensions: [file_storage, alert_console]
  pipelines:
    logs/checkins: {receivers: [otlp], exporters: [heartbeat]}
    logs/alerts: {receivers: [otlp, heartbeat], processors: [incident], exporters: [webhook]}
`

type collector struct {
	*testbed.Collector
	t             *testing.T
	hook          *testbed.Webhook
	otlp, console string
}

// start merges more YAML into the configuration.
func start(t *testing.T, more string) *collector {
	c := &collector{t: t, hook: testbed.StartWebhook(t), otlp: testbed.FreeAddress(t), console: testbed.FreeAddress(t)}
	c.Collector = testbed.NewCollector(t, config, "OTLP="+c.otlp, "HOOK="+c.hook.URL, "CONSOLE="+c.console)
	c.Args = []string{"--config", "yaml:" + more}
	c.Start()
	return c
}

func addError(t *testing.T, records plog.LogRecordSlice, message string, attributes map[string]any) {
	log := records.AppendEmpty()
	log.SetSeverityNumber(plog.SeverityNumberError)
	log.Body().SetStr(message)
	require.NoError(t, log.Attributes().FromRaw(attributes))
}

func (c *collector) logError(message string, attributes map[string]any) {
	logs, records := record.NewBatch()
	addError(c.t, records, message, attributes)
	testbed.SendLogs(c.t, c.otlp, logs)
}

func sendCheckIn(t *testing.T, address string, in checkin.CheckIn) {
	logs, records := record.NewBatch()
	in.ID = rand.Text()
	in.CopyTo(records.AppendEmpty())
	testbed.SendLogs(t, address, logs)
}

func (c *collector) silence(name, value, comment string) consoleapi.AddedSilence {
	client, err := consoleapi.NewClient(c.console, "")
	require.NoError(c.t, err)
	added, err := consoleapi.Post[consoleapi.AddedSilence](c.t.Context(), client, "silences",
		consoleapi.NewSilence{Match: matcher.Of(map[string]string{name: value}), Duration: "1h", Comment: comment})
	require.NoError(c.t, err)
	return added
}

func (c *collector) get(path string) string {
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, "http://"+c.console+consoleapi.Prefix+path, nil)
	require.NoError(c.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, http.StatusOK, response.StatusCode, "%s: %s", path, body)
	return string(body)
}

// assertNowhere stops the collector. It looks for kept as well, to show that the search works.
func (c *collector) assertNowhere(kept string, secrets ...string) {
	var sent, shown strings.Builder
	for _, request := range c.hook.Requests() {
		sent.Write(request.Body)
	}
	for _, path := range []string{"status", "incidents?limit=1000", "jobs?limit=1000", "deliveries?limit=1000", "silences", "actions"} {
		shown.WriteString(c.get(path))
	}
	for _, a := range c.hook.Alerts() {
		shown.WriteString(c.get("incidents/" + a.IncidentKey))
	}
	c.Stop()
	assert.True(c.t, strings.Contains(sent.String(), kept) && strings.Contains(shown.String(), kept) && c.Stores(kept), "%s is missing", kept)
	// Escapes and NULs must not hide a secret from this search.
	plain := strings.NewReplacer(`\u0000`, "", "\x00", "")
	for _, secret := range secrets {
		for place, text := range map[string]string{"sent": sent.String(), "shown": shown.String(), "logged": c.Log()} {
			assert.False(c.t, strings.Contains(plain.Replace(text), secret), "%s was %s", secret, place)
		}
		assert.False(c.t, c.Stores(secret) || c.Stores(strings.Join(strings.Split(secret, ""), "\x00")), "%s was stored", secret)
	}
}
