package backtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/internal/text/rows"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver"
)

// essence has what decides a record's incident.
func essence(r record.Record, severity plog.SeverityNumber) string {
	return fmt.Sprintf("%v %q %q %q %q %q", severity, r.Message(), r.Text(record.Stacktrace), r.ErrorClass(), r.Text(record.Job), r.Text(record.Service))
}

func timed(all []record.Record) (texts []string) {
	for _, r := range all {
		texts = append(texts, fmt.Sprint(r.Log.Timestamp(), " ", essence(r, r.Severity())))
	}
	return texts
}

// tailed returns what log_tail emits for a file that was last changed at that time.
func tailed(t *testing.T, log []byte, modified time.Time, count int) (all []record.Record) {
	path := filepath.Join(t.TempDir(), "a.log")
	require.NoError(t, os.WriteFile(path, log, 0o600))
	require.NoError(t, os.Chtimes(path, modified, modified))
	factory, sink := logtailreceiver.NewFactory(), new(consumertest.LogsSink)
	config := factory.CreateDefaultConfig()
	require.NoError(t, configtest.Load(config, fmt.Sprintf("{include: [%q], lookback: 36500d, timezone: UTC}", path)))
	receiver, err := factory.CreateLogs(t.Context(), receivertest.NewNopSettings(factory.Type()), config, sink)
	require.NoError(t, err)
	require.NoError(t, receiver.Start(t.Context(), storetest.NewHost()))
	testbed.Eventually(t, "the file is read", func() bool { return sink.LogRecordCount() >= count })
	require.NoError(t, receiver.Shutdown(t.Context()))
	for _, logs := range sink.AllLogs() {
		all = slices.AppendSeq(all, record.All(logs))
	}
	return all
}

// polled returns what log_poll makes of a row whose message is that text, and which has no level of its own.
func polled(t *testing.T, message []byte) record.Record {
	mapping := rows.DefaultMapping()
	mapping.Fields.Severity = "level"
	decoder, err := rows.NewDecoder(mapping, "")
	require.NoError(t, err)
	reply, err := json.Marshal([]map[string]any{{"id": 1, "occurredAt": noon, "message": string(message)}})
	require.NoError(t, err)
	r := record.New()
	_, err = decoder.Decode(bytes.NewReader(reply), func(row *rows.Row) error {
		row.CopyTo(r.Log, noon)
		return nil
	})
	require.NoError(t, err)
	return r
}

func TestLogTailBacktestAndLogPollAgreeOnEveryFormat(t *testing.T) {
	paths, err := filepath.Glob(testbed.Path("internal/text/logtext/testdata/*.log"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	parser, err := logtext.NewParser(logtext.Options{})
	require.NoError(t, err)
	modified := time.Date(2027, 1, 4, 18, 0, 0, 0, time.UTC)

	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			log, err := os.ReadFile(path)
			require.NoError(t, err)
			replayed := recordsOf(t, Input{Name: "a.log", Modified: modified, Reader: bytes.NewReader(log)})
			live := tailed(t, log, modified, len(replayed))
			assert.ElementsMatch(t, timed(replayed), timed(live))

			// A store has a row for each record, and an error is what a row without a level is taken for.
			var spans [][2]int64
			lines := parser.NewReader(logtext.Checkpoint{}, func(r *logtext.Record) { spans = append(spans, [2]int64{r.Start, r.End}) })
			lines.Feed(log, modified)
			lines.Flush()
			require.Len(t, live, len(spans))
			for i, span := range spans {
				hasOtherWriter := slices.ContainsFunc(spans, func(other [2]int64) bool { return span[0] < other[0] && other[0] < span[1] })
				if !hasOtherWriter {
					row := polled(t, log[span[0]:span[1]])
					assert.Equal(t, essence(live[i], cmp.Or(live[i].Severity(), plog.SeverityNumberError)), essence(row, row.Severity()))
				}
			}
		})
	}
}
