// Package speed measures the built collector beside its peers, through each way in.
package speed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// BenchmarkNewestFirst sends batches of 40,000 errors, a minute apart and under their threshold, to one
// collector in order and to another newest first.
func BenchmarkNewestFirst(b *testing.B) {
	const batches, size = 25, 40_000
	var collectors []testbed.OTLPCollector
	for range 2 {
		c := testbed.StartOTLP(b, testbed.StartWebhook(b))
		c.Stop()
		c.Args = []string{"--config", "yaml:processors::incident::rules: [{threshold: {count: 1000}}]"}
		c.Start()
		collectors = append(collectors, c)
	}
	used := testbed.Race(b, batches, func(reversed, batch int) []byte {
		return testbed.EncodeErrors(b, batch*size, size, func(n int, log plog.LogRecord) {
			testbed.Timeouts(1)(n, log)
			age := []int{size - n%size, n % size}[reversed]
			log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-time.Duration(age) * time.Minute)))
		})
	}, collectors...)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(used[1].Seconds()/used[0].Seconds(), "x-in-order")
}

// BenchmarkStorm sends the same 3,000,000 errors, in batches of 1,000 over 100 groups, to jobwatch
// (otlp, incident and webhook on file_storage with fsync) and to a stock collector (otlp and count),
// and divides by each process's CPU time. They take turns by the batch, so that both run under the
// same load.
func BenchmarkStorm(b *testing.B) {
	for name, env := range map[string]string{"as shipped": "GOGC=", "both at GOGC=400": "GOGC=400"} {
		b.Run(name, func(b *testing.B) {
			const batches, size = 3000, 1000
			hook := testbed.StartWebhook(b)
			ours, stock := testbed.StartOTLP(b, hook, env), testbed.StartStockCounter(b, "{}", env)
			ourIdle, _ := ours.Memory()
			stockIdle, _ := stock.Memory()
			used := testbed.Race(b, batches, func(_, batch int) []byte {
				return testbed.EncodeErrors(b, batch*size, size, testbed.Timeouts(groups))
			}, ours, stock)
			require.Len(b, hook.WaitForAlerts(groups), groups)

			_, ourPeak := ours.Memory()
			_, stockPeak := stock.Memory()
			testbed.ReportRates(b, batches*size, used)
			b.ReportMetric(ourIdle, "idle-MiB")
			b.ReportMetric(ourPeak, "peak-MiB")
			b.ReportMetric(stockIdle, "stock-idle-MiB")
			b.ReportMetric(stockPeak, "stock-peak-MiB")
		})
	}
}
