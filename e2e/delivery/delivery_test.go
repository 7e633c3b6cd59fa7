// Package delivery tests the built collector's webhook exporter, over real sockets and storage.
package delivery

import (
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// exporterOnly takes alerts over OTLP, with nothing between the receiver and the exporter.
const exporterOnly = `
receivers: {otlp: {protocols: {http: {endpoint: "${env:JOBWATCH_OTLP}"}}}}
exporters: {webhook: {url: "${env:ALERT_WEBHOOK}"}}
extensions: {file_storage: {directory: "${env:JOBWATCH_DATA}", fsync: true}}
service:
  extensions: [file_storage]
  pipelines: {logs: {receivers: [otlp], exporters: [webhook]}}
`

// start runs exporterOnly with more keys, each written key=value, and returns its OTLP address.
func start(t testing.TB, hook string, keys ...string) (*testbed.Collector, string) {
	address := testbed.FreeAddress(t)
	collector := testbed.NewCollector(t, exporterOnly, "JOBWATCH_OTLP="+address, "ALERT_WEBHOOK="+hook)
	for _, key := range keys {
		collector.Args = append(collector.Args, "--set=exporters.webhook."+key)
	}
	return collector.Start(), address
}

func failure(n int) alert.Alert {
	job := "job-" + strconv.Itoa(n)
	return alert.Alert{
		Type: "game_job_failure", Status: alert.Firing, Severity: alert.Error, IncidentKey: "game_job_failure:" + alert.GroupKey(job), Version: 1,
		Summary: job + " failed 7 times on arena-eu", Game: "arena-eu", Job: job, ErrorClass: "DatabaseTimeout", Count: 7,
		FirstSeen: time.Now(), LatestSeen: time.Now(), Deployment: "2026.10.18-4", LatestError: "connection timed out after 5000 ms",
	}
}

func failures(first, n int) []alert.Alert {
	alerts := make([]alert.Alert, n)
	for i := range alerts {
		alerts[i] = failure(first + i)
	}
	return alerts
}

func batch(alerts ...alert.Alert) plog.Logs {
	logs, records := record.NewBatch()
	for _, a := range alerts {
		a.CopyTo(records.AppendEmpty())
	}
	return logs
}

func TestAlertsOutliveAStopAndAKillWhileNothingListens(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3tPathT0ken"
	hookAddress := testbed.FreeAddress(t)
	collector, address := start(t, "http://"+hookAddress+"/"+secret+"?sig="+secret, "retry_on_failure.max_interval=2s")
	first := collector.Process
	testbed.SendLogs(t, address, batch(failures(0, 20)...))
	collector.WaitForLog("connection refused")
	assert.EqualValues(t, 20, collector.Metric("otelcol_exporter_queue_size", "exporter=webhook"))
	assert.EqualValues(t, 1, collector.Metric("otelcol_webhook_failing"))
	collector.Stop()
	collector.Start()
	testbed.SendLogs(t, address, batch(failures(20, 20)...))
	collector.Crash()

	var hook sample.Webhook
	listener, err := net.Listen("tcp", hookAddress)
	require.NoError(t, err)
	defer listener.Close()
	go func() { _ = http.Serve(listener, &hook) }() // It ends with the listener.
	testbed.Eventually(t, "all are delivered", func() bool { return collector.Metric("otelcol_webhook_deliveries", "state=delivered") == 40 })
	assert.Len(t, hook.Alerts(), 40)
	assert.NotContains(t, first.Log()+collector.Log(), secret)
	assert.False(t, collector.Stores(secret))
}

func TestARequestOnADyingConnectionIsCountedAndNotResentUnseen(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	collector, address := start(t, testbed.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})))
	for n := range 2 {
		testbed.SendLogs(t, address, batch(failure(n)))
		testbed.Eventually(t, "it is delivered", func() bool { return int(collector.Metric("otelcol_exporter_sent_log_records")) > n })
	}
	assert.EqualValues(t, 3, requests.Load())
	assert.EqualValues(t, 1, collector.Metric("otelcol_webhook_attempts", "class=network"))
}

func startExample(t *testing.T, name string, env ...string) (*testbed.Collector, string) {
	t.Parallel()
	address := testbed.FreeAddress(t)
	return testbed.StartCollector(t, testbed.Read(t, "examples/"+name), append(env, "JOBWATCH_OTLP="+address)...), address
}

func waitForRequests(t *testing.T, hook *testbed.Webhook, n int) []sample.Request {
	testbed.Eventually(t, "the requests have come", func() bool { return len(hook.Requests()) >= n })
	return hook.Requests()
}

func TestTheStrictExampleLeavesOneErrorAfterFourAttempts(t *testing.T) {
	hook := testbed.StartWebhook(t)
	hook.SetAnswer(func(_ sample.Request, header http.Header) int {
		header.Set("Retry-After", "1")
		return http.StatusTooManyRequests
	})
	collector, address := startExample(t, "strict-retries.yaml", "ALERT_WEBHOOK="+hook.URL)
	testbed.SendLogs(t, address, batch(failure(0)))
	collector.WaitForLog("Delivery failed")
	assert.Len(t, hook.Requests(), 4)
	assert.Equal(t, 1, strings.Count(collector.Log(), "\terror\t"))
	assert.EqualValues(t, 1, collector.Metric("otelcol_webhook_failures", "class=rate_limited"))
}

func TestTheRoutingExampleTellsSlackWhenThePagerRefuses(t *testing.T) {
	chat, pager, onCall := testbed.StartWebhook(t), testbed.StartWebhook(t), testbed.StartWebhook(t)
	pager.SetAnswer(func(sample.Request, http.Header) int { return http.StatusForbidden })
	collector, address := startExample(t, "routing.yaml", "SLACK_WEBHOOK="+chat.URL, "SLACK_ONCALL_WEBHOOK="+onCall.URL,
		"SLACK_ECONOMY_WEBHOOK="+chat.URL, "SLACK_LEADS_WEBHOOK="+chat.URL, "JOBWATCH_CONSOLE="+testbed.FreeAddress(t),
		"PAGERDUTY_URL="+pager.URL, "PAGERDUTY_ROUTING_KEY=01234567890123456789012345678901")
	critical := failure(1)
	critical.Severity = alert.Critical
	testbed.SendLogs(t, address, batch(failure(0), critical))

	assert.Contains(t, string(waitForRequests(t, chat, 1)[0].Body), "job-0 failed")
	told := waitForRequests(t, onCall, 2)
	assert.Contains(t, string(told[0].Body), "job-1 failed")
	assert.Contains(t, string(told[1].Body), "webhook/pager cannot deliver alerts")
	require.Len(t, pager.Requests(), 1)
	assert.Contains(t, string(pager.Requests()[0].Body), `"routing_key":"01234567890123456789012345678901"`)
	assert.False(t, collector.Stores("01234567890123456789012345678901"))
}

func TestTheTemplateExamplesKeepTextAsText(t *testing.T) {
	mail, ntfy, capture := testbed.StartWebhook(t), testbed.StartWebhook(t), testbed.StartWebhook(t)
	_, address := startExample(t, "templates.yaml", "MAIL_GATEWAY="+mail.URL, "MAIL_TOKEN=m", "NTFY_SERVER="+ntfy.URL, "NTFY_TOPIC=jobs",
		"CAPTURE_API="+capture.URL, "CAPTURE_TOKEN=c")
	a := failure(0)
	a.LatestError = "a \"quote\", a \\ and\na line &to=other 😀"
	testbed.SendLogs(t, address, batch(a))

	form, err := url.ParseQuery(string(waitForRequests(t, mail, 1)[0].Body))
	require.NoError(t, err)
	assert.Equal(t, url.Values{
		"from": {"jobwatch@example.invalid"}, "to": {"oncall@example.invalid"},
		"subject": {"firing: job-0 game_job_failure"}, "text": {a.Summary + "\n\n" + a.LatestError + "\n\n"},
	}, form)

	var body map[string]any
	require.NoError(t, json.Unmarshal(waitForRequests(t, ntfy, 1)[0].Body, &body))
	assert.Equal(t, map[string]any{"topic": "jobs", "title": a.Summary, "message": a.LatestError, "tags": []any{"warning"}, "priority": 4.0}, body)

	captured := waitForRequests(t, capture, 1)[0]
	require.NoError(t, json.Unmarshal(captured.Body, &body))
	assert.Equal(t, a.LatestError, body["context"].(map[string]any)["latestError"])
	assert.Equal(t, "Bearer c", captured.Header.Get("Authorization"))
	assert.Equal(t, a.IdempotencyKey(), captured.Key())
}
