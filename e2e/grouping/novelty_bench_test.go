package grouping

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	stock "github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// BenchmarkRememberedFaults has 100,000 faults fail five times each, a thousand to a batch, on a synced file.
func BenchmarkRememberedFaults(b *testing.B) {
	const faults, perBatch, episodes = 100_000, 1000, 5
	dir, memory, now := b.TempDir(), new(novelty.Memory), time.Now()
	state := storetest.Open(b, hostWithFile(b, dir), store.Layout{Version: 1, Parts: map[string]store.Part{"faults": memory}})
	defer state.Close(b.Context())
	keyOf := func(fault int) string { return alert.GroupKey(strconv.Itoa(fault)) }
	var recurring int
	fail := func(first, end int) {
		require.NoError(b, state.Record(b.Context(), func() {
			for fault := first; fault < end; fault++ {
				memory.Expect(keyOf(fault), now)
			}
			for fault := first; fault < end; fault++ {
				a := alert.Alert{
					FaultKey: keyOf(fault), IncidentKey: alert.IncidentKey("game_job_failure", keyOf(fault), now, 0),
					Severity: alert.Error, FirstSeen: now, LatestSeen: now, Count: 1, Deployment: "2026.10.18-4",
				}
				var verdict novelty.Verdict
				memory.Judge(&verdict, a, now)
				memory.Told(&verdict, a, now)
				if verdict.Novelty == alert.Recurring {
					recurring++
				}
			}
		}))
	}

	heapBefore, began := liveHeap(), time.Now()
	for range episodes {
		now, recurring = now.Add(time.Hour), 0
		for first := 0; first < faults; first += perBatch {
			fail(first, first+perBatch)
		}
	}
	b.ReportMetric(float64(time.Since(began).Microseconds())/(faults*episodes), "µs/incident")
	b.ReportMetric(float64(faults-recurring), "forgotten")
	b.ReportMetric(float64(liveHeap()-heapBefore)/1024, "KiB-heap")
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(b, err)
	info, err := os.Stat(files[0])
	require.NoError(b, err)
	b.ReportMetric(float64(info.Size())/(1<<20), "MiB-file")

	now, began = now.Add(time.Hour), time.Now()
	for fault := range perBatch {
		fail(fault, fault+1)
	}
	b.ReportMetric(float64(time.Since(began).Microseconds())/perBatch, "µs/lone-incident")
}

func hostWithFile(b *testing.B, dir string) component.Host {
	factory := stock.NewFactory()
	config := factory.CreateDefaultConfig().(*stock.Config)
	config.Directory, config.FSync = dir, true
	file, err := factory.Create(b.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(b, err)
	host := storetest.NewHost()
	host.Extensions[storetest.ID] = file
	return host
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // The first only ages what pools hold.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
