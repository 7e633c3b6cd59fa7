package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/backtest"
	"github.com/jobwatch/jobwatch/internal/testutil/golden"
)

func backtestOf(stdin string, args ...string) (string, error) {
	var out strings.Builder
	command := newRoot()
	command.SetIn(strings.NewReader(stdin))
	command.SetOut(&out)
	command.SetArgs(append([]string{"backtest", "--config", "../../examples/quickstart.yaml"}, args...))
	err := command.Execute()
	return out.String(), err
}

func TestBacktestPrintsAlertsAndTotals(t *testing.T) {
	out, err := backtestOf("", "testdata/backtest.jsonl")
	require.NoError(t, err)
	golden.Assert(t, "backtest.golden", []byte(out))
}

func TestBacktestPrintsOneJSONObject(t *testing.T) {
	const line = "2026-10-18 14:00:04 the shop is closed\n"
	read := func(args ...string) (result struct {
		Alerts []backtest.Alert
		Totals backtest.Totals
	},
	) {
		out, err := backtestOf(line, append(args, "--json")...)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(out), &result), out)
		return result
	}
	quiet := read()
	assert.Empty(t, quiet.Alerts)
	assert.Contains(t, quiet.Totals.Notes[0], "--level error")

	alerts := read("-", "--level", "error", "--timezone", "Europe/Berlin", "--attribute", "game.name=arena-eu").Alerts
	require.Len(t, alerts, 2)
	assert.Equal(t, time.Date(2026, 10, 18, 12, 0, 4, 0, time.UTC), alerts[0].At)
	assert.Equal(t, "arena-eu: the shop is closed", alerts[0].Summary)
}

func TestBacktestSaysWhichIncidentsItHasSeenBefore(t *testing.T) {
	out, err := backtestOf("2026-10-18 14:00:04 ERROR the shop is closed\n2026-10-19 14:00:04 ERROR the shop is closed\n")
	require.NoError(t, err)
	assert.Regexp(t, `(?s)firing [^\n]* new .*firing [^\n]* recurring .*1 of the incidents had been seen earlier`, out)
}

func TestBacktestRefusesBadArguments(t *testing.T) {
	for arg, want := range map[string]string{"--level=loud": `--level is "loud"`, "--timezone=Mars": `"Mars"`, "absent.log": "absent.log", "testdata": "is a directory"} {
		_, err := backtestOf("", arg)
		assert.ErrorContains(t, err, want)
	}
}

func TestProgressAppearsOnlyOnceWorkIsSlow(t *testing.T) {
	var out strings.Builder
	p := progress{out: &out, due: time.Now().Add(time.Hour)}
	p.begin("reading a.log", 200)
	p.advance(20)
	p.erase()
	assert.Empty(t, out.String())

	p.due = time.Time{}
	p.advance(30)
	p.erase()
	assert.Equal(t, eraseLine+" 25% reading a.log"+eraseLine, out.String())
}
