//go:build unix

// Package polling tests the built collector on real log servers, and measures how fast it catches up.
package polling

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// tapped sends the rows to incident and then to a tap, so a kill while the tap holds a batch falls
// between that batch being counted and its ids being stored.
const tapped = `
receivers:
  log_poll: {preset: "${env:PRESET}", endpoint: "${env:LOG_API}", query: "${env:QUERY}", interval: 1s, timeout: 1m}
processors:
  incident: {rules: [{name: failure, resolve_after: 2s}]}
exporters:
  webhook: {url: "${env:ALERT_WEBHOOK}"}
  otlp_http: {endpoint: "${env:TAP}", compression: none, sending_queue: {enabled: false}}
extensions:
  file_storage: {directory: "${env:JOBWATCH_DATA}", fsync: true}
service:
  extensions: [file_storage]
  pipelines:
    logs/alerts: {receivers: [log_poll], processors: [incident], exporters: [webhook]}
    logs/tap: {receivers: [log_poll], exporters: [otlp_http]}
`

// tap is an OTLP server that counts rows by their message. It never answers the second batch.
type tap struct {
	t    *testing.T
	held chan struct{}

	mu        sync.Mutex
	batches   int
	rows      map[string]int
	successes int
}

func (p *tap) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The collector has been killed.
	}
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
	if assert.NoError(p.t, err) && !p.accept(logs) {
		close(p.held)
		<-r.Context().Done()
	}
}

func (p *tap) accept(logs plog.Logs) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := true
	for r := range record.All(logs) {
		if checkin.Is(r) {
			in, _ := checkin.FromRecord(r, time.Time{})
			assert.NotEqual(p.t, checkin.Failure, in.Status, in.Output)
			if in.Status == checkin.Success {
				p.successes++
			}
			continue
		}
		if first {
			first = false
			p.batches++
			if p.batches == 2 {
				return false
			}
		}
		p.rows[r.Message()]++
	}
	return true
}

func (p *tap) progress() (rows, successes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.rows), p.successes
}

// waitFor waits for n rows, and for the end of the poll that brought them and of one more.
func (p *tap) waitFor(n int) {
	var rows, successes int
	testbed.Eventually(p.t, fmt.Sprint(n, " rows have arrived"), func() bool {
		rows, successes = p.progress()
		return rows >= n || p.t.Failed()
	})
	testbed.Eventually(p.t, "two more polls have succeeded", func() bool {
		_, now := p.progress()
		return now >= successes+2 || p.t.Failed()
	})
}

// assertEachRowOnce loads a server with 20,000 errors, half on one timestamp and a tenth late, and
// kills the collector in the middle of its first poll.
func assertEachRowOnce(t *testing.T, preset, url, query string, load func(level string, rows []sample.Row)) {
	const total = 20_000
	var early, late []sample.Row
	tie := time.Now().Add(-10 * time.Minute).Truncate(time.Second).UTC()
	for i := range total {
		row := sample.Row{OccurredAt: tie, Game: "arena-eu", Job: "match-settlement", ErrorClass: "DatabaseTimeout", Message: fmt.Sprint("failure ", i)}
		if i%2 == 1 {
			row.OccurredAt = tie.Add(time.Duration(i-total/2) * time.Millisecond)
		}
		if i%20 < 2 {
			late = append(late, row)
		} else {
			early = append(early, row)
		}
	}
	load("info", []sample.Row{{OccurredAt: tie, Message: "the query leaves this out"}})
	load("error", early)

	hook, rows := testbed.StartWebhook(t), &tap{t: t, held: make(chan struct{}), rows: map[string]int{}}
	collector := testbed.StartCollector(t, tapped,
		"PRESET="+preset, "LOG_API="+url, "QUERY="+query, "ALERT_WEBHOOK="+hook.URL, "TAP="+testbed.Serve(t, rows))
	defer func() { collector.Kill() }()
	select {
	case <-rows.held:
	case <-time.After(testbed.Patience):
		t.Fatal("no second batch came")
	}
	collector.Crash()
	rows.waitFor(len(early))
	load("error", late)
	rows.waitFor(total)

	var counted int64
	testbed.Eventually(t, "the incidents have resolved with their final counts", func() bool {
		counted = 0
		for _, a := range hook.Alerts() {
			if a.Status == alert.Resolved {
				counted += a.Count
			}
		}
		return counted >= total || t.Failed()
	})
	collector.Stop()
	assert.EqualValues(t, total, counted)
	first := hook.Alerts()[0]
	assert.Equal(t, "arena-eu match-settlement DatabaseTimeout", first.Game+" "+first.Job+" "+first.ErrorClass)
	got, _ := rows.progress()
	require.Equal(t, total, got)
	for message, times := range rows.rows {
		require.Equal(t, 1, times, message)
	}
}
