package torture

import (
	"flag"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

var kills = flag.Int("kills", 15, "how often to kill the collector")

func TestKillsAtRandomMomentsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	w, random := newHarness(t), rand.New(rand.NewPCG(*seed, 9))
	w.startTraffic()
	launched := time.Now()
	w.collector.Start()
	startUp := time.Since(launched)
	for range *kills {
		w.collector.Kill()
		if random.IntN(4) == 0 {
			w.collector.Launch()
			time.Sleep(time.Duration(random.Int64N(int64(startUp))))
			continue
		}
		launched = time.Now()
		w.collector.Start()
		startUp = time.Since(launched)
		time.Sleep(time.Duration(random.ExpFloat64() * float64(300*time.Millisecond)))
	}
	w.collector.Crash()
	w.finish()
}

// The kills fall anywhere in a start that has each store to migrate.
func TestKillsDuringAMigrationLoseNothing(t *testing.T) {
	t.Parallel()
	const killsPerStore = 5
	random, archives := rand.New(rand.NewPCG(*seed, 10)), releasedStores(t)
	fresh := newHarness(t).collector
	testbed.Binary(t, testbed.CollectorPackage)
	launched := time.Now()
	fresh.Start().Kill()
	startUp := time.Since(launched)
	for round := range max(len(archives), *kills/10/killsPerStore) {
		w, hook, api := harnessWithWebhook(t)
		unzip(t, archives[round%len(archives)], w.collector.Data)
		for range killsPerStore {
			w.collector.Launch()
			time.Sleep(startUp/3 + time.Duration(random.Int64N(int64(startUp*2/3))))
			w.collector.Kill()
		}
		assertOpensWhole(t, w, hook, api)
		w.collector.Kill()
	}
}

func TestReloadsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	w := newHarness(t)
	w.collector.Start()
	w.startTraffic()
	for starts := 2; starts <= 6; starts++ {
		time.Sleep(300 * time.Millisecond)
		w.collector.Signal(syscall.SIGHUP)
		testbed.Eventually(t, "it has reloaded", func() bool { return strings.Count(w.collector.Log(), "Everything is ready") == starts })
	}
	w.finish()
	w.collector.Stop()
}
