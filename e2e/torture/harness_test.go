// Package torture runs the built collector through kills and faults, against a model of what must arrive.
package torture

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

var seed = flag.Uint64("seed", 1, "seeds the traffic, the webhook's answers and the kills")

const pingKey = "the-ping-key-of-the-torture"

// tortureHarness is a collector with every source flowing into it, a bad webhook behind it, and a lead to escalate to.
type tortureHarness struct {
	t         testing.TB
	collector *testbed.Collector
	api       sample.GameAPI
	hook      sample.Webhook
	lead      *testbed.Webhook
	// These are where the sources are, and the console's API.
	otlp, checkin, sentry, logs, console string

	// maxJobs is how many jobs each sender goes through.
	maxJobs     int
	stopTraffic context.CancelFunc
	senders     sync.WaitGroup

	mu      sync.Mutex
	answers *rand.Rand
	refused int
	// The model: how many errors each job has had acknowledged, and how often each has failed and recovered.
	errors map[string]int64
	failed map[string]int
	pages  []page
}

func newHarness(t testing.TB) *tortureHarness {
	console := testbed.FreeAddress(t)
	w := &tortureHarness{
		t: t, otlp: testbed.FreeAddress(t), checkin: testbed.FreeAddress(t), sentry: testbed.FreeAddress(t), logs: t.TempDir(),
		console: "http://" + console + "/api/v1/", lead: testbed.StartWebhook(t),
		answers: rand.New(rand.NewPCG(*seed, 0)), errors: map[string]int64{}, failed: map[string]int{}, maxJobs: math.MaxInt,
	}
	w.collector = testbed.NewCollector(t, testbed.Read(t, "e2e/torture/testdata/config.yaml"),
		"GAME_API="+testbed.Serve(t, &w.api), "ALERT_WEBHOOK="+testbed.Serve(t, w), "JOBWATCH_OTLP="+w.otlp,
		"JOBWATCH_CHECKIN="+w.checkin, "JOBWATCH_PING_KEY="+pingKey, "JOBWATCH_CONSOLE="+console,
		"JOBWATCH_SENTRY="+w.sentry, "SENTRY_KEY="+sentryKey, "GAME_LOGS="+w.logs, "LEAD_WEBHOOK="+w.lead.URL)
	return w
}

func (w *tortureHarness) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// ServeHTTP fails one request in four, each in one of six ways.
func (w *tortureHarness) ServeHTTP(answer http.ResponseWriter, r *http.Request) {
	var way int
	w.locked(func() { way = w.answers.IntN(24) })
	switch way {
	case 0:
		answer.Header().Set("Retry-After", "0.05")
		answer.WriteHeader(http.StatusTooManyRequests)
	case 1:
		answer.WriteHeader(http.StatusInternalServerError)
	case 2:
		select {
		case <-r.Context().Done():
		case <-time.After(400 * time.Millisecond):
			panic(http.ErrAbortHandler)
		}
	case 3:
		panic(http.ErrAbortHandler)
	case 4, 5:
		if way == 5 { // It takes the alert, and then garbles its answer.
			w.hook.ServeHTTP(httptest.NewRecorder(), r)
		}
		if conn, _, err := http.NewResponseController(answer).Hijack(); err == nil {
			_, _ = conn.Write([]byte("HTTP/9 banana\r\n\r\n"))
			_ = conn.Close()
		}
	default:
		w.hook.ServeHTTP(answer, r)
	}
}

// startTraffic sends until finish. Each sender repeats a request until it is acknowledged, and moves
// on to new jobs as it goes, so that incidents keep opening.
func (w *tortureHarness) startTraffic() {
	ctx, cancel := context.WithCancel(context.Background())
	w.stopTraffic = cancel
	w.t.Cleanup(func() { cancel(); w.senders.Wait() })
	for i, sender := range []struct {
		pause time.Duration
		send  func(n int, random *rand.Rand)
	}{
		{30 * time.Millisecond, w.sendErrors}, {50 * time.Millisecond, w.addRow}, {50 * time.Millisecond, w.writeLine},
		{50 * time.Millisecond, w.sendEvent}, {500 * time.Millisecond, w.reportFailure}, {time.Second, w.breakJob},
	} {
		random := rand.New(rand.NewPCG(*seed, uint64(i+1)))
		w.senders.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				sender.send(n, random)
				time.Sleep(sender.pause)
			}
		})
	}
}

// job names a sender's nth job. After maxJobs, the names come round again.
func (w *tortureHarness) job(prefix string, n int) string {
	return fmt.Sprint(prefix, n%w.maxJobs)
}

func (w *tortureHarness) sendErrors(n int, random *rand.Rand) {
	logs, records := record.NewBatch()
	counts := map[string]int64{}
	for i := range 1 + random.IntN(20) {
		log, job := records.AppendEmpty(), w.job("otlp-", n/20+random.IntN(3))
		log.SetSeverityNumber(plog.SeverityNumberError)
		log.Body().SetStr(strings.Repeat("timed out ", 1+n%2*50)) // A long text is stored apart from its row.
		_ = log.Attributes().FromRaw(map[string]any{record.UID: fmt.Sprint(n, "/", i), record.Job: job, record.ErrorType: "Timeout"})
		counts[job]++
	}
	w.postUntilAccepted("http://"+w.otlp+"/v1/logs", "application/x-protobuf", testbed.EncodeLogs(w.t, logs))
	w.locked(func() {
		for job, count := range counts {
			w.errors[job] += count
		}
	})
}

func (w *tortureHarness) addRow(n int, random *rand.Rand) {
	job, late := w.job("poll-", n/40+random.IntN(3)), time.Duration(random.IntN(5000))*time.Millisecond
	w.api.Add(sample.Row{ID: fmt.Sprint(n), OccurredAt: time.Now().Add(-late), Job: job, ErrorClass: "Timeout"})
	w.locked(func() { w.errors[job]++ })
}

func (w *tortureHarness) reportFailure(n int, _ *rand.Rand) {
	job := fmt.Sprint("ping-", n%50)
	// Three good runs resolve the incident even of a job that is flapping.
	for _, suffix := range []string{"/fail", "", "", ""} {
		w.postUntilAccepted(fmt.Sprintf("http://%s/ping/%s/%s%s?create=1", w.checkin, pingKey, job, suffix), "", nil)
	}
	w.locked(func() { w.failed[job]++ })
}

var client = &http.Client{Timeout: 10 * time.Second}

func (w *tortureHarness) postUntilAccepted(url, contentType string, body []byte) {
	for ; w.t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		if response, err := client.Post(url, contentType, bytes.NewReader(body)); err == nil {
			_ = response.Body.Close()
			if response.StatusCode/100 == 2 {
				return
			}
			w.locked(func() { w.refused++ })
		}
	}
}

// finish ends the traffic, waits for every incident to resolve, and holds the alerts to the model.
func (w *tortureHarness) finish() {
	w.stopTraffic()
	w.senders.Wait()
	w.finishRota()
	var errors map[string]int64
	var failures map[string]int
	for seen, progress := 0, time.Now(); time.Since(progress) < testbed.Patience/2; time.Sleep(200 * time.Millisecond) {
		alerts := w.hook.Alerts()
		if len(alerts) > seen {
			seen, progress = len(alerts), time.Now()
		}
		errors, failures = totals(alerts)
		if maps.Equal(errors, w.errors) && maps.Equal(failures, w.failed) {
			break
		}
	}
	assert.Equal(w.t, w.errors, errors, "each acknowledged error is in the final count of exactly one incident")
	assert.Equal(w.t, w.failed, failures, "each failed run is exactly one incident")

	bodies, versions := map[string][]byte{}, map[string]int64{}
	for _, r := range w.hook.Requests() {
		if first, repeat := bodies[r.Key()]; repeat {
			assert.Equal(w.t, string(first), string(r.Body), "one key has one body")
			continue
		}
		if strings.HasPrefix(r.Alert.Job, "otlp-") {
			assert.Contains(w.t, []int{1, 51}, strings.Count(r.Alert.LatestError, "timed out"), "%s has its whole text", r.Key())
		}
		versions[r.Alert.IncidentKey]++
		bodies[r.Key()] = r.Body
		assert.Equal(w.t, versions[r.Alert.IncidentKey], r.Alert.Version, "%s arrives whole and in order", r.Alert.IncidentKey)
	}
	var sum int64
	for count := range maps.Values(errors) {
		sum += count
	}
	assert.NotZero(w.t, sum)
	assert.NotEmpty(w.t, failures)
	w.t.Logf("%d errors and the failed runs became %d alerts about %d incidents", sum, len(bodies), len(versions))
}

func totals(alerts []alert.Alert) (errors map[string]int64, failures map[string]int) {
	errors, failures = map[string]int64{}, map[string]int{}
	for _, a := range slices.DeleteFunc(alerts, func(a alert.Alert) bool { return a.Status != alert.Resolved }) {
		if a.Type == "game_job_failure" {
			errors[a.Job] += a.Count
		} else if a.Type == alert.TypeFailed && a.Job != "log_poll" {
			failures[a.Job]++
		}
	}
	return errors, failures
}
