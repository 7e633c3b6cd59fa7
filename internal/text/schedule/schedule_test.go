package schedule

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The table's slots come from cronsim 2.7 for debian, and from node-cron 4.6.2 under a simulated clock.
func TestAgreesWithTheRealSchedulers(t *testing.T) {
	table, err := os.ReadFile("testdata/cron-cases.tsv")
	require.NoError(t, err)
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	require.NotEmpty(t, rows)
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		cron, err := Parse(cells[1], cells[0], cells[2])
		if cells[4] == "invalid" {
			assert.ErrorContains(t, err, cells[1], row)
			continue
		}
		require.NoError(t, err, row)
		at, err := time.Parse(time.RFC3339, cells[3])
		require.NoError(t, err)
		for _, want := range cells[4:7] {
			at = cron.Next(at)
			assert.Equal(t, want, at.Format(time.RFC3339), row)
		}
	}
}

func TestSlotsAlwaysAdvanceAndNoneIsSkipped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 3000 {
		expression := pick("*", "*/20", "30", "0,45") + " " + pick("*", "2", "1-3", "*/5", "0") + " " + pick("*", "L", "1,14") + " * " + pick("*", "0")
		cron, err := Parse(expression, pick(Debian, NodeCron), pick("America/Chicago", "Australia/Lord_Howe", "America/Santiago", "Europe/Dublin"))
		require.NoError(t, err)
		_, change := time.Date(2027+random.IntN(20), time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, cron.timetables[0].zone).ZoneBounds()
		after := change.Add(time.Duration(random.Int64N(int64(6*time.Hour))) - 3*time.Hour)
		next := cron.Next(after)
		require.True(t, next.After(after), "%s after %s", expression, after)
		between := after.Add(time.Duration(random.Int64N(int64(next.Sub(after)))))
		require.Equal(t, next, cron.Next(between), "%s after %s and %s", expression, after, between)
	}
}

func TestAdvancesFromEveryMinuteAroundAClockChange(t *testing.T) {
	cron, err := Parse("*/30 * * * * *", NodeCron, "America/Chicago")
	require.NoError(t, err)
	for at := time.Date(2025, 11, 1, 0, 0, 0, 0, time.UTC); at.Day() < 4; at = at.Add(time.Minute) {
		require.True(t, cron.Next(at).After(at), at)
	}
}
