package delivery

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const stockExporter = `
receivers: {otlp: {protocols: {http: {endpoint: "${env:JOBWATCH_OTLP}"}}}}
exporters: {otlp_http: {endpoint: "${env:ALERT_WEBHOOK}"}}
service: {pipelines: {logs: {receivers: [otlp], exporters: [otlp_http]}}}
`

// limited accepts 20 requests in any second, and asks the others to wait for one.
type limited struct {
	mu       sync.Mutex
	accepted []time.Time
	refusals int
}

func (l *limited) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const limit = 20
	_, _ = io.Copy(io.Discard, r.Body)
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.accepted); n >= limit && time.Since(l.accepted[n-limit]) < time.Second {
		l.refusals++
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	l.accepted = append(l.accepted, time.Now())
}

// timeBurst sends 200 alerts, each in a request of its own so that the stock exporter makes 200 too.
func (l *limited) timeBurst(b *testing.B, address string) (seconds, refusals float64) {
	const alerts = 200
	began := time.Now()
	for n := range alerts {
		testbed.SendLogs(b, address, batch(failure(n)))
	}
	testbed.Eventually(b, "all have arrived", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		if len(l.accepted) < alerts {
			return false
		}
		seconds, refusals = l.accepted[alerts-1].Sub(began).Seconds(), float64(l.refusals)
		return true
	})
	return seconds, refusals
}

// BenchmarkUnannouncedLimit times a burst through webhook and through otlp_http, both at their
// defaults. The limit allows 9 s.
func BenchmarkUnannouncedLimit(b *testing.B) {
	var ours, stock limited
	_, ourAddress := start(b, testbed.Serve(b, &ours))
	stockAddress := testbed.FreeAddress(b)
	testbed.StartStock(b, stockExporter, "JOBWATCH_OTLP="+stockAddress, "ALERT_WEBHOOK="+testbed.Serve(b, &stock))

	seconds, refusals := ours.timeBurst(b, ourAddress)
	stockSeconds, stockRefusals := stock.timeBurst(b, stockAddress)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds, "s")
	b.ReportMetric(refusals, "refusals")
	b.ReportMetric(stockSeconds, "stock-s")
	b.ReportMetric(stockRefusals, "stock-refusals")
}

// BenchmarkBacklog queues alerts with 2 KB of error text for a destination that is down, kills and
// restarts the collector, and drains them, on file_storage with fsync. The times are per alert, so
// they are level from one size to the next if the work grows no faster than the backlog.
func BenchmarkBacklog(b *testing.B) {
	const mebibyte = 1 << 20
	errorText := strings.Repeat("at settle (match.lua) ", 90)
	for _, size := range []int{25_000, 100_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			const batchSize = 1000
			var up atomic.Bool
			var arrived atomic.Int64
			drained := make(chan struct{})
			collector, address := start(b, testbed.Serve(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if !up.Load() {
					w.WriteHeader(http.StatusServiceUnavailable)
				} else if arrived.Add(1) == int64(size) {
					close(drained)
				}
			})), "retry_on_failure.max_interval=1s")
			perAlert := func(name string, work func()) {
				began := time.Now()
				work()
				b.ReportMetric(float64(time.Since(began).Microseconds())/float64(size), name+"-µs/alert")
			}

			perAlert("enqueue", func() {
				for first := 0; first < size; first += batchSize {
					alerts := failures(first, batchSize)
					for i := range alerts {
						alerts[i].LatestError = errorText
					}
					testbed.SendLogs(b, address, batch(alerts...))
				}
			})
			b.ReportMetric(float64(size*len(errorText))/mebibyte, "text-MiB")
			b.ReportMetric(liveHeap(collector)/mebibyte, "heap-MiB")
			perAlert("restart", collector.Crash)
			perAlert("drain", func() {
				up.Store(true)
				testbed.Receive(b, "the backlog has drained", drained)
			})
			b.ReportMetric(0, "ns/op")
		})
	}
}

// liveHeap restarts the collector with so eager a garbage collector that its heap is what it holds.
func liveHeap(collector *testbed.Collector) float64 {
	env := collector.Env
	defer func() { collector.Env = env }()
	collector.Env = append([]string{"GOGC=10"}, env...)
	collector.Crash()
	return collector.Metric("otelcol_process_runtime_heap_alloc_bytes")
}
