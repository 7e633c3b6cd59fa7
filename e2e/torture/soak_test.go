package torture

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var soak = flag.Duration("soak", 0, "how long BenchmarkSoak runs; `make torture` sets it")

// BenchmarkSoak keeps the traffic up with short retention, and compares the last third of the run
// with the middle one.
func BenchmarkSoak(b *testing.B) {
	if *soak == 0 {
		b.Skip("run `make torture`")
	}
	w := newHarness(b)
	// Each new job adds a fault that is remembered for 90 days, so only a fixed set of jobs can level off.
	w.maxJobs = 50
	w.collector.Args = []string{"--config", `yaml:
processors: {incident: {retention: 30s, max_ids: 20000}}
connectors: {heartbeat: {retention: 30s}}
exporters: {webhook: {retention: 30s}, webhook/lead: {retention: 30s}}`}
	w.collector.Start()
	w.startTraffic()
	time.Sleep(10 * time.Second)
	early := w.goroutines()
	var thirds [3]struct{ memory, store float64 }
	for start := time.Now(); time.Since(start) < *soak; time.Sleep(time.Second) {
		peak := &thirds[min(2, 3*time.Since(start) / *soak)]
		memory, _ := w.collector.Memory()
		peak.memory, peak.store = max(peak.memory, memory), max(peak.store, mebibytes(b, w.collector.Data))
	}
	late := w.goroutines()
	w.finish()
	b.ReportMetric(0, "ns/op")
	b.Logf("peak MiB of memory and of store in each third: %.1f; goroutines: %d, then %d", thirds, early, late)
	assert.Less(b, thirds[2].memory, 1.15*thirds[1].memory)
	assert.Less(b, late, early+20)
	assert.Less(b, thirds[2].store, 1.25*thirds[1].store)
}

// goroutines counts them in the dump with which SIGQUIT ends the collector, and starts it again.
func (w *tortureHarness) goroutines() int {
	w.collector.Signal(syscall.SIGQUIT)
	w.collector.Wait()
	defer w.collector.Start()
	return strings.Count(w.collector.Log(), "\ngoroutine ")
}

func mebibytes(b *testing.B, dir string) (size float64) {
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(b, err)
	for _, file := range files {
		info, err := os.Stat(file)
		if os.IsNotExist(err) {
			continue // A log is removed once its store is quiet.
		}
		require.NoError(b, err)
		size += float64(info.Size()) / (1 << 20)
	}
	return size
}
