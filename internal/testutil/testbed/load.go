package testbed

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// EncodeErrors encodes a game server's errors, numbered from first and each with its own id.
// describe gives each its text.
func EncodeErrors(t testing.TB, first, size int, describe func(n int, log plog.LogRecord)) []byte {
	logs, records := record.NewBatch()
	resource := logs.ResourceLogs().At(0).Resource().Attributes()
	resource.PutStr(record.Service, "game-server")
	resource.PutStr(record.Deployment, "2026.10.18-4")
	resource.PutStr(record.Host, "node-17")
	for n := first; n < first+size; n++ {
		log := records.AppendEmpty()
		log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		log.SetSeverityNumber(plog.SeverityNumberError)
		log.Attributes().PutStr(record.UID, fmt.Sprintf("%032x", n))
		log.Attributes().PutStr(record.Game, "arena-eu")
		describe(n, log)
	}
	return EncodeLogs(t, logs)
}

// Timeouts describes errors of one stated class, spread over that many jobs.
func Timeouts(jobs int) func(n int, log plog.LogRecord) {
	return func(n int, log plog.LogRecord) {
		log.Body().SetStr(fmt.Sprintf("settling match %d: connection timed out after 5000 ms", n))
		log.Attributes().PutStr(record.Job, "job-"+strconv.Itoa(n%jobs))
		log.Attributes().PutStr(record.ErrorType, "DatabaseTimeout")
	}
}

// Wordy describes errors that each have a job of their own, a message of 2 KB and a stack of 2 KB.
func Wordy(n int, log plog.LogRecord) {
	Timeouts(math.MaxInt)(n, log)
	log.Body().SetStr(LongText(n))
	log.Attributes().PutStr(record.Stacktrace, fmt.Sprintf("\tat arena.Match.load(Match.java:%d)\n", n)+strings.Repeat("\tat arena.Ledger.settle(Unknown Source)\n", 48))
}

// LongText returns a line of nearly 2 KB that no other number gives.
func LongText(n int) string {
	return fmt.Sprintf("match %d has not been settled", n) + strings.Repeat(", and the ledger is still being locked", 51)
}

// OTLPCollector is a running collector and its OTLP HTTP address.
type OTLPCollector struct {
	*Collector
	Address string
}

// StartOTLP starts examples/otlp.yaml, which alerts hook.
func StartOTLP(t testing.TB, hook *Webhook, env ...string) OTLPCollector {
	address := FreeAddress(t)
	env = append([]string{"JOBWATCH_OTLP=" + address, "ALERT_WEBHOOK=" + hook.URL}, env...)
	return OTLPCollector{StartCollector(t, Read(t, "examples/otlp.yaml"), env...), address}
}

// stockCounter counts errors by the default rule's group. It neither deduplicates nor stores.
const stockCounter = `
receivers: {otlp: {protocols: {http: {endpoint: "${env:JOBWATCH_OTLP}"}}}}
connectors:
  count:
    logs:
      errors:
        conditions: [log.severity_number >= SEVERITY_NUMBER_ERROR]
        attributes: [{key: service.name}, {key: game.name}, {key: job.name}, {key: error.type}]
exporters: {nop: }
service:
  pipelines:
    logs: {receivers: [otlp], exporters: [count]}
    metrics: {receivers: [count], exporters: [nop]}
`

// StartStockCounter starts the stock collector counting errors, with more YAML merged into its configuration.
func StartStockCounter(t testing.TB, more string, env ...string) OTLPCollector {
	address := FreeAddress(t)
	c := newCollector(t, StockPackage, stockCounter, append([]string{"JOBWATCH_OTLP=" + address}, env...))
	c.Args = []string{"--config", "yaml:" + more}
	return OTLPCollector{c.Start(), address}
}

// Race sends each collector its batches, and returns the CPU time that each used. They take turns by
// the batch, so that all run under the same load.
func Race(t testing.TB, batches int, body func(collector, batch int) []byte, collectors ...OTLPCollector) []time.Duration {
	used := make([]time.Duration, len(collectors))
	for i, c := range collectors {
		used[i] = -c.CPU()
	}
	for batch := range batches {
		for i, c := range collectors {
			PostLogs(t, c.Address, body(i, batch))
		}
	}
	for i, c := range collectors {
		used[i] += c.CPU()
	}
	return used
}

// ReportRates reports the records per CPU-second of a [Race] between jobwatch and the stock collector.
func ReportRates(b *testing.B, records int, used []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(records)/used[0].Seconds(), "records/CPU-s")
	b.ReportMetric(float64(records)/used[1].Seconds(), "stock-records/CPU-s")
	b.ReportMetric(used[1].Seconds()/used[0].Seconds(), "x-stock")
}
