//go:build unix

package failover

import (
	"slices"
	"testing"
	"time"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// BenchmarkTakeover measures from the signal to the owner until the standby's first poll.
func BenchmarkTakeover(b *testing.B) {
	const defaultLease = 15 * time.Second
	for name, end := range map[string]func(*testbed.Process){"SIGKILL": (*testbed.Process).Kill, "SIGTERM": (*testbed.Process).Stop} {
		b.Run(name, func(b *testing.B) {
			c := newCluster(b)
			owner, standby := c.startOwner("a", defaultLease), c.startStandby("b")
			c.buildBacklog()
			// The worst moment is just after a renewal.
			renewed := c.leaseExpiry()
			testbed.Eventually(b, "the lease is renewed", func() bool { return c.leaseExpiry().After(renewed) })

			start := time.Now()
			end(owner.Process)
			testbed.Eventually(b, "the standby polls", func() bool { return slices.Contains(c.polls(), standby.name) })
			b.ReportMetric(time.Since(start).Seconds(), "s/takeover")
			b.ReportMetric(0, "ns/op")
			c.assertEachJobAlertedOnce()
		})
	}
}
