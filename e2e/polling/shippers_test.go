//go:build unix

package polling

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// everything reads all rows, whatever their level, and has no `fields`.
const everything = `
receivers:
  log_poll: {preset: "${env:PRESET}", endpoint: "${env:LOG_API}", query: "${env:QUERY}", interval: 1s, timeout: 1m}
processors:
  incident: {rules: [{name: failure, resolve_after: 2s}]}
exporters:
  webhook: {url: "${env:ALERT_WEBHOOK}"}
extensions:
  file_storage: {directory: "${env:JOBWATCH_DATA}"}
service:
  extensions: [file_storage]
  pipelines:
    logs: {receivers: [log_poll], processors: [incident], exporters: [webhook]}
`

// assertOnlyErrorsAlert expects the store to have this many errors of one job, among lines of lower levels.
func assertOnlyErrorsAlert(t *testing.T, preset, url, query string, errors int) {
	hook := testbed.StartWebhook(t)
	collector := testbed.StartCollector(t, everything, "PRESET="+preset, "LOG_API="+url, "QUERY="+query, "ALERT_WEBHOOK="+hook.URL)
	defer collector.Stop()
	var counted int64
	testbed.Eventually(t, "every incident has resolved", func() bool {
		open := map[string]bool{}
		counted = 0
		for _, a := range hook.Alerts() {
			open[a.IncidentKey] = true
			if a.Status == alert.Resolved {
				counted += a.Count
				delete(open, a.IncidentKey)
			}
		}
		return counted > 0 && len(open) == 0
	})
	assert.EqualValues(t, errors, counted)
	for _, a := range hook.Alerts() {
		assert.Equal(t, "arena-eu settle 7 IOError", strings.Join([]string{a.Game, a.Job, a.Deployment, a.ErrorClass}, " "))
		assert.Contains(t, a.LatestError, "could not save world")
	}
}

// indexAsShippersDo puts each layout of the receiver's samples in an index of its own, and returns how many there are.
func indexAsShippersDo(t *testing.T, url string) int {
	paths, err := filepath.Glob(testbed.Path("receiver/logpollreceiver/testdata/stores/*search-*.jsonl"))
	require.NoError(t, err)
	var lines bytes.Buffer
	for i, path := range paths {
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		for line := range strings.Lines(string(file)) {
			writeLine(t, &lines, object{"index": object{"_index": fmt.Sprint("shipped-", i)}})
			lines.WriteString(strings.ReplaceAll(line, "TIME", time.Now().Add(-time.Minute).UTC().Format(time.RFC3339Nano)))
		}
	}
	require.JSONEq(t, `{"errors": false}`, testbed.Post(t, url+"/_bulk?refresh=true&filter_path=errors,items.*.error", "application/x-ndjson", lines.Bytes()))
	return len(paths)
}

// oneErrorInOTLP has an error, and two lines of information of which one has only a number for its level.
func oneErrorInOTLP(t *testing.T) []byte {
	logs, records := record.NewBatch()
	require.NoError(t, logs.ResourceLogs().At(0).Resource().Attributes().FromRaw(object{record.Service: "arena", record.Deployment: "7", record.Game: "arena-eu"}))
	add := func(number plog.SeverityNumber, level, message string) {
		log := records.AppendEmpty()
		log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-time.Minute)))
		log.SetSeverityNumber(number)
		log.SetSeverityText(level)
		log.Body().SetStr(message)
		require.NoError(t, log.Attributes().FromRaw(object{record.Job: "settle", record.ExceptionType: "IOError"}))
	}
	add(plog.SeverityNumberError, "ERROR", "could not save world")
	add(plog.SeverityNumberInfo, "INFO", "saved with 0 errors")
	add(plog.SeverityNumberInfo, "", "saved with 0 errors")
	return testbed.EncodeLogs(t, logs)
}
