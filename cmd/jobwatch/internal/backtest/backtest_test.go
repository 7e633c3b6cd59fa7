package backtest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	"golang.org/x/text/encoding/unicode"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

var noon = time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)

const (
	defaults   = "processors: {incident: }"
	everything = "processors: {incident: {rules: [{name: all, conditions: ['true']}]}}"
	burst      = "processors: {incident: {rules: [{name: burst, threshold: {count: 3, window: 5m}, repeat_interval: 10m}]}}"
)

func loadText(t testing.TB, yaml string, choice Choice) (Config, error) {
	choice.File = filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(choice.File, []byte(yaml), 0o600))
	return Load(t.Context(), choice, zap.NewNop())
}

func start(t testing.TB, yaml string) *Backtest {
	config, err := loadText(t, yaml, Choice{})
	require.NoError(t, err)
	b := New(config)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b
}

func input(log string) Input {
	return Input{Name: "a.log", Modified: noon, Reader: strings.NewReader(log)}
}

// replayed returns each alert as its minute after noon, its status and its count.
func replayed(t *testing.T, yaml string, logs ...string) (alerts []string, totals Totals) {
	b := start(t, yaml)
	for _, log := range logs {
		require.NoError(t, b.Read(input(log)))
	}
	totals, err := b.Replay(t.Context(), func(a Alert) error {
		alerts = append(alerts, fmt.Sprintf("%v %s %d", a.At.Sub(noon).Minutes(), a.Status, a.Count))
		return nil
	}, func(int64) {})
	require.NoError(t, err)
	return alerts, totals
}

// records returns what the engine would be given.
func records(t *testing.T, log string) []record.Record { return recordsOf(t, input(log)) }

func recordsOf(t *testing.T, in Input) []record.Record {
	b := start(t, everything)
	require.NoError(t, b.Read(in))
	var all []byte
	require.NoError(t, b.sorter.each(func(_ int64, data []byte) error {
		all = append(all, data...)
		return nil
	}))
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(all)
	require.NoError(t, err)
	return slices.Collect(record.All(logs))
}

func each(minutes []int, separator string, format func(at time.Time) string) string {
	var parts []string
	for _, minute := range minutes {
		parts = append(parts, format(noon.Add(time.Duration(minute)*time.Minute)))
	}
	return strings.Join(parts, separator)
}

func row(at time.Time) string {
	return fmt.Sprintf(`{"id": %d, "occurredAt": %q, "job": "settle", "message": "timed out"}`, at.Unix(), at.Format(time.RFC3339))
}

func otlpRecord(at time.Time) string {
	return fmt.Sprintf(`{"timeUnixNano": "%d", "severityText": "ERROR", "body": {"stringValue": "timed out"}}`, at.UnixNano())
}

func otlp(records string) string {
	return `{"resourceLogs": [{"scopeLogs": [{"logRecords": [` + records + `]}]}]}`
}

var formats = map[string]func(minutes []int) string{
	"an array":   func(m []int) string { return "[\n" + each(m, ",\n", row) + "\n]" },
	"JSON lines": func(m []int) string { return each(m, "\n", row) },
	"OTLP":       func(m []int) string { return otlp(each(m, ",\n", otlpRecord)) },
	"OTLP lines": func(m []int) string { return each(m, "\n", func(at time.Time) string { return otlp(otlpRecord(at)) }) },
	"text": func(m []int) string {
		return each(m, "\n", func(at time.Time) string {
			return at.Format("[2006-01-02 15:04:05]") + " ERROR timed out\njava.io.IOException: x\n\tat A.b(A.java:1)"
		})
	},
}

func TestEveryFormatOrderAndWayOfSavingGivesTheSameAlerts(t *testing.T) {
	minutes := []int{0, 20, 21, 22, 23, 24, 200, 201, 202, 300}
	want := []string{"22 firing 3", "32 firing 5", "54 resolved 5", "202 firing 3", "232 resolved 3"}
	newestFirst := slices.Clone(minutes)
	slices.Reverse(newestFirst)
	for name, format := range formats {
		log := format(minutes)
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		_, err := writer.Write([]byte(log))
		require.NoError(t, errors.Join(err, writer.Close()))
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
		require.NoError(t, err)

		for way, logs := range map[string][]string{
			"as it is":     {log},
			"on Windows":   {"\ufeff\r\n" + strings.ReplaceAll(log, "\n", "\r\n\r\n")},
			"UTF-16":       {wide},
			"gzip":         {zipped.String()},
			"newest first": {format(newestFirst)},
			"two files":    {format([]int{20, 22, 24, 201, 300}), format([]int{0, 21, 23, 200, 202})},
		} {
			alerts, totals := replayed(t, burst, logs...)
			assert.Equal(t, want, alerts, "%s, %s", name, way)
			assert.Equal(t, Totals{Records: 10, Incidents: 2, Alerts: 5, Recurring: 1, From: noon, To: noon.Add(5 * time.Hour)}, totals, "%s, %s", name, way)
		}
	}
}

func TestOverlappingExportsCountOnceAndTwoNodesTextTwice(t *testing.T) {
	for name, format := range formats {
		want, duplicates := "32 resolved 3", 1
		if name == "text" {
			want, duplicates = "32 resolved 4", 0
		}
		alerts, totals := replayed(t, defaults, format([]int{0, 1}), format([]int{1, 2}))
		assert.Equal(t, want, alerts[1], name)
		assert.EqualValues(t, duplicates, totals.Duplicates, name)
	}
}

func TestRecordsWithoutAUsableTimeTakeANeighbours(t *testing.T) {
	undated, future := `{"id": "a", "job": "settle", "message": "timed out"}`, row(noon.AddDate(230, 0, 0))
	alerts, totals := replayed(t, burst, undated+"\n"+row(noon.Add(time.Hour))+"\n"+future)
	assert.Equal(t, []string{"60 firing 3", "90 resolved 3"}, alerts)
	assert.Contains(t, totals.Notes[0], "2 of 3 records took the time of a neighbour")

	alerts, totals = replayed(t, burst, strings.Repeat("ERROR timed out\n", 3))
	assert.Equal(t, []string{"0 firing 3", "30 resolved 3"}, alerts)
	assert.Contains(t, totals.Notes[0], "one instant")
}

func TestBadInputIsRefusedWithoutBeingQuoted(t *testing.T) {
	for log, want := range map[string]string{
		row(noon) + "\n{\"private\": oops":           "a.log: not valid JSON at byte",
		`{"resourceLogs": [{"private": `:             "a.log: not valid JSON at byte",
		otlp(`{"severityNumber": [], "private": 1}`): "a.log: not OTLP JSON",
		`{"resourceLogs": [1]}`:                      "should be an object",
		"# private\n" + row(noon):                    "a.log: there is a comment",
		"PK\x03\x04\x00\x00private":                  "a.log: this is not text",
		"\x1f\x8b\x08\x00":                           "a.log: unexpected EOF",
	} {
		err := start(t, defaults).Read(input(log))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "private")
	}
}

func TestSorterIsStableAcrossRuns(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	type item struct {
		at   int64
		data string
	}
	var want, got []item
	s, random := sorter{runSize: 100}, rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		want = append(want, item{random.Int64N(50), strconv.Itoa(i)})
		require.NoError(t, s.add(want[i].at, []byte(want[i].data)))
	}
	require.Greater(t, len(s.runEnds), 10)
	left, err := os.ReadDir(os.TempDir())
	require.NoError(t, err)
	assert.Empty(t, left, "a kill would leave records behind")

	require.NoError(t, s.each(func(at int64, data []byte) error {
		got = append(got, item{at, string(data)})
		return nil
	}))
	slices.SortStableFunc(want, func(a, b item) int { return cmp.Compare(a.at, b.at) })
	assert.Equal(t, want, got)
	require.NoError(t, s.close())
}

func FuzzBacktest(f *testing.F) {
	for _, format := range formats {
		f.Add(format([]int{0, 1}))
	}
	config, err := loadText(f, defaults, Choice{})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, log string) {
		b := New(config)
		if b.Read(input(log)) == nil {
			totals, err := b.Replay(t.Context(), func(Alert) error { return nil }, func(int64) {})
			require.NoError(t, err)
			require.LessOrEqual(t, totals.Records, int64(len(log)))
		}
	})
}

func TestInhibitionHoldsAsItDoesInTheCollector(t *testing.T) {
	const config = "processors: {incident: {inhibit: [{while: {job: postgres}, hold: {job: '*'}}]}}"
	database := `{"id": "a", "occurredAt": "2026-10-18T12:00:00Z", "job": "postgres", "message": "no space"}`
	alerts, _ := replayed(t, config, database+"\n"+each([]int{5, 20}, "\n", row))
	assert.Equal(t, []string{"0 firing 1", "30 resolved 1", "30 firing 2", "50 resolved 2"}, alerts)
}
