package sentryreceiver

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/metadatatest"
	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/protocol"
)

const (
	eventID      = "9ec79c33ec9942ab8353589fcb2e04dc"
	envelopePath = "/api/1/envelope/?sentry_key=one"
)

// A harness is a receiver without its listener, so that it can run on a fake clock.
type harness struct {
	*sentryReceiver
	t         *testing.T
	host      *storetest.Host
	telemetry *componenttest.Telemetry

	mu      sync.Mutex
	refusal error
	records []record.Record
}

func simulate(t *testing.T, rateLimit int, test func(*testing.T, *harness)) {
	synctest.Test(t, func(t *testing.T) {
		h := &harness{t: t, host: storetest.NewHost(), telemetry: componenttest.NewTelemetry()}
		config := createDefaultConfig().(*Config)
		require.NoError(t, configtest.Load(config, fmt.Sprintf("projects: [{id: 1, key: one, rate_limit: %d}, {id: 2, key: two, check_ins: false}]", rateLimit)))
		next, err := consumer.NewLogs(h.consume)
		require.NoError(t, err)
		h.sentryReceiver, err = newReceiver(metadatatest.NewSettings(h.telemetry), config, next)
		require.NoError(t, err)
		h.batcher.Start(health.NewReporter(h.host, zap.NewNop()))
		h.losses.start()
		defer func() { require.NoError(t, errors.Join(h.Shutdown(t.Context()), h.telemetry.Shutdown(t.Context()))) }()
		test(t, h)
	})
}

func (h *harness) consume(_ context.Context, logs plog.Logs) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refusal == nil {
		for r := range record.All(logs) {
			h.records = append(h.records, r)
		}
	}
	return h.refusal
}

func (h *harness) refuse(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refusal = err
}

// stored returns the attribute, or else the body, of each record with that event name.
func (h *harness) stored(eventName, attribute string) (texts []string) {
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.records {
		if r.EventName() == eventName && attribute == "" {
			texts = append(texts, r.Message())
		} else if r.EventName() == eventName {
			texts = append(texts, r.Text(attribute))
		}
	}
	return texts
}

func (h *harness) send(path string, body io.Reader, header ...string) *httptest.ResponseRecorder {
	req, answer := httptest.NewRequest(http.MethodPost, path, body), httptest.NewRecorder()
	if len(header) > 0 {
		req.Header.Set(header[0], header[1])
	}
	h.ServeHTTP(answer, req)
	return answer
}

func envelope(itemType, payload string) *strings.Reader {
	return strings.NewReader(fmt.Sprintf("{}\n{\"type\":%q}\n%s\n", itemType, payload))
}

func (h *harness) sendError(message string) *httptest.ResponseRecorder {
	return h.send(envelopePath, envelope("event", fmt.Sprintf(`{"message": %q}`, message)))
}

func (h *harness) items(itemType, outcome string) (n int64) {
	found, err := h.telemetry.GetMetric("otelcol_sentry_items")
	require.NoError(h.t, err)
	for _, point := range found.Data.(metricdata.Sum[int64]).DataPoints {
		ofType, _ := point.Attributes.Value("type")
		ofOutcome, _ := point.Attributes.Value("outcome")
		if ofType.AsString() == itemType && ofOutcome.AsString() == outcome {
			n += point.Value
		}
	}
	return n
}

func TestOnlyAProjectsOwnKeyOpensIt(t *testing.T) {
	simulate(t, 100, func(t *testing.T, h *harness) {
		for _, test := range []struct {
			path, auth string
			status     int
		}{
			{"/api/1/store/?sentry_version=7&sentry_key=one", "", 200},
			{"/api/1/store/", "Sentry sentry_version=7,sentry_client=sentry.dotnet/5,sentry_key=one", 200},
			{"/behind/a/proxy/api/2/store", "Sentry sentry_key=two, sentry_secret=x", 200},
			{"/api/1/store/", "", 401},
			{"/api/1/store/?sentry_key=two", "", 403},
			{"/api/3/store/?sentry_key=one", "", 403},
			{"/api/1/unreal/two/", "", 403},
			{"/api/1/security/?sentry_key=one", "", 404},
		} {
			answer := h.send(test.path, strings.NewReader(`{"event_id": "`+eventID+`"}`), "X-Sentry-Auth", test.auth)
			assert.Equal(t, test.status, answer.Code, test.path)
			assert.Equal(t, test.status == 200, answer.Body.String() == `{"id":"`+eventID+`"}`)
		}
		assert.Equal(t, []string{"1", "1", "2"}, h.stored(protocol.EventName, "sentry.project"))
	})
}

func TestAPublicProjectCannotCheckIn(t *testing.T) {
	simulate(t, 100, func(t *testing.T, h *harness) {
		answer := h.send("/api/2/envelope/?sentry_key=two", envelope("check_in", `{"monitor_slug": "payout", "status": "ok"}`))
		assert.Equal(t, 400, answer.Code)
		h.send("/api/2/envelope/?sentry_key=two", envelope("event", `{"tags": {"event.name": "job.checkin", "job": "payout", "job.status": "success"}}`))
		assert.Empty(t, h.stored(checkin.EventName, ""))
		assert.Equal(t, []string{"project 2: the project has check_ins: false (1 time)"}, h.stored(alert.NoticeEventName, ""))
	})
}

func compress(t *testing.T, encoding string, plain io.Reader) io.Reader {
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch encoding {
	case "gzip":
		w, err = gzip.NewWriterLevel(&out, gzip.BestSpeed)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "br":
		w = brotli.NewWriter(&out)
	case "zstd":
		w, err = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1))
	}
	require.NoError(t, err)
	_, err = io.Copy(w, plain)
	require.NoError(t, errors.Join(err, w.Close()))
	return &out
}

func TestEachCompressionIsRead(t *testing.T) {
	simulate(t, 100, func(t *testing.T, h *harness) {
		encodings := []string{"gzip", "deflate", "br", "zstd"}
		for _, encoding := range encodings {
			body := compress(t, encoding, envelope("event", `{"message": "`+encoding+`"}`))
			assert.Equal(t, 200, h.send(envelopePath, body, "Content-Encoding", encoding).Code, encoding)
			assert.Equal(t, 400, h.send(envelopePath, envelope("event", "{}"), "Content-Encoding", encoding).Code, encoding)
		}
		assert.Equal(t, 415, h.send(envelopePath, envelope("event", "{}"), "Content-Encoding", "lzma").Code)
		assert.Equal(t, encodings, h.stored(protocol.EventName, ""))
	})
}

func TestOtherItemsAreCountedAndDropped(t *testing.T) {
	simulate(t, 100, func(t *testing.T, h *harness) {
		for _, itemType := range []string{"transaction", "session", "attachment", "invented"} {
			assert.Equal(t, 200, h.send(envelopePath, envelope(itemType, "x")).Code)
		}
		assert.Equal(t, []int64{1, 1}, []int64{h.items("transaction", "dropped"), h.items("other", "dropped")})
		assert.Empty(t, h.records)
	})
}

func TestAMinidumpPastTheLimitTakesLittleMemoryAndIsStillACrash(t *testing.T) {
	simulate(t, 100, func(t *testing.T, h *harness) {
		answer := h.send("/api/1/minidump/?sentry_key=one", strings.NewReader("MDMP"))
		assert.Regexp(t, `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, answer.Body.String())

		h.config.ServerConfig.MaxRequestBodySize = 40 << 20
		body := compress(t, "gzip", bytes.NewReader(make([]byte, 41<<20)))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		answer = h.send("/api/1/minidump/?sentry_key=one", body, "Content-Encoding", "gzip")
		runtime.ReadMemStats(&after)
		assert.Equal(t, 413, answer.Code)
		assert.JSONEq(t, `{"detail": "the body is too large: the limit is 41943040 bytes"}`, answer.Body.String())
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(20<<20))
		assert.Equal(t, []string{"the process crashed", "the process crashed"}, h.stored(protocol.EventName, ""))
	})
}

func TestAProjectsSlowRequestsTakeOnlyItsOwnMemory(t *testing.T) {
	simulate(t, 100, func(t *testing.T, h *harness) {
		rest, sender := io.Pipe()
		var slow sync.WaitGroup
		for range maxMemory / requestMemory {
			slow.Go(func() { h.send(envelopePath, rest) })
		}
		synctest.Wait()
		assert.Equal(t, 429, h.sendError("x").Code)
		assert.Equal(t, 200, h.send("/api/2/envelope/?sentry_key=two", envelope("event", "{}")).Code)
		assert.Equal(t, []string{alert.TypeSentryLost}, h.stored(alert.NoticeEventName, record.ErrorType))

		require.NoError(t, sender.Close())
		slow.Wait()
		assert.Equal(t, 200, h.sendError("x").Code)
	})
}

func TestAFloodOfOneFaultHidesNoOther(t *testing.T) {
	simulate(t, 1, func(t *testing.T, h *harness) {
		for match := range burstSeconds {
			require.Equal(t, 200, h.sendError(fmt.Sprint("no match ", match)).Code)
		}
		answer := h.sendError("no match 99")
		assert.Equal(t, 429, answer.Code)
		assert.Equal(t, "0:error;default:key", answer.Header().Get("X-Sentry-Rate-Limits"), "the SDK must go on sending")
		assert.Equal(t, []string{"project 1: over its rate_limit, so a repeat was dropped (1 time)"}, h.stored(alert.NoticeEventName, ""))
		assert.EqualValues(t, 1, h.items("event", "limited"))

		assert.Equal(t, 200, h.sendError("ledger is corrupt").Code)
		assert.Equal(t, 200, h.send(envelopePath, envelope("check_in", `{"monitor_slug": "a", "status": "ok"}`)).Code)
		assert.Equal(t, 200, h.send("/api/2/envelope/?sentry_key=two", envelope("event", `{"message": "no match 1"}`)).Code)
		time.Sleep(time.Second)
		assert.Equal(t, 200, h.sendError("no match 99").Code)
	})
}

func TestALossThatMayHideAFaultIsTold(t *testing.T) {
	simulate(t, 1, func(t *testing.T, h *harness) {
		var answer *httptest.ResponseRecorder
		for i := range (2+floodFactor)*burstSeconds + 1 {
			answer = h.send(envelopePath, envelope("event", fmt.Sprintf(`{"fingerprint": [%d]}`, i)))
		}
		assert.Equal(t, "5:error;default:key", answer.Header().Get("X-Sentry-Rate-Limits"))
		time.Sleep(lossInterval)
		assert.Len(t, h.stored(protocol.EventName, ""), 2*burstSeconds)
		notices := h.stored(alert.NoticeEventName, "")
		assert.LessOrEqual(t, len(notices), 2)
		assert.Contains(t, strings.Join(notices, "\n"), "a fault's first record was dropped")
		assert.Contains(t, notices[len(notices)-1], "told to pause (1 time)")
	})
}

func TestEachFaultThatThePipelineRefusedIsOfferedAgain(t *testing.T) {
	simulate(t, 100, func(t *testing.T, h *harness) {
		h.refuse(errors.New("the disk is full"))
		answer := h.sendError("ledger is corrupt")
		assert.Equal(t, 429, answer.Code)
		assert.Equal(t, "5", answer.Header().Get("Retry-After"))
		assert.Equal(t, "5:error;default;log_item:key", answer.Header().Get("X-Sentry-Rate-Limits"))
		assert.Equal(t, componentstatus.StatusRecoverableError, h.host.Status().Status())
		time.Sleep(time.Minute)
		for match := range 3 {
			h.sendError(fmt.Sprint("no match ", match))
		}

		h.refuse(nil)
		time.Sleep(2 * lossInterval)
		assert.Equal(t, []string{"ledger is corrupt", "no match 2"}, h.stored(protocol.EventName, ""))
		assert.Contains(t, h.stored(alert.NoticeEventName, record.ErrorType), alert.TypeSentryLost)
		assert.Equal(t, componentstatus.StatusOK, h.host.Status().Status())
	})
}

func TestAnErrorIsGivenTheRunInWhichItWasCaptured(t *testing.T) {
	const trace, other = `"contexts": {"trace": {"trace_id": "` + eventID + `"}}`, `"contexts": {"trace": {"trace_id": "0000000000000000000000000000000f"}}`
	for name, test := range map[string]struct {
		checkIns []string // job, run, status and, for one with a monitor_config, its threshold
		wait     time.Duration
		event    string
		want     string // job and the run's last digit
	}{
		"while it runs":                 {[]string{"payout 1 in_progress 1"}, time.Minute, trace, "payout (qa) 1"},
		"just after it failed":          {[]string{"payout 1 in_progress 1", "payout 1 error"}, time.Second, trace, "payout (qa) 1"},
		"long after it failed":          {[]string{"payout 1 error", "payout 1 in_progress 1"}, time.Minute, trace, " "},
		"after it succeeded":            {[]string{"payout 1 in_progress 1", "payout 1 ok"}, 0, trace, " "},
		"in another trace":              {[]string{"payout 1 in_progress 1"}, 0, other, " "},
		"while two run":                 {[]string{"payout 1 in_progress 1", "backup 2 in_progress 1"}, 0, trace, " "},
		"once one of two failed":        {[]string{"payout 1 error 1", "backup 2 in_progress 1"}, 0, trace, "payout (qa) 1"},
		"tagged with the job":           {[]string{"payout 1 in_progress 1"}, 0, `"environment": "qa", "tags": {"job": "payout"}`, "payout (qa) "},
		"tagged with another job":       {[]string{"payout 1 in_progress 1"}, 0, trace + `, "tags": {"job": "shop"}`, "shop "},
		"with its start late":           {[]string{"payout 1 error", "payout 1 in_progress 1"}, 0, trace, "payout (qa) 1"},
		"of a tolerant monitor":         {[]string{"payout 1 in_progress 3", "payout 1 error"}, 0, trace, " "},
		"of a monitor set up elsewhere": {[]string{"payout 1 in_progress"}, 0, trace, " "},
		"tagged with a tolerant one":    {[]string{"payout 1 in_progress 3"}, 0, trace + `, "environment": "qa", "tags": {"job": "payout"}`, "payout (qa) 1"},
	} {
		simulate(t, 100, func(t *testing.T, h *harness) {
			for _, c := range test.checkIns {
				words, more := strings.Fields(c), trace
				if len(words) > 3 {
					more += `, "monitor_config": {"schedule": "0 3 * * *", "failure_issue_threshold": ` + words[3] + "}"
				}
				body := fmt.Sprintf(`{"monitor_slug": %q, "check_in_id": "%032s", "status": %q, "environment": "qa", %s}`, words[0], words[1], words[2], more)
				require.Equal(t, 200, h.send(envelopePath, envelope("check_in", body)).Code)
			}
			time.Sleep(test.wait)
			h.send(envelopePath, envelope("event", "{"+test.event+"}"))
			job, runID := h.stored(protocol.EventName, record.Job)[0], h.stored(protocol.EventName, record.RunID)[0]
			assert.Equal(t, test.want, job+" "+strings.TrimLeft(runID, "0"), name)
		})
	}
}

func TestABadConfigurationIsRefusedWithItsMend(t *testing.T) {
	for config, want := range map[string]string{
		"endpoint: localhost:1":                                "projects is required",
		"projects: [{key: a}]":                                 "projects[0]: id",
		"projects: [{id: 1}]":                                  "openssl rand -hex 16",
		"projects: [{id: 1, key: kqzv-1}]":                     "only letters, digits and _",
		"projects: [{id: 1, key: a, rate_limit: 0}]":           "rate_limit is 0",
		"projects: [{id: 1, key: a}, {id: 1, key: a}]":         "earlier project",
		"{endpoint: ':8472', projects: [{id: 1, key: kqzv1}]}": "at least 16",
	} {
		err := configtest.Load(createDefaultConfig(), config)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "kqzv")
	}
}
