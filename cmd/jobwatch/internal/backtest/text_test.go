package backtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func TestTimesWithoutADateOrYearRollOver(t *testing.T) {
	for log, want := range map[string]time.Duration{
		"[23:59:59] a\n[00:00:01] b":           2 * time.Second,
		"Dec 31 23:59:59 a\nJan  1 00:00:02 b": 3 * time.Second,
	} {
		got := records(t, log)
		assert.Equal(t, want, got[1].Time(noon).Sub(got[0].Time(noon)), log)
	}
}

func TestLogTailsSettingsApply(t *testing.T) {
	b := start(t, everything+`
receivers:
  log_poll/api: {endpoint: "${env:UNSET}"}
  log_tail:
    include: ["${env:UNSET}"]
    timezone: Asia/Tokyo
    min_severity: warn
    pattern: '^(?P<level>.)~(?P<time>[^~]+)~(?P<message>.*)'
    fields: {message: what}
    resource: {game.name: arena}`)
	require.NoError(t, b.Read(input("I~2026-10-18 21:00:00~a\nE~2026-10-18 21:00:00~b")))
	require.NoError(t, b.Read(input(`{"level":40,"time":"2026-10-18 21:00:00","what":"c"}`)))
	var got []string
	_, err := b.Replay(t.Context(), func(a Alert) error {
		if a.Status == alert.Firing {
			got = append(got, fmt.Sprint(a.At.Sub(noon), " ", a.Game, " ", a.LatestError))
		}
		return nil
	}, func(int64) {})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"0s arena b", "0s arena c"}, got)
}

func TestJSONLinesAreRowsUnlessALoggerWroteThem(t *testing.T) {
	for log, want := range map[string]string{
		`{"level":30,"msg":"torn` + "\r" + `{"level":40}`: "Info Warn",
		row(noon): "Error",
		`{"time":1792324800,"message":"an export"}`: "Error",
		`{"@t":"2026-10-18T12:00:00Z","@mt":"a"}`:   "Info",
		`{"log":"ready\n","stream":"stdout"}`:       "Unspecified",
		`{"level":30,"msg":"a"}` + "\npanic: b":     "Info Fatal",
	} {
		var got []string
		for _, r := range records(t, log) {
			got = append(got, r.Severity().String())
		}
		assert.Equal(t, want, strings.Join(got, " "), log)
	}
}

func TestRecordsThatNoRuleCountsAreInTheTotalsAndDateTheirNeighbours(t *testing.T) {
	alerts, totals := replayed(t, defaults, "2026-10-18 12:01:00 INFO a\n2026-10-18 12:05:00 INFO b\npanic: c\n2026-10-18 13:00:00 INFO d")
	assert.Equal(t, []string{"5 firing 1", "35 resolved 1"}, alerts)
	totals.Notes = nil
	assert.Equal(t, Totals{Records: 4, Incidents: 1, Alerts: 2, From: noon.Add(time.Minute), To: noon.Add(time.Hour)}, totals)
}
