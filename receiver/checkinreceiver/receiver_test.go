package checkinreceiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

const (
	key      = "0123456789abcdefghijkl"
	jobUUID  = "5f2b8c1e-7a3d-4e69-b0c4-91d2e8f6a7b3"
	runID    = "0b6f4c1e-8d0a-4c57-9a41-3f2e6d7c8b90"
	pingPath = "/ping/" + key + "/backup"
)

// newHost is the host of the generated lifecycle test.
var newHost = storetest.NewHost

// harness is a started receiver and the pipeline behind it.
type harness struct {
	t         testing.TB
	receiver  *checkinReceiver
	handler   http.Handler
	sink      consumertest.LogsSink
	failing   atomic.Bool
	telemetry *componenttest.Telemetry
	logs      *observer.ObservedLogs
}

func loadConfig(t testing.TB, yaml string) *Config {
	t.Helper()
	config := createDefaultConfig().(*Config)
	require.NoError(t, configtest.Unmarshal(config, yaml))
	return config
}

func start(t testing.TB, host component.Host, yaml string) *harness {
	t.Helper()
	config := loadConfig(t, yaml)
	require.NoError(t, confmap.Validate(config))
	var err error
	config.ServerConfig.NetAddr.Endpoint, err = sample.FreeAddress()
	require.NoError(t, err)

	core, logs := observer.New(zap.DebugLevel)
	h := &harness{t: t, telemetry: componenttest.NewTelemetry(), logs: logs}
	settings := receivertest.NewNopSettings(NewFactory().Type())
	settings.ID, settings.TelemetrySettings = component.MustNewID("checkin"), h.telemetry.NewTelemetrySettings()
	settings.Logger = zap.New(core)
	next, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
		if h.failing.Load() {
			return errors.New("the disk is full")
		}
		return h.sink.ConsumeLogs(ctx, logs)
	})
	require.NoError(t, err)
	h.receiver, err = newReceiver(settings, config, next)
	require.NoError(t, err)
	require.NoError(t, h.receiver.Start(t.Context(), host))
	// Requests skip the socket, but not the middleware that the server's keys configure.
	server, err := config.ServerConfig.ToServer(t.Context(), nil, componenttest.NewNopTelemetrySettings(), h.receiver)
	require.NoError(t, err)
	h.handler = server.Handler
	t.Cleanup(func() { assert.NoError(t, h.receiver.Shutdown(context.Background())) })
	return h
}

func startPlain(t testing.TB) *harness {
	return start(t, componenttest.NewNopHost(), "{ping_key: "+key+", jobs: [{name: payout, game: arena-eu, uuid: "+jobUUID+"}]}")
}

// send returns the status and the body of the answer, such as "200 OK".
func (h *harness) send(method, path, body string, header http.Header) string {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	maps.Copy(request.Header, header)
	response := httptest.NewRecorder()
	h.handler.ServeHTTP(response, request)
	return strconv.Itoa(response.Code) + " " + response.Body.String()
}

func (h *harness) post(path, body string) string { return h.send(http.MethodPost, path, body, nil) }

func (h *harness) checkIns() (all []checkin.CheckIn) {
	for _, logs := range h.sink.AllLogs() {
		for r := range record.All(logs) {
			require.True(h.t, checkin.Is(r))
			c, err := checkin.FromRecord(r, time.Time{})
			require.NoError(h.t, err)
			all = append(all, c)
		}
	}
	return all
}

func (h *harness) last() checkin.CheckIn {
	all := h.checkIns()
	require.NotEmpty(h.t, all)
	return all[len(all)-1]
}

func TestPingsBecomeCheckIns(t *testing.T) {
	h := startPlain(t)
	for path, want := range map[string]checkin.CheckIn{
		pingPath:                       {Job: "backup", Status: checkin.Success},
		pingPath + "/":                 {Job: "backup", Status: checkin.Success},
		pingPath + "/0":                {Job: "backup", Status: checkin.Success},
		pingPath + "/start":            {Job: "backup", Status: checkin.Start},
		pingPath + "/fail":             {Job: "backup", Status: checkin.Failure},
		pingPath + "/log":              {Job: "backup", Status: checkin.Log},
		pingPath + "/255":              {Job: "backup", Status: checkin.Failure, ExitStatus: 255},
		pingPath + "//3":               {Job: "backup", Status: checkin.Failure, ExitStatus: 3},
		pingPath + "?create=1":         {Job: "backup", Status: checkin.Success, Create: true},
		pingPath + "?create=0":         {Job: "backup", Status: checkin.Success},
		"/" + key + "/backup/start":    {Job: "backup", Status: checkin.Start},
		"/" + key + "/start":           {Job: "start", Status: checkin.Success},
		"/" + key + "/Saves%2FEU%20v2": {Job: "Saves/EU v2", Status: checkin.Success},

		pingPath + "/start?rid=" + strings.ToUpper(runID): {Job: "backup", Status: checkin.Start, RunID: runID},
		pingPath + "?game=arena-us&host=n1&deployment=v7": {Job: "backup", Status: checkin.Success, Game: "arena-us", Host: "n1", Deployment: "v7"},

		pingPath + "?items=0":            {Job: "backup", Status: checkin.Success, ZeroItems: true},
		pingPath + "?items=+12":          {Job: "backup", Status: checkin.Success, Items: 12},
		pingPath + "?items=&slow_after=": {Job: "backup", Status: checkin.Success},
		pingPath + "?nodes=each&host=n1&fail_after=3&recover_after=2&min_items=10&slow_after=1d": {
			Job: "backup", Status: checkin.Success, Host: "n1",
			Schedule: checkin.Schedule{Nodes: "each", FailAfter: 3, RecoverAfter: 2, MinItems: 10, SlowAfter: 24 * time.Hour},
		},

		"/ping/" + jobUUID:                       {Job: "payout", Game: "arena-eu", Status: checkin.Success},
		"/" + jobUUID + "/?game=arena-us":        {Job: "payout", Game: "arena-eu", Status: checkin.Success},
		"/" + strings.ToUpper(jobUUID) + "/fail": {Job: "payout", Game: "arena-eu", Status: checkin.Failure},
	} {
		for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut} {
			require.Equal(t, "200 OK", h.send(method, path, "", nil), "%s %s", method, path)
			got := h.last()
			assert.WithinDuration(t, time.Now(), got.At, time.Minute)
			got.ID, got.At = "", time.Time{}
			assert.Equal(t, want, got, path)
		}
	}
}

func TestABadRuleInAQueryIsNamed(t *testing.T) {
	h := startPlain(t)
	for _, query := range []string{"items=many", "min_items=-1", "fail_after=1.5", "nodes=all", "slow_after=10"} {
		name, _, _ := strings.Cut(query, "=")
		assert.Contains(t, h.post(pingPath+"?"+query, ""), "400 "+name+" is ")
	}
	assert.Empty(t, h.checkIns())
}

func TestTheBodysItemsWinOverTheQuerys(t *testing.T) {
	h := startPlain(t)
	require.Equal(t, "200 OK", h.post(pingPath+"/checkin?items=5&fail_after=2", `{"status": "success", "items": 0, "schedule": {"minItems": 1}}`))
	assert.Equal(t, []any{true, checkin.Schedule{FailAfter: 2, MinItems: 1}}, []any{h.last().ZeroItems, h.last().Schedule})
}

func TestBadPingsAreRefusedAndNotPassedOn(t *testing.T) {
	h := startPlain(t)
	for path, want := range map[string]string{
		"/":                                        "404 not found",
		"/ping":                                    "404 not found",
		"/ping/" + key:                             "404 not found",
		"/ping/wrong/backup":                       "404 not found",
		"/ping/wrong/backup/256":                   "404 not found",
		"/ping/" + key + "x/backup":                "404 not found",
		"/ping/" + key[1:] + "/job":                "404 not found",
		"/ping/" + runID:                           "404 not found",
		pingPath + "/-1":                           "404 not found",
		pingPath + "/finish":                       "404 not found",
		pingPath + "/start/now":                    "404 not found",
		pingPath + "/256":                          "400 invalid url format",
		pingPath + "?rid=":                         "400 invalid uuid format",
		pingPath + "?rid=7":                        "400 invalid uuid format",
		pingPath + "%0Aforged":                     "400 job must be",
		pingPath + "%FF":                           "400 job must be",
		pingPath + "?host=a%00":                    "400 host must be",
		pingPath + "?rid=%7B" + runID + "%7D":      "400 invalid uuid format",
		pingPath + strings.Repeat("x", 300):        "400 job must be",
		"/" + strings.ReplaceAll(jobUUID, "-", ""): "404 not found",
	} {
		assert.Contains(t, h.post(path, ""), want, path)
	}
	assert.Contains(t, h.send(http.MethodOptions, pingPath, "", nil), "405")
	assert.Empty(t, h.checkIns())
}

func TestOnlyARetryThatCanBeKnownSharesAnID(t *testing.T) {
	h := startPlain(t)
	id := func(path string) string {
		require.Equal(t, "200 OK", h.post(path, ""))
		return h.last().ID
	}
	rid := "?rid=" + runID
	assert.Equal(t, id(pingPath+"/start"+rid), id(pingPath+"/start"+rid))
	for _, pair := range [][2]string{
		{"", ""}, {"/log" + rid, "/log" + rid}, {"/start" + rid, rid}, {rid, "-2" + rid}, {rid + "&host=a", rid + "&host=b"},
	} {
		assert.NotEqual(t, id(pingPath+pair[0]), id(pingPath+pair[1]), pair)
	}
}

func TestABodyThatIsNotUTF8IsStillASuccess(t *testing.T) {
	h := startPlain(t)
	require.Equal(t, "200 OK", h.post(pingPath, "\x41\x82\xff"))
	assert.Equal(t, checkin.Success, h.last().Status)
	assert.Equal(t, "A‚ÿ", h.last().Output)
}

func TestALongBodyKeepsItsEnd(t *testing.T) {
	h := startPlain(t)
	require.Equal(t, "200 OK", h.post(pingPath+"/1", strings.Repeat("copied a file\n", 100_000)+"disk full"))
	assert.InDelta(t, checkin.MaxOutput, len(h.last().Output), 20)
	assert.True(t, strings.HasSuffix(h.last().Output, "disk full"))

	h = start(t, componenttest.NewNopHost(), "{max_request_body_size: 5}")
	require.Equal(t, "200 OK", h.post(pingPath+"/1", "beyond the server's limit"))
	assert.Equal(t, checkin.Failure, h.last().Status)
}

func TestJSONCheckIns(t *testing.T) {
	h := startPlain(t)
	require.Equal(t, "200 OK", h.post(pingPath+"/checkin?game=arena-eu&host=ignored", `{
		"status": "success", "runId": "r7", "runNumber": 7, "host": "n1", "items": 12,
		"startedAt": "2026-10-18T12:00:00Z", "finishedAt": "2026-10-18T12:00:30Z"}`))
	started := time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, []checkin.CheckIn{{
		ID: "arena-eu/backup/n1/r7/success", Job: "backup", Game: "arena-eu", Status: checkin.Success, RunID: "r7", RunNumber: 7,
		Host: "n1", Items: 12, StartedAt: started, At: started.Add(30 * time.Second), Duration: 30 * time.Second,
	}}, h.checkIns())

	require.Equal(t, "200 OK", h.post("/"+jobUUID+"/checkin", `{"job": "`+jobUUID+`", "status": "start"}`))
	assert.Equal(t, "payout", h.last().Job)

	for body, want := range map[string]string{
		`{"job": "payout", "status": "start"}`:               "400 job is not the one that the URL names",
		`{"status": "done"}`:                                 `400 status is "done"`,
		`{"output": "` + strings.Repeat("x", maxJSON) + `"}`: "413",
	} {
		assert.Contains(t, h.post(pingPath+"/checkin", body), want)
	}
	assert.Contains(t, h.send(http.MethodGet, pingPath+"/checkin", "", nil), "405")
	assert.Len(t, h.checkIns(), 2)
}

func TestOKMeansThatThePipelineAccepted(t *testing.T) {
	host := storetest.NewHost()
	h := start(t, host, "ping_key: "+key)
	h.failing.Store(true)
	assert.Equal(t, "503 not stored, try again", h.post(pingPath, ""))
	assert.Equal(t, componentstatus.StatusRecoverableError, host.Status().Status())

	h.failing.Store(false)
	assert.Equal(t, "200 OK", h.post(pingPath, ""))
	assert.Equal(t, componentstatus.StatusOK, host.Status().Status())
	assert.Zero(t, host.Writes(), "without signing, it stores nothing of its own")
}

func TestCredentialsReachNoRecordSpanMetricOrLog(t *testing.T) {
	h := startPlain(t)
	base := "http://" + h.receiver.config.ServerConfig.NetAddr.Endpoint
	for _, path := range []string{pingPath + "/fail", pingPath + "/256", "/" + jobUUID, "/" + key + "/" + key} {
		response, err := http.Post(base+path, "text/plain", strings.NewReader("+ curl "+base+path))
		require.NoError(t, err)
		_, err = io.Copy(io.Discard, response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		assert.Equal(t, "100000", response.Header.Get("Ping-Body-Limit"))
		assert.Contains(t, response.Header.Get("Cache-Control"), "no-cache")
	}
	h.failing.Store(true)
	h.post(pingPath, "")

	var metrics metricdata.ResourceMetrics
	require.NoError(t, h.telemetry.Reader.Collect(t.Context(), &metrics))
	all := fmt.Sprint(h.checkIns(), h.logs.All(), metrics.ScopeMetrics, tracetest.SpanStubsFromReadOnlySpans(h.telemetry.SpanRecorder.Ended()))
	for _, shown := range []string{"+ curl", "Failing", "otelcol_checkin_refusals", "receiver/checkin"} {
		assert.Contains(t, all, shown)
	}
	assert.NotContains(t, all, key)
	assert.NotContains(t, all, jobUUID)
}

func TestCredentialsAreMaskedInEverySpellingThatIsAccepted(t *testing.T) {
	h := start(t, storetest.NewHost(), `{ping_key: `+key+`, signing: {secrets: ["`+secret+`\n"]}, jobs: [{name: payout, uuid: `+jobUUID+`}]}`)
	for _, credential := range []string{jobUUID, strings.ToUpper(jobUUID), secret, strings.TrimPrefix(secret, "whsec_")} {
		require.Equal(t, "200 OK", h.post(pingPath+"/fail", "saw "+credential+" here"))
		assert.NotContains(t, h.last().Output, strings.TrimPrefix(credential, "whsec_"))
	}
}

func TestWithoutAKeyLoopbackTakesAnyUnlessJobsHaveUUIDs(t *testing.T) {
	h := start(t, componenttest.NewNopHost(), "{}")
	assert.Equal(t, "200 OK", h.post("/ping/any/backup", ""))
	assert.Equal(t, "404 not found", h.post("/ping/"+jobUUID+"/start", ""))
	assert.Equal(t, 1, h.logs.FilterMessageSnippet("No ping_key").Len())

	h = start(t, componenttest.NewNopHost(), "{jobs: [{name: payout, uuid: "+jobUUID+"}]}")
	assert.Equal(t, "404 not found", h.post("/ping/any/backup", ""))
	assert.Equal(t, "404 not found", h.post("/ping//backup", ""))
	assert.Equal(t, "200 OK", h.post("/ping/"+jobUUID, ""))
}

func TestShutdownIsSafeWithoutStartAndTwice(t *testing.T) {
	factory := NewFactory()
	require.NoError(t, componenttest.CheckConfigStruct(factory.CreateDefaultConfig()))
	r, err := factory.CreateLogs(t.Context(), receivertest.NewNopSettings(factory.Type()), factory.CreateDefaultConfig(), consumertest.NewNop())
	require.NoError(t, err)
	require.NoError(t, r.Shutdown(t.Context()))
	require.NoError(t, start(t, storetest.NewHost(), signingConfig).receiver.Shutdown(t.Context()))
}
