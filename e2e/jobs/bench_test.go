// Package jobs measures heartbeat in the built collector.
package jobs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// BenchmarkHundredThousandJobs lists 100,000 daily jobs, and 100 more that miss a start one after
// another. It times each alert from its deadline to the webhook, and then the idle CPU.
func BenchmarkHundredThousandJobs(b *testing.B) {
	const daily, missing, grace, idle = 100_000, 100, time.Second, 20 * time.Second
	var list strings.Builder
	for i := range daily {
		fmt.Fprintf(&list, "- name: daily-%d\n  game: arena-%d\n  schedule: '%d %d * * *'\n", i, i%50, i%60, (time.Now().UTC().Hour()+2+i%20)%24)
	}
	for i := range missing {
		fmt.Fprintf(&list, "- {name: missing-%d, every: %dms, grace: %v}\n", i, 30_000+50*i, grace)
	}
	path := filepath.Join(b.TempDir(), "jobs.yaml")
	require.NoError(b, os.WriteFile(path, []byte(list.String()), 0o600))
	hook := testbed.StartWebhook(b)
	collector := testbed.NewCollector(b, testbed.Read(b, "examples/otlp.yaml"), "JOBWATCH_OTLP="+testbed.FreeAddress(b), "ALERT_WEBHOOK="+hook.URL)
	collector.Args = []string{"--config", `yaml:
connectors: {heartbeat: {jobs_file: "` + path + `"}}
service: {pipelines: {logs/checkins: {receivers: [otlp], exporters: [heartbeat]}, logs: {receivers: [otlp, heartbeat]}}}`}
	launched := time.Now()
	collector.Start()
	b.ReportMetric(time.Since(launched).Seconds(), "first-start-s")

	hook.WaitForAlerts(missing)
	var slowest time.Duration
	for _, r := range hook.Requests() {
		require.Equal(b, alert.TypeMissedStart, r.Alert.Type)
		slowest = max(slowest, r.At.Sub(r.Alert.ScheduledAt.Add(grace)))
	}
	cpu := collector.CPU()
	time.Sleep(idle)
	now, peak := collector.Memory()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
	b.ReportMetric(100*(collector.CPU()-cpu).Seconds()/idle.Seconds(), "idle-%CPU")
	b.ReportMetric(now, "MiB")
	b.ReportMetric(peak, "peak-MiB")

	collector.Kill()
	launched = time.Now()
	collector.Start()
	b.ReportMetric(time.Since(launched).Seconds(), "restart-s")
	_, peak = collector.Memory()
	b.ReportMetric(peak, "restart-peak-MiB")
}
