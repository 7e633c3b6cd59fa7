package webhookexporter

import (
	"bytes"
	"cmp"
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
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/model/silence"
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

// text joins the bodies that the server has accepted.
func (s *server) text() string {
	var all []byte
	for _, r := range s.accepted() {
		all = append(all, r.Body...)
	}
	return string(all)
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

	if latency > 0 { // Timers that are due at once can crash the race detector under synctest.
		select {
		case <-time.After(latency):
		case <-r.Context().Done():
		}
	}
	a.err = cmp.Or(r.Context().Err(), a.err)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight--; a.err != nil {
		return nil, a.err
	}
	return &http.Response{StatusCode: a.status, Header: a.header, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

// harness is an exporter with storage, a console and two servers around it. It is also the extension
// that is the console, and that puts the servers in the network's place.
type harness struct {
	component.StartFunc
	component.ShutdownFunc

	t              *testing.T
	config         *Config
	host           *storetest.Host
	hook, fallback server
	logs           *observer.ObservedLogs
	telemetry      *componenttest.Telemetry
	exporter       exporter.Logs
	mail           mailServer

	mu       sync.Mutex
	outboxes []console.Outbox
	silences []silence.Silence
}

var harnessID = component.MustNewID("harness")

// newHost is for the generated tests. Its harness answers their requests.
func newHost() component.Host {
	host := storetest.NewHost()
	host.Extensions[harnessID] = &harness{}
	return host
}

func loadConfig(yaml string) (*Config, error) {
	config := createDefaultConfig().(*Config)
	return config, configtest.Load(config, yaml)
}

// run calls test on a fake clock, with an exporter that has these keys and a url.
func run(t *testing.T, yaml string, test func(*testing.T, *harness)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h := &harness{t: t, host: storetest.NewHost()}
		h.configure(yaml)
		h.start()
		defer h.stop()
		test(t, h)
	})
}

// configure takes effect at the next start.
func (h *harness) configure(yaml string) {
	if !strings.Contains("\n"+yaml, "\nurl:") {
		yaml = "url: " + hookURL + "\n" + yaml
	}
	config, err := loadConfig(yaml)
	require.NoError(h.t, err)
	config.Destination.Client.Middlewares = []configmiddleware.Config{{ID: harnessID}}
	if fallback := config.Fallback.Get(); fallback != nil {
		fallback.Client.Middlewares = config.Destination.Client.Middlewares
	}
	h.config = config
}

func (h *harness) start() {
	h.host.Extensions[harnessID] = h
	h.telemetry = componenttest.NewTelemetry()
	settings := exporter.Settings{ID: component.MustNewID("webhook"), TelemetrySettings: h.telemetry.NewTelemetrySettings()}
	core, logs := observer.New(zap.DebugLevel)
	settings.Logger, h.logs = zap.New(core), logs
	var err error
	h.exporter, err = NewFactory().CreateLogs(h.t.Context(), settings, h.config)
	require.NoError(h.t, err)
	h.mail.replaceNetworkOf(h.exporter)
	require.NoError(h.t, h.exporter.Start(h.t.Context(), h.host))
}

func (h *harness) stop() {
	require.NoError(h.t, h.exporter.Shutdown(h.t.Context()))
	require.NoError(h.t, h.telemetry.Shutdown(h.t.Context()))
}

// crash starts another exporter on what is stored at this instant.
func (h *harness) crash() {
	synctest.Wait()
	after := h.host.Crash()
	killed, kill := context.WithCancel(h.t.Context())
	kill()
	require.NoError(h.t, h.exporter.Shutdown(killed))
	h.host = after
	h.start()
}

func (h *harness) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(context.Context, http.RoundTripper) (http.RoundTripper, error) { return h, nil }, nil
}

func (h *harness) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasPrefix(request.Host, "fallback.") {
		return h.fallback.RoundTrip(request)
	}
	return h.hook.RoundTrip(request)
}

func (h *harness) Attach(source any) func() {
	h.outboxes = append(h.outboxes, source.(console.Outbox))
	return func() { h.outboxes = nil }
}

func (h *harness) Silences(_, _ time.Time) silence.List {
	h.mu.Lock()
	defer h.mu.Unlock()
	return silence.NewList(h.silences...)
}

// silence replaces the silences with one for each job.
func (h *harness) silence(jobs ...string) {
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.silences = nil
	for _, job := range jobs {
		h.silences = append(h.silences, silence.Silence{ID: "s1", Match: matcher.Of(map[string]string{"job": job})})
	}
}

func (h *harness) offer(alerts ...alert.Alert) error {
	logs, records := record.NewBatch()
	for _, a := range alerts {
		a.CopyTo(records.AppendEmpty())
	}
	return h.exporter.ConsumeLogs(h.t.Context(), logs)
}

// send hands over one batch, and lets the exporter do all that takes no time.
func (h *harness) send(alerts ...alert.Alert) {
	h.t.Helper()
	require.NoError(h.t, h.offer(alerts...))
	synctest.Wait()
}

func (h *harness) outbox() console.Outbox {
	synctest.Wait()
	return h.outboxes[0]
}

func (h *harness) list(query console.Query) console.List[console.Delivery] {
	h.t.Helper()
	query.Limit = 1000
	list, err := h.outbox().Deliveries(h.t.Context(), query)
	require.NoError(h.t, err)
	return list
}

func (h *harness) delivery(key string) console.Delivery {
	h.t.Helper()
	list := h.list(console.Query{Key: key})
	require.Len(h.t, list.Items, 1, key)
	return list.Items[0]
}

func (h *harness) replay(keys ...string) int {
	h.t.Helper()
	n, err := h.outbox().Replay(h.t.Context(), keys)
	require.NoError(h.t, err)
	return n
}

// metric sums the series that have all the labels, each written name=value.
func (h *harness) metric(name string, labels ...string) (sum float64) {
	h.t.Helper()
	synctest.Wait()
	m, err := h.telemetry.GetMetric(name)
	require.NoError(h.t, err)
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

func (h *harness) logText() string {
	var text bytes.Buffer
	for _, entry := range h.logs.All() {
		text.WriteString(entry.Message)
		require.NoError(h.t, json.NewEncoder(&text).Encode(entry.ContextMap()))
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

func saying(a alert.Alert, text string) alert.Alert {
	a.LatestError = text
	return a
}

// word returns a word of letters alone, which no fingerprint takes for a value.
func word(n int) string {
	const consonants = "bdfgklmnprstvz"
	return "wo" + string(consonants[n%14]) + "a" + string(consonants[n/14%14]) + "u" + string(consonants[n/196%14])
}

// distinct returns alerts of which each has a cause of its own.
func distinct(n int) []alert.Alert {
	alerts := many(n)
	for i := range alerts {
		alerts[i].LatestError = word(i) + " is corrupt"
	}
	return alerts
}

func many(n int) []alert.Alert {
	alerts := make([]alert.Alert, n)
	for i := range alerts {
		alerts[i] = firing("job-" + strconv.Itoa(i))
	}
	return alerts
}

func (*harness) Pauses() *console.Pauses { return new(console.Pauses) }

func (*harness) Tolerances() *console.Tolerances { return new(console.Tolerances) }
