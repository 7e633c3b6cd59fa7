package webhookexporter

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/silence"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configmiddleware"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

const (
	hookURL     = "https://hooks.example.invalid/services/T0001/s3cr3tPathT0ken?sig=s3cr3tQueryT0ken"
	fallbackURL = "https://fallback.example.invalid/hook"
)

// answer is a server's reply, or with err the lack of one. The zero value is an empty 200.
type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func retryAfter(value string) answer {
	return answer{status: http.StatusTooManyRequests, header: http.Header{"Retry-After": {value}}}
}

type request struct {
	sample.Request
	url string
}

// server is a destination without sockets, so that it works on a fake clock.
type server struct {
	mu       sync.Mutex
	handle   func(request) answer
	latency  time.Duration
	seen     []request
	inFlight int
	peak     int
}

func (s *server) answerWith(handle func(request) answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handle, s.peak = handle, 0
}

func (s *server) always(a answer) { s.answerWith(func(request) answer { return a }) }

// first gives these answers, and then accepts everything.
func (s *server) first(answers ...answer) {
	s.answerWith(func(request) (a answer) {
		if len(answers) > 0 {
			a, answers = answers[0], answers[1:]
		}
		return a
	})
}

func (s *server) requests() []request {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

// mostAtOnce counts requests in flight since the answers last changed.
func (s *server) mostAtOnce() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.peak
}

func (s *server) accepted() []request {
	return slices.DeleteFunc(s.requests(), func(r request) bool { return r.Status/100 != 2 })
}

func keys(requests []request) (keys []string) {
	for _, r := range requests {
		keys = append(keys, r.Key())
	}
	return keys
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	seen := request{sample.Request{At: time.Now(), Header: r.Header, Body: body}, r.URL.String()}
	_ = json.Unmarshal(body, &seen.Alert) // Other formats are read from Body.

	s.mu.Lock()
	var a answer
	if s.handle != nil {
		a = s.handle(seen)
	}
	if a.status == 0 && a.err == nil {
		a.status = http.StatusOK
	}
	seen.Status = a.status
	s.seen = append(s.seen, seen)
	s.inFlight++
	s.peak = max(s.peak, s.inFlight)
	latency := s.latency
	s.mu.Unlock()

	select {
	case <-time.After(latency):
	case <-r.Context().Done():
		a.err = r.Context().Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight--; a.err != nil {
		return nil, a.err
	}
	return &http.Response{StatusCode: a.status, Header: a.header, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

// rig is an exporter with storage, a console and two servers around it. It is also the extension
// that is the console, and that puts the servers in the network's place.
type rig struct {
	component.StartFunc
	component.ShutdownFunc

	t              *testing.T
	config         *Config
	host           *storetest.Host
	hook, fallback server
	logs           *observer.ObservedLogs
	telemetry      *componenttest.Telemetry
	exporter       exporter.Logs

	mu       sync.Mutex
	outboxes []console.Outbox
	silences silence.List
}

var rigID = component.MustNewID("rig")

func loadConfig(yaml string) (*Config, error) {
	config := createDefaultConfig().(*Config)
	return config, configtest.Load(config, yaml)
}

// run calls test on a fake clock, with an exporter that has these keys and a url.
func run(t *testing.T, yaml string, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, host: storetest.NewHost()}
		r.configure(yaml)
		r.start()
		defer r.stop()
		test(t, r)
	})
}

// configure takes effect at the next start.
func (r *rig) configure(yaml string) {
	if !strings.Contains("\n"+yaml, "\nurl:") {
		yaml = "url: " + hookURL + "\n" + yaml
	}
	config, err := loadConfig(yaml)
	require.NoError(r.t, err)
	config.Destination.Client.Middlewares = []configmiddleware.Config{{ID: rigID}}
	if fallback := config.Fallback.Get(); fallback != nil {
		fallback.Client.Middlewares = config.Destination.Client.Middlewares
	}
	r.config = config
}

func (r *rig) start() {
	r.host.Extensions[rigID] = r
	r.telemetry = componenttest.NewTelemetry()
	settings := exporter.Settings{ID: component.MustNewID("webhook"), TelemetrySettings: r.telemetry.NewTelemetrySettings()}
	core, logs := observer.New(zap.DebugLevel)
	settings.Logger, r.logs = zap.New(core), logs
	var err error
	r.exporter, err = NewFactory().CreateLogs(r.t.Context(), settings, r.config)
	require.NoError(r.t, err)
	require.NoError(r.t, r.exporter.Start(r.t.Context(), r.host))
}

func (r *rig) stop() {
	require.NoError(r.t, r.exporter.Shutdown(r.t.Context()))
	require.NoError(r.t, r.telemetry.Shutdown(r.t.Context()))
}

// crash starts another exporter on what is stored at this instant.
func (r *rig) crash() {
	synctest.Wait()
	after := r.host.Crash()
	killed, kill := context.WithCancel(r.t.Context())
	kill()
	require.NoError(r.t, r.exporter.Shutdown(killed))
	r.host = after
	r.start()
}

func (r *rig) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(context.Context, http.RoundTripper) (http.RoundTripper, error) { return r, nil }, nil
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasPrefix(request.Host, "fallback.") {
		return r.fallback.RoundTrip(request)
	}
	return r.hook.RoundTrip(request)
}

func (r *rig) Attach(source any) func() {
	r.outboxes = append(r.outboxes, source.(console.Outbox))
	return func() { r.outboxes = nil }
}

func (r *rig) Silences(_, _ time.Time) silence.List {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.silences
}

// silence replaces the silences with one for each job.
func (r *rig) silence(jobs ...string) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.silences = nil
	for _, job := range jobs {
		r.silences = append(r.silences, silence.Silence{Match: map[string]string{"job": job}})
	}
}

func (r *rig) offer(alerts ...alert.Alert) error {
	logs, records := record.NewBatch()
	for _, a := range alerts {
		a.CopyTo(records.AppendEmpty())
	}
	return r.exporter.ConsumeLogs(r.t.Context(), logs)
}

// send hands over one batch, and lets the exporter do all that takes no time.
func (r *rig) send(alerts ...alert.Alert) {
	r.t.Helper()
	require.NoError(r.t, r.offer(alerts...))
	synctest.Wait()
}

func (r *rig) outbox() console.Outbox {
	synctest.Wait()
	return r.outboxes[0]
}

func (r *rig) list(query console.Query) console.List[console.Delivery] {
	r.t.Helper()
	query.Limit = 1000
	list, err := r.outbox().Deliveries(r.t.Context(), query)
	require.NoError(r.t, err)
	return list
}

func (r *rig) delivery(key string) console.Delivery {
	r.t.Helper()
	list := r.list(console.Query{Key: key})
	require.Len(r.t, list.Items, 1, key)
	return list.Items[0]
}

func (r *rig) replay(keys ...string) int {
	r.t.Helper()
	n, err := r.outbox().Replay(r.t.Context(), keys)
	require.NoError(r.t, err)
	return n
}

// metric sums the series that have all the labels, each written name=value.
func (r *rig) metric(name string, labels ...string) (sum float64) {
	r.t.Helper()
	synctest.Wait()
	m, err := r.telemetry.GetMetric(name)
	require.NoError(r.t, err)
	add := func(set attribute.Set, value float64) {
		have := strings.Split(set.Encoded(attribute.DefaultEncoder()), ",")
		if !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(have, label) }) {
			sum += value
		}
	}
	var points []metricdata.DataPoint[int64]
	switch data := m.Data.(type) {
	case metricdata.Sum[int64]:
		points = data.DataPoints
	case metricdata.Gauge[int64]:
		points = data.DataPoints
	case metricdata.Gauge[float64]:
		for _, point := range data.DataPoints {
			add(point.Attributes, point.Value)
		}
	}
	for _, point := range points {
		add(point.Attributes, float64(point.Value))
	}
	return sum
}

func (r *rig) logText() string {
	var text bytes.Buffer
	for _, entry := range r.logs.All() {
		text.WriteString(entry.Message)
		require.NoError(r.t, json.NewEncoder(&text).Encode(entry.ContextMap()))
	}
	return text.String()
}

// firing is the first alert about a job, whose name is also the incident's key.
func firing(job string) alert.Alert {
	return alert.Alert{
		Type: "game_job_failure", Status: alert.Firing, Severity: alert.Error, IncidentKey: job, Version: 1,
		Summary: job + " failed 7 times on arena-eu", Game: "arena-eu", Job: job, Count: 7, Deployment: "2026.10.18-4",
	}
}

func version(a alert.Alert, n int64) alert.Alert {
	a.Version = n
	return a
}

func resolved(a alert.Alert) alert.Alert {
	a.Status = alert.Resolved
	return version(a, a.Version+1)
}

func severe(a alert.Alert, severity alert.Severity) alert.Alert {
	a.Severity = severity
	return a
}

func many(n int) []alert.Alert {
	alerts := make([]alert.Alert, n)
	for i := range alerts {
		alerts[i] = firing("job-" + strconv.Itoa(i))
	}
	return alerts
}
