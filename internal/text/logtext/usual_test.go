package logtext

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
)

func TestPassingOverUsualHeadersChangesNoOtherRecord(t *testing.T) {
	logs := []string{"2026-01-18 12:00:04.250 INFO  [tick-2] a seat is taken\n\tat Seat.take(Seat.java:1)\n" +
		"2026-01-18 12:00:05.250 ERROR [tick-2] no seat\n2026-01-18 12:00:05.251 INFO  [tick-2] ERROR is only a word\npanic: no map\n"}
	paths, err := filepath.Glob("testdata/*.log")
	require.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		logs = append(logs, string(text))
	}
	learned := 0
	for _, log := range logs {
		read := func(least plog.SeverityNumber) (records []string, stats Stats) {
			parser, err := NewParser(Options{MinSeverity: least})
			require.NoError(t, err)
			reader := parser.NewReader(Checkpoint{}, func(r *Record) {
				if r.Severity >= failure {
					records = append(records, fmt.Sprint(r.Start, r.Severity, r.Time, r.Message))
				}
			})
			reader.Feed([]byte(strings.Repeat(log, 2*learnEvery)), time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC))
			reader.Flush()
			learned += min(1, reader.joiner.usual.known[0].words)
			return records, Stats{Lines: reader.Stats().Lines, Leveled: reader.Stats().Leveled}
		}
		want, wantStats := read(unknown)
		got, gotStats := read(failure)
		assert.Equal(t, want, got)
		assert.Equal(t, wantStats, gotStats)
	}
	assert.Greater(t, learned, 1)
}
