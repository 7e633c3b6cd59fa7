// Package jobs measures heartbeat in the built collector.
package jobs

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const daily, grace = 100_000, time.Second

// site is a collector that watches 100,000 daily jobs, and some that each miss a start.
type site struct {
	*testbed.Collector
	hook *testbed.Webhook
	otlp string
}

// newSite has one job miss its start every 50 ms, from that long after the collector's start.
func newSite(b *testing.B, missing int, from time.Duration) *site {
	var list strings.Builder
	for i := range daily {
		fmt.Fprintf(&list, "- name: daily-%d\n  game: arena-%d\n  schedule: '%d %d * * *'\n", i, i%50, i%60, (time.Now().UTC().Hour()+2+i%20)%24)
	}
	for i := range missing {
		fmt.Fprintf(&list, "- {name: missing-%d, every: %dms, grace: %v}\n", i, int(from.Milliseconds())+50*i, grace)
	}
	path := filepath.Join(b.TempDir(), "jobs.yaml")
	require.NoError(b, os.WriteFile(path, []byte(list.String()), 0o600))
	s := &site{hook: testbed.StartWebhook(b), otlp: testbed.FreeAddress(b)}
	s.Collector = testbed.NewCollector(b, testbed.Read(b, "examples/otlp.yaml"), "JOBWATCH_OTLP="+s.otlp, "ALERT_WEBHOOK="+s.hook.URL)
	s.Args = []string{"--config", `yaml:
connectors: {heartbeat: {jobs_file: "` + path + `"}}
service: {pipelines: {logs/checkins: {receivers: [otlp], exporters: [heartbeat]}, logs: {receivers: [otlp, heartbeat]}}}`}
	return s
}

// slowestAlert times each alert from its deadline to the webhook, in milliseconds.
func (s *site) slowestAlert(b *testing.B, missing int) float64 {
	s.hook.WaitForAlerts(missing)
	var slowest time.Duration
	for _, r := range s.hook.Requests() {
		require.Equal(b, alert.TypeMissedStart, r.Alert.Type)
		slowest = max(slowest, r.At.Sub(r.Alert.ScheduledAt.Add(grace)))
	}
	return slowest.Seconds() * 1000
}

// BenchmarkHundredThousandJobs times 100 alerts among jobs that have yet to run, and then the idle CPU.
func BenchmarkHundredThousandJobs(b *testing.B) {
	const missing, idle = 100, 20 * time.Second
	collector := newSite(b, missing, 30*time.Second)
	launched := time.Now()
	collector.Start()
	b.ReportMetric(time.Since(launched).Seconds(), "first-start-s")

	b.ReportMetric(collector.slowestAlert(b, missing), "slowest-ms")
	cpu := collector.CPU()
	time.Sleep(idle)
	now, peak := collector.Memory()
	b.ReportMetric(0, "ns/op")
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

// BenchmarkReport has each of the jobs run once within 25 s, and then reads the whole report, while alerts fall due.
func BenchmarkReport(b *testing.B) {
	const missing, batch = 600, 200
	s, address := newSite(b, missing, 5*time.Second), testbed.FreeAddress(b)
	s.Args = append(s.Args, "--config", `yaml:{extensions: {alert_console: {endpoint: "`+address+`"}}, service: {extensions: [file_storage, alert_console]}}`)
	s.Start()
	anonymous := s.WatchAnonymous()
	pace := time.Tick(25 * time.Second / (daily / batch))
	for first := 0; first < daily; first += batch {
		logs, records := record.NewBatch()
		for i := first; i < first+batch; i++ {
			c := checkin.CheckIn{ID: strconv.Itoa(i), Job: fmt.Sprint("daily-", i), Status: checkin.Success, Duration: time.Minute, Host: "db-1"}
			c.CopyTo(records.AppendEmpty())
		}
		<-pace
		testbed.SendLogs(b, s.otlp, logs)
	}
	b.ReportMetric(anonymous(), "anonymous-MiB-before-report")

	client, err := consoleapi.NewClient(address, "")
	require.NoError(b, err)
	began, runs := time.Now(), int64(0)
	for offset := 0; offset < daily+missing; offset += consoleapi.MaxLimit {
		query := url.Values{"offset": {strconv.Itoa(offset)}, "limit": {strconv.Itoa(consoleapi.MaxLimit)}}
		page, err := consoleapi.Get[consoleapi.Report](b.Context(), client, "report", query)
		require.NoError(b, err)
		for _, job := range page.Items {
			runs += job.Runs
		}
	}
	b.ReportMetric(time.Since(began).Seconds(), "report-s")
	require.EqualValues(b, daily, runs)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(s.slowestAlert(b, missing), "slowest-ms")
	b.ReportMetric(anonymous(), "anonymous-MiB")
	_, peak := s.Memory()
	b.ReportMetric(peak, "peak-MiB")
}
