package grouping

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const batchSize = 1000

// stockRedactor removes four kinds of private value, masks numbers so that like messages match, and
// has the stock counter count by the result.
const stockRedactor = `
processors:
  transform:
    error_mode: propagate
    log_statements:
      - replace_pattern(log.body, "[\\w.+-]+@[\\w.-]+", "[email]")
      - replace_pattern(log.body, "token=\\S+", "token=[redacted]")
      - replace_pattern(log.body, "7656\\d{13}", "[id]")
      - replace_pattern(log.body, "\\d+\\.\\d+\\.\\d+\\.\\d+", "[ip]")
      - replace_pattern(log.body, "\\d+", "N")
      - set(log.attributes["error.type"], log.body)
service: {pipelines: {logs: {processors: [transform]}}}
`

const jobs = 25

var faults = []string{
	"settling match %[1]d for player 765611980%08[1]d: connection to 10.4.%[2]d.17:5432 timed out after 5000 ms",
	"could not send receipt %[1]d to buyer%[1]d@example.invalid: mail server answered 451 after %[2]d tries",
	"GET /v2/inventory?token=a%[1]xz failed with status 503 in %[2]d ms",
	"room %[1]d dropped tick %[2]d: the physics step ran past its budget",
}

// classless describes errors that all differ, and that only a fingerprint can group.
func classless(n int, log plog.LogRecord) {
	log.Body().SetStr(fmt.Sprintf(faults[n%len(faults)], n, n%250))
	log.Attributes().PutStr(record.Job, "job-"+strconv.Itoa(n%jobs))
}

// BenchmarkFingerprintEach sends the same 1,000,000 errors without a class, in 100 groups, to
// jobwatch (otlp, incident and webhook on file_storage with fsync) and to a stock collector (otlp,
// transform and count), and divides by each process's CPU time.
func BenchmarkFingerprintEach(b *testing.B) {
	const batches = 1000
	hook := testbed.StartWebhook(b)
	ours, stock := testbed.StartOTLP(b, hook), testbed.StartStockCounter(b, stockRedactor)
	used := testbed.Race(b, batches, func(_, batch int) []byte {
		return testbed.EncodeErrors(b, batch*batchSize, batchSize, classless)
	}, ours, stock)
	require.Len(b, hook.WaitForAlerts(jobs*len(faults)), jobs*len(faults))
	testbed.ReportRates(b, batches*batchSize, used)
}

// BenchmarkLiveGroups opens and delivers 100 incidents in one collector and 100,000 in another. Then
// both get the same 1,000,000 errors of 100 groups, which shows the cost of the groups that are merely
// there. Last, the larger gets 500,000 spread evenly over all of its groups: the worst case, in which
// each record of a batch changes another stored row.
func BenchmarkLiveGroups(b *testing.B) {
	const few, many = 100, 100_000
	sent := 0
	next := func(groups int) []byte {
		sent += batchSize
		return testbed.EncodeErrors(b, sent, batchSize, testbed.Timeouts(groups))
	}
	open := func(groups int) testbed.OTLPCollector {
		hook := testbed.StartWebhook(b)
		collector := testbed.StartOTLP(b, hook)
		for opened := 0; opened < groups; {
			testbed.PostLogs(b, collector.Address, next(groups))
			opened = min(groups, opened+batchSize)
			testbed.Eventually(b, "the alerts have arrived", func() bool { return len(hook.Requests()) >= opened })
		}
		require.EqualValues(b, groups, collector.Metric("otelcol_incident_open"))
		return collector
	}
	costs := func(batches, groups int, collectors ...testbed.OTLPCollector) (perRecord []float64) {
		for _, used := range testbed.Race(b, batches, func(_, _ int) []byte { return next(groups) }, collectors...) {
			perRecord = append(perRecord, float64(used.Nanoseconds())/float64(batches*batchSize))
		}
		return perRecord
	}

	small, large := open(few), open(many)
	anonymous := large.WatchAnonymous()
	opened, _ := large.Memory()
	narrow, wide := costs(1000, few, small, large), costs(500, many, large)
	_, peak := large.Memory()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(narrow[0], "100-groups-CPU-ns/record")
	b.ReportMetric(narrow[1], "100k-groups-CPU-ns/record")
	b.ReportMetric(wide[0], "100k-all-hit-CPU-ns/record")
	b.ReportMetric(opened, "100k-open-MiB")
	b.ReportMetric(peak, "100k-peak-MiB")
	b.ReportMetric(anonymous(), "100k-peak-anonymous-MiB")
}

// BenchmarkWordyGroups opens 40,000 incidents, each with a message and a stack of 2 KB, while nothing
// listens at the webhook's address. Then the collector is killed and started again.
func BenchmarkWordyGroups(b *testing.B) {
	const groups, size = 40_000, 200
	collector := testbed.StartOTLP(b, &testbed.Webhook{URL: "http://" + testbed.FreeAddress(b)})
	peak := collector.WatchAnonymous()
	for first := 0; first < groups; first += size {
		testbed.PostLogs(b, collector.Address, testbed.EncodeErrors(b, first, size, testbed.Wordy))
	}
	collector.WaitUntilDrained("otelcol_incident_pending")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak(), "peak-anonymous-MiB")
	b.ReportMetric(float64(collector.CPU().Microseconds())/groups, "CPU-µs/group")
	b.ReportMetric(collector.MeasureRestart(), "restart-anonymous-MiB")
	require.EqualValues(b, groups, collector.Metric("otelcol_incident_open"))
	require.Positive(b, collector.Metric("otelcol_exporter_queue_size"))
}
