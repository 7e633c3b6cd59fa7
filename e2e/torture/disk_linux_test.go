package torture

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// A limit on file size makes the kernel refuse writes as a full disk does, and needs no privileges.
func TestAFullDiskRefusesInputAndLosesNothing(t *testing.T) {
	t.Parallel()
	w := newHarness(t)
	w.collector.Start()
	w.startTraffic()
	for _, crash := range []bool{false, true} {
		time.Sleep(time.Second)
		var before, now int
		w.locked(func() { before = w.refused })
		require.NoError(t, unix.Prlimit(w.collector.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: unix.RLIM_INFINITY}, nil))
		testbed.Eventually(t, "senders are refused", func() bool { w.locked(func() { now = w.refused }); return now > before+100 })
		assert.Contains(t, w.collector.Log(), "file too large")
		if crash {
			w.collector.Crash()
		}
		require.NoError(t, unix.Prlimit(w.collector.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}, nil))
	}
	w.finish()
}
