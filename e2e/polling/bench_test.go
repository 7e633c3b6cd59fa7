//go:build unix

package polling

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
	"github.com/jobwatch/jobwatch/internal/text/rows"
)

const (
	pageSize = 1000

	catchUp = `
receivers: {log_poll: {endpoint: "${env:LOG_API}"}}
exporters: {nop: }
extensions: {file_storage: {directory: "${env:JOBWATCH_DATA}", fsync: true}}
service:
  extensions: [file_storage]
  pipelines: {logs: {receivers: [log_poll], exporters: [nop]}}
`
)

// BenchmarkCatchUp has the collector read a backlog over HTTP in pages of 1,000, make records of
// the rows, and store each page's ids on file_storage with fsync. The baseline only decodes the same
// pages from memory into maps with encoding/json. Both are divided by their CPU time. For a
// closer comparison, it also reports decoding the pages from memory into log records.
func BenchmarkCatchUp(b *testing.B) {
	const total = 1_000_000
	start := time.Now().Add(-50 * time.Minute).UTC().Truncate(time.Millisecond)
	pages := make([][]byte, total/pageSize)
	for i := range pages {
		pages[i] = encodePage(b, start, i)
	}

	baseline := decodeIntoMaps(b, pages)
	decoding := decodeIntoRecords(b, pages)
	tenth, _ := readBacklog(b, pages[:len(pages)/10])
	whole, peak := readBacklog(b, pages)

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total/whole.Seconds(), "rows/CPU-s")
	b.ReportMetric(total/baseline.Seconds(), "baseline-rows/CPU-s")
	b.ReportMetric(baseline.Seconds()/whole.Seconds(), "x-baseline")
	b.ReportMetric(baseline.Seconds()/decoding.Seconds(), "decoding-x-baseline")
	b.ReportMetric(whole.Seconds()/tenth.Seconds(), "x-time-for-10x-rows")
	b.ReportMetric(peak, "peak-MiB")
}

func encodePage(b *testing.B, start time.Time, number int) []byte {
	rows := make([]sample.Row, pageSize)
	for i := range rows {
		n := number*pageSize + i
		rows[i] = sample.Row{
			ID: fmt.Sprintf("%032x", n), OccurredAt: start.Add(time.Duration(n) * 2 * time.Millisecond),
			Game: "arena-eu", Job: "job-" + strconv.Itoa(n%100), ErrorClass: "DatabaseTimeout",
			Message: fmt.Sprintf("settling match %d: connection timed out after 5000 ms", n), Deployment: "2026.10.18-4",
		}
	}
	page, err := json.Marshal(rows)
	require.NoError(b, err)
	return page
}

// decodeIntoMaps has the pages in its heap, so it collects garbage far less often than the collector does.
func decodeIntoMaps(b *testing.B, pages [][]byte) time.Duration {
	runtime.GC()
	before := ownCPU(b)
	for _, page := range pages {
		var rows []map[string]any
		require.NoError(b, json.Unmarshal(page, &rows))
	}
	return ownCPU(b) - before
}

func decodeIntoRecords(b *testing.B, pages [][]byte) time.Duration {
	decoder, err := rows.NewDecoder(rows.DefaultMapping(), "0123456789abcdef")
	require.NoError(b, err)
	runtime.GC()
	before, arrival := ownCPU(b), time.Now()
	for _, page := range pages {
		_, records := record.NewBatch()
		_, err := decoder.Decode(bytes.NewReader(page), func(row *rows.Row) error {
			row.CopyTo(records.AppendEmpty(), arrival)
			return nil
		})
		require.NoError(b, err)
		require.Equal(b, pageSize, records.Len())
	}
	return ownCPU(b) - before
}

func ownCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func readBacklog(b *testing.B, pages [][]byte) (cpu time.Duration, peakMiB float64) {
	measuring, lastPage := make(chan struct{}), make(chan struct{})
	api := testbed.Serve(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-measuring:
		case <-r.Context().Done():
			return
		}
		number, _ := strconv.Atoi(r.URL.Query().Get("page")) // The first request has none.
		if number+1 < len(pages) {
			w.Header().Set("Link", fmt.Sprintf(`<?page=%d>; rel="next"`, number+1))
		} else {
			close(lastPage)
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(pages[number])))
		_, _ = w.Write(pages[number])
	}))
	collector := testbed.StartCollector(b, catchUp, "LOG_API="+api)
	before := collector.CPU()
	close(measuring)
	testbed.Receive(b, "the last page is read", lastPage)
	testbed.Eventually(b, "the poll has succeeded", func() bool { return collector.Metric("otelcol_log_poll_polls", "result=success") == 1 })
	cpu = collector.CPU() - before
	_, peakMiB = collector.Memory()
	require.EqualValues(b, len(pages)*pageSize, collector.Metric("otelcol_receiver_accepted_log_records"))
	collector.Stop()
	return cpu, peakMiB
}

// BenchmarkHugeRow polls one row of 12 MB, nearly all of it an array of small objects in a field that nothing maps.
func BenchmarkHugeRow(b *testing.B) {
	const item = `{"x":1},`
	page := fmt.Appendf(nil, `[{"id":"1","occurredAt":%q,"message":"desync","frames":[%s{}]}]`,
		time.Now().Add(-time.Minute).Format(time.RFC3339), strings.Repeat(item, 12_000_000/len(item)))
	api := testbed.Serve(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) }))
	collector := testbed.StartCollector(b, catchUp, "LOG_API="+api)
	testbed.Eventually(b, "the poll has succeeded", func() bool { return collector.Metric("otelcol_log_poll_polls", "result=success") == 1 })
	require.EqualValues(b, 1, collector.Metric("otelcol_receiver_accepted_log_records"))
	_, peak := collector.Memory()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak, "peak-MiB")
}
