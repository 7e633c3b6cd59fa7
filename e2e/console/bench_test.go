package console

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// BenchmarkLists fills a collector with 100,000 jobs, each of which has failed and been reported,
// and gives the median time of the calls that the page makes, from request to decoded answer,
// and the collector's mean CPU time for one.
func BenchmarkLists(b *testing.B) {
	const jobs, batch, calls = 100_000, 1000, 9
	s := newSite(b)
	s.configure(`
connectors: {heartbeat: {max_registered: %d}}
exporters: {webhook: {sending_queue: {num_consumers: 64}}}`, 2*jobs)
	s.Start()
	for first := 0; first < jobs; first += batch {
		failures := make([]checkin.CheckIn, batch)
		for i := range failures {
			failures[i] = checkin.CheckIn{
				Job: fmt.Sprint("job-", first+i), Game: game, Status: checkin.Failure, Output: "connection timed out",
				Schedule: checkin.Schedule{Every: 24 * time.Hour},
			}
		}
		s.checkIn(failures...)
		testbed.Eventually(b, "the batch is delivered", func() bool { return len(s.hook.Requests()) >= first+batch })
	}
	newest := s.waitForDeliveries(console.Delivered, jobs)[0]

	for _, call := range [][2]string{
		{"overview", "status"},
		{"incidents", "incidents?limit=25"},
		{"incidents searched", "incidents?limit=25&q=job-777+timed"},
		{"why a key", "why?key=" + newest.Alert.IncidentKey},
		{"why a job", "why?match=job=job-777"},
		{"unrouted", "deliveries?state=unrouted"},
		{"jobs", "jobs?limit=25"},
		{"jobs searched", "jobs?limit=25&q=job-777"},
		{"jobs last page", "jobs?limit=25&offset=99975"},
		{"deliveries", "deliveries?limit=25"},
		{"deliveries searched", "deliveries?limit=25&q=job-777"},
		{"deliveries of an incident", "deliveries?incident=" + newest.Alert.IncidentKey},
		{"deliveries page 40", "deliveries?limit=25&offset=975"},
		{"deliveries last page", "deliveries?limit=25&offset=99975"},
	} {
		b.Run(call[0], func(b *testing.B) {
			times, cpu := make([]time.Duration, calls), s.CPU()
			for i := range times {
				start := time.Now()
				get[any](s, call[1])
				times[i] = time.Since(start)
			}
			slices.Sort(times)
			b.ReportMetric(times[calls/2].Seconds()*1000, "ms/call")
			b.ReportMetric((s.CPU()-cpu).Seconds()*1000/calls, "cpu-ms/call")
			b.ReportMetric(0, "ns/op")
		})
	}
}
