package fleet

import (
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

var capsPercent = flag.Int("caps", 20, "the percentage of each cap that BenchmarkEveryCap fills; 100 takes a quarter of an hour")

// The caps that no package exports: heartbeat's max_registered, and webhook's queue_size.
const maxRegistered, queueSize = 10_000, 100_000

func share(limit int) int { return limit * *capsPercent / 100 }

// underLimitsOf gives a collector that is not running a manifest's GOMEMLIMIT, and its container's limit as a cap.
func underLimitsOf(b *testing.B, manifest string, c *testbed.Collector) *testbed.Collector {
	text := testbed.Read(b, "deploy/kubernetes/"+manifest)
	soft := regexp.MustCompile(`name: GOMEMLIMIT, value: (\w+)`).FindStringSubmatch(text)
	hard := regexp.MustCompile(`limits: \{memory: (\d+)Mi`).FindStringSubmatch(text)
	require.NotNil(b, soft)
	require.NotNil(b, hard)
	capMiB, err := strconv.Atoi(hard[1])
	require.NoError(b, err)
	c.Env, c.CapMiB = append(c.Env, "GOMEMLIMIT="+soft[1]), capMiB
	return c
}

// A feed posts batches of records to a collector.
type feed struct {
	post func(plog.Logs)
	sent int
}

func (f *feed) send(count, size int, describe func(n int, log plog.LogRecord)) {
	for first := 0; first < count; first += size {
		logs, records := record.NewBatch()
		for n := first; n < min(count, first+size); n++ {
			describe(n, records.AppendEmpty())
		}
		f.post(logs)
	}
}

func (f *feed) newID() string {
	f.sent++
	return fmt.Sprintf("%032x", f.sent)
}

func (f *feed) errors(count, size int, describe func(n int, log plog.LogRecord)) {
	f.send(count, size, func(n int, log plog.LogRecord) {
		log.SetSeverityNumber(plog.SeverityNumberError)
		log.Attributes().PutStr(record.UID, f.newID())
		describe(n, log)
	})
}

func (f *feed) checkIns(count int, describe func(n int) checkin.CheckIn) {
	f.send(count, 500, func(n int, log plog.LogRecord) {
		c := describe(n)
		c.ID, c.At = f.newID(), time.Now()
		c.CopyTo(log)
	})
}

// fillGroups fills max_groups, and then max_ids. To save time, only one group in ten has texts of 2 KB.
// The rest have a message that is just long enough to leave as much in memory.
func (f *feed) fillGroups() {
	caps := counting.NewConfig()
	f.errors(share(caps.MaxGroups), 500, func(n int, log plog.LogRecord) {
		testbed.Wordy(n, log)
		if n%10 != 0 {
			log.Body().SetStr(log.Body().Str()[:200])
			log.Attributes().Remove(record.Stacktrace)
		}
	})
	f.errors(share(caps.MaxIDs), 1000, testbed.Timeouts(100))
}

func goodRun(n int) checkin.CheckIn {
	return checkin.CheckIn{Job: fmt.Sprint("job-", n%share(maxRegistered)), Status: checkin.Success, Schedule: checkin.Schedule{Every: 24 * time.Hour}}
}

func failedRun(n int) checkin.CheckIn {
	c := goodRun(n)
	c.Status, c.Output = checkin.Failure, testbed.LongText(n)+"\nerror: the ledger is locked"
	return c
}

// BenchmarkEveryCap fills a share of every default cap of the example agent, and then of the example gateway.
// Each has its manifest's GOMEMLIMIT, dies if it passes its manifest's limit, and is then killed and started again.
func BenchmarkEveryCap(b *testing.B) {
	b.Run("agent", benchmarkFullAgent)
	b.Run("gateway", benchmarkFullGateway)
}

// benchmarkFullAgent has no gateway, and so fills the queue too. In the end it stops as in a rollout.
func benchmarkFullAgent(b *testing.B) {
	f := newFleet(b)
	agent := f.startAgent("node-0")
	agent.Stop()
	underLimitsOf(b, "agent.yaml", agent.Collector).Start()
	peak := agent.WatchAnonymous()
	in := &feed{post: func(logs plog.Logs) { testbed.SendLogs(b, agent.otlp, logs) }}
	in.fillGroups()
	in.checkIns(share(pending.Limit), failedRun)
	require.GreaterOrEqual(b, int(agent.Metric("otelcol_incident_pending")), share(pending.Limit))

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak(), "peak-anonymous-MiB")
	b.ReportMetric(agent.MeasureRestart(), "restart-anonymous-MiB")
	peak = agent.WatchAnonymous()
	agent.Stop()
	b.ReportMetric(peak(), "stop-anonymous-MiB")
}

// benchmarkFullGateway has a webhook that takes the alert of every group, and then fails.
func benchmarkFullGateway(b *testing.B) {
	var down atomic.Bool
	hook := testbed.Serve(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	f := newFleet(b)
	gateway := underLimitsOf(b, "gateway.yaml", f.gateway)
	gateway.Env = append(gateway.Env, "ALERT_WEBHOOK="+hook)
	gateway.Args = []string{"--config", "yaml:processors::incident::rules: [{resolve_after: 24h}]", "--set=exporters.webhook.sending_queue.num_consumers=64"}
	peak := gateway.Start().WatchAnonymous()
	in := &feed{post: func(logs plog.Logs) { f.post(f.client, testbed.EncodeLogs(b, logs)) }}

	// The nodes check in until heartbeat has all the ids that it keeps.
	in.checkIns(share(counting.NewConfig().MaxIDs), func(n int) checkin.CheckIn {
		node := fmt.Sprint("node-", n%share(maxRegistered))
		return checkin.CheckIn{Job: checkin.AgentJob, Status: checkin.Success, Host: node, Schedule: checkin.Schedule{Every: checkin.MaxAgentInterval}}
	})
	// Each job logs an error, fails and recovers, which fills both histories. Then it fails again.
	in.errors(share(history.Limit), 200, testbed.Wordy)
	in.checkIns(share(maxRegistered), failedRun)
	in.checkIns(share(maxRegistered), goodRun)
	in.checkIns(share(maxRegistered), failedRun)
	in.fillGroups()
	gateway.WaitUntilDrained("otelcol_heartbeat_pending", "otelcol_incident_pending", "otelcol_exporter_queue_size")
	down.Store(true)
	in.send(share(queueSize), 200, func(n int, log plog.LogRecord) {
		alert.Alert{
			Type: "upstream", Status: alert.Firing, Severity: alert.Error, IncidentKey: "upstream:" + in.newID(), Version: 1,
			Summary: testbed.LongText(n)[:200], LatestError: testbed.LongText(n)[:200],
		}.CopyTo(log)
	})
	gateway.WaitUntilDrained("otelcol_incident_pending")
	require.GreaterOrEqual(b, int(gateway.Metric("otelcol_exporter_queue_size")), share(queueSize)*99/100)
	require.GreaterOrEqual(b, int(gateway.Metric("otelcol_incident_open")), share(counting.NewConfig().MaxGroups))

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak(), "peak-anonymous-MiB")
	b.ReportMetric(gateway.MeasureRestart(), "restart-anonymous-MiB")
}
