//go:build unix

package outbox

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

const (
	benchIncidents = 100_000
	benchBatch     = 100
)

// BenchmarkMemory gives what a delivery takes of the live heap, with its episode and every index, and
// the CPU time that one collection spends on 100,000 incidents' deliveries.
func BenchmarkMemory(b *testing.B) {
	for name, statuses := range map[string][]alert.Status{"pending": nil, "open": {alert.Firing}, "resolved": {alert.Firing, alert.Resolved}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				before := measureHeap(b)
				s := filled(b, statuses...)
				after := measureHeap(b)
				status := s.Status(now)
				deliveries := float64(status.Pending + status.Ended)
				b.ReportMetric((after.bytes-before.bytes)/deliveries, "live-B/delivery")
				b.ReportMetric((after.objects-before.objects)/deliveries, "objects/delivery")
				b.ReportMetric(after.collectionSeconds*1000, "cpu-ms/GC")
			}
		})
	}
}

// BenchmarkHistory times what has to look at each of 100,000 deliveries.
func BenchmarkHistory(b *testing.B) {
	s := filled(b, alert.Firing)
	for name, query := range map[string]console.Query{"list": {Limit: 25}, "search": {Limit: 25, Text: "job-777 timed"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.Len(b, s.List(query).list.Items, query.Limit)
			}
		})
	}
	b.Run("restart", func(b *testing.B) {
		for b.Loop() {
			require.Equal(b, benchIncidents, s.restarted(b, now).Status(now).Ended)
		}
	})
}

// filled returns an outbox that has delivered an alert of each status for every incident. With no status, a firing is pending.
func filled(b *testing.B, delivered ...alert.Status) stored {
	s := newStored(Settings{Capacity: benchIncidents, Consumers: benchBatch, Retention: time.Hour, History: 2 * benchIncidents, OnEnd: func(Ending) {}})
	for first := 0; first < benchIncidents; first += benchBatch {
		at := now.Add(time.Duration(first) * 1_234_567)
		add := func(version int, status alert.Status) {
			for i := first; i < first+benchBatch; i++ {
				s.Add(failure(i, version, status), silence.List{}, at)
			}
			s.write(b)
		}
		if delivered == nil {
			add(1, alert.Firing)
		}
		for i, status := range delivered {
			add(i+1, status)
			for n, send := range s.Dispatch(silence.List{}, at).Sends {
				s.Record(Result{Send: send, At: at.Add(time.Duration(n) * 7_654), Class: retry.Delivered})
			}
			s.write(b)
		}
	}
	return s
}

func failure(i, version int, status alert.Status) Arrival {
	job := fmt.Sprint("job-", i)
	return Arrival{Alert: alert.Alert{
		Type: alert.TypeFailed, IncidentKey: alert.IncidentKey(alert.TypeFailed, job, now, 0), Version: int64(version), Status: status,
		Severity: alert.Error, Job: job, Game: "arena-eu", Summary: job + " failed on arena-eu: the connection to the ledger timed out",
	}}
}

type heap struct{ bytes, objects, collectionSeconds float64 }

func measureHeap(b *testing.B) heap {
	const collections = 10
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/objects:objects"}}
	runtime.GC()
	start := cpuTime(b)
	for range collections {
		runtime.GC()
	}
	metrics.Read(samples)
	return heap{float64(samples[0].Value.Uint64()), float64(samples[1].Value.Uint64()), (cpuTime(b) - start).Seconds() / collections}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
