package silence_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

var (
	noon   = time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)
	payout = alert.Alert{Job: "payout", Game: "arena"}
)

func match(t *testing.T, text string) matcher.Matcher {
	m, err := matcher.Parse([]string{text})
	require.NoError(t, err)
	return m
}

func TestOfTheSilencesInForceTheOneThatEndsLastIsNamed(t *testing.T) {
	list := silence.NewList(
		silence.Silence{ID: "short", Match: match(t, "job=payout"), Start: noon, End: noon.Add(time.Hour)},
		silence.Silence{ID: "long", Match: match(t, "game=arena,kart job!=backup"), Start: noon, End: noon.Add(2 * time.Hour)},
		silence.Silence{ID: "later", Match: match(t, "job=*"), Start: noon.Add(3 * time.Hour), End: noon.Add(4 * time.Hour)},
		silence.Silence{ID: "other", Match: match(t, "job=backup"), Start: noon, End: noon.Add(9 * time.Hour)},
	)
	now := list.Between(noon, noon)
	held := now.Hold(payout)
	assert.Equal(t, "silence long (game=arena,kart job!=backup) covers it", held.Detail)
	assert.True(t, now.Has(held.Detail))
	assert.Len(t, slices.Collect(now.All()), 3)

	ended := list.Between(held.Until, held.Until)
	assert.False(t, ended.Has(held.Detail))
	assert.False(t, ended.Cover(payout))
}

func TestASilenceThatNamesADestinationHoldsOnlyThere(t *testing.T) {
	for _, text := range []string{"destination=webhook/chat", "destination!=webhook/pager job=payout"} {
		list := silence.NewList(silence.Silence{Match: match(t, text)})
		assert.False(t, list.Cover(payout), text)
		assert.False(t, list.At("webhook/pager").Cover(payout), text)
		assert.True(t, list.At("webhook/chat").Cover(payout), text)
	}
}

func TestARecurringSilenceFollowsTheWallClockAcrossDaylightSaving(t *testing.T) {
	for _, c := range []struct {
		schedule   string
		length     time.Duration
		start, end string
	}{
		{"0 22 * * *", 9 * time.Hour, "2027-03-20T22:00:00+01:00", "2027-03-21T07:00:00+01:00"},
		{"0 22 * * *", 9 * time.Hour, "2027-03-27T22:00:00+01:00", "2027-03-28T07:00:00+02:00"},
		{"0 22 * * *", 9 * time.Hour, "2027-10-30T22:00:00+02:00", "2027-10-31T07:00:00+01:00"},
		{"30 2 * * 0", time.Hour, "2027-03-28T03:00:00+02:00", "2027-03-28T04:00:00+02:00"},       // The clocks skip its start,
		{"0 1 * * 0", 90 * time.Minute, "2027-03-28T01:00:00+01:00", "2027-03-28T03:30:00+02:00"}, // or its end.
		{"0 2 * * 0", 2 * time.Hour, "2027-10-31T02:00:00+02:00", "2027-10-31T04:00:00+01:00"},
		{"50 * * * *", 15 * time.Minute, "2027-10-31T02:50:00+02:00", "2027-10-31T02:05:00+01:00"},
	} {
		config := silence.Config{Match: matcher.Unchecked(match(t, "game=arena")), Schedule: c.schedule, Timezone: "Europe/Berlin", For: c.length}
		require.NoError(t, config.Validate())
		s, err := config.Silence()
		require.NoError(t, err)
		start, _ := time.Parse(time.RFC3339, c.start)
		end, _ := time.Parse(time.RFC3339, c.end)
		at := func(at time.Time) silence.List { return silence.NewList(s).Between(at, at) }

		assert.False(t, at(start.Add(-time.Second)).Cover(payout), c)
		for now := start; now.Before(end); now = now.Add(time.Minute) {
			require.Equal(t, end.UTC(), at(now).Hold(payout).Until, "%v at %v", c, now)
		}
		assert.False(t, at(end).Cover(payout), c)
	}
}

func TestARecurringSilenceHoldsNothingOutsideItsOwnStartAndEnd(t *testing.T) {
	recurs, err := silence.NewRecurrence("0 11 * * *", "", 2*time.Hour)
	require.NoError(t, err)
	const day = 24 * time.Hour
	list := silence.NewList(silence.Silence{Match: match(t, "job=*"), Recurs: recurs, Start: noon, End: noon.Add(2 * day)})
	for after, covered := range map[time.Duration]bool{
		-day: false, -time.Second: false, 0: true, time.Hour: false, day: true, 2*day - time.Second: true, 2 * day: false, 3 * day: false,
	} {
		assert.Equal(t, covered, list.Between(noon.Add(after), noon.Add(after)).Cover(payout), after)
	}
}

func TestAWindowDoesNotDependOnWhatWasAskedBefore(t *testing.T) {
	recurs, err := silence.NewRecurrence("0 11 * * *", "", 2*time.Hour)
	require.NoError(t, err)
	for _, test := range []struct{ asked, ends int }{{0, 1}, {1, 25}, {24, 25}, {0, 1}, {-24, -23}, {-23, 1}} {
		window, _ := silence.Silence{Recurs: recurs}.WindowAfter(noon.Add(time.Duration(test.asked) * time.Hour))
		assert.Equal(t, time.Duration(test.ends)*time.Hour, window.End.Sub(noon), test.asked)
	}
}

func TestAConfiguredSilenceThatWouldHideTooMuchIsRefused(t *testing.T) {
	config := func(text, schedule string, length time.Duration) silence.Config {
		return silence.Config{Match: matcher.Unchecked(match(t, text)), Schedule: schedule, Timezone: "Europe/Berlin", For: length}
	}
	assert.ErrorContains(t, config("game=a", "* 22 * * *", 9*time.Hour).Validate(), "begins again")
	assert.ErrorContains(t, config("game=a", "0 0 * * *", 24*time.Hour).Validate(), "never let an alert through")
	assert.ErrorContains(t, config("game=a", "", time.Hour).Validate(), "schedule is required")
	assert.ErrorContains(t, config("game=a", "0 3 * * 2", 0).Validate(), "for is 0s")
	assert.ErrorContains(t, config("gmae=a", "0 3 * * 2", time.Hour).Validate(), "did you mean game?")
	assert.ErrorContains(t, config("game=", "0 3 * * 2", time.Hour).Validate(), "only empty values")
	assert.ErrorContains(t, config("", "0 3 * * 2", time.Hour).Validate(), "type=*")
	assert.NoError(t, config("destination=webhook/chat", "0 0 * * 6,0", 24*time.Hour).Validate())
}
