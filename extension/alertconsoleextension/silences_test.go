package alertconsoleextension

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// A synctest bubble begins at 2000-01-01T00:00:00Z.
const (
	settleForAnHour = `{"match": {"job": "settle"}, "duration": "1h", "comment": "upgrade"}`
	twoToThree      = `{"match": {"job": "settle"}, "start": "2000-01-01T02:00:00Z", "end": "2000-01-01T04:00:00+01:00", "comment": "upgrade"}`
)

func (r *harness) silence(body string) consoleapi.AddedSilence {
	r.t.Helper()
	return ask[consoleapi.AddedSilence](r, "POST silences", body)
}

func (r *harness) allSilences() []silence.Silence {
	return slices.Collect(r.Silences(time.Time{}, time.Now().AddDate(2, 0, 0)).All())
}

func (r *harness) silenceStates() (states []string) {
	for _, silence := range ask[console.List[consoleapi.Silence]](r, "GET silences", "").Items {
		states = append(states, silence.State)
	}
	return states
}

func TestASilenceIsInForceFromItsStartUntilItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, midnight := newHarness(t), time.Now()
		r.silence(twoToThree)
		for period, want := range map[[2]time.Duration]int{
			{0, 119}: 0, {0, 120}: 1, {120, 120}: 1, {179, 179}: 1, {180, 180}: 0, {0, 600}: 1, {180, 600}: 0,
		} {
			assert.Len(t, slices.Collect(r.Silences(midnight.Add(period[0]*time.Minute), midnight.Add(period[1]*time.Minute)).All()), want, period)
		}
		for _, state := range []string{"scheduled", "scheduled", "active", "ended"} {
			assert.Equal(t, []string{state}, r.silenceStates())
			time.Sleep(time.Hour)
		}
	})
}

func TestCancellingKeepsThePastAndFreesTheFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, midnight := newHarness(t), time.Now().UTC()
		active, scheduled := r.silence(settleForAnHour), r.silence(twoToThree)
		for _, id := range []string{active.ID, scheduled.ID, active.ID} {
			time.Sleep(time.Minute)
			assert.Equal(t, "cancelled", ask[consoleapi.Silence](r, "POST silences/"+id+"/cancel", "").State)
		}
		require.Len(t, r.allSilences(), 1)
		assert.Equal(t, midnight.Add(time.Minute), r.allSilences()[0].End)
		r.refuses("POST silences/nope/cancel", "", http.StatusNotFound, `"nope"`)
	})
}

func TestSilencesAndActionsOutliveACrash(t *testing.T) {
	r := newHarness(t)
	r.silence(settleForAnHour)
	ask[any](r, "POST silences/"+r.silence(settleForAnHour).ID+"/cancel", "")

	restarted := prepareHarness(t, r.Crash(), "{}")
	assert.Equal(t, r.allSilences(), restarted.allSilences(), "even before the pipelines run")
	require.NoError(t, restarted.Ready())
	assert.Equal(t, []string{"active", "cancelled"}, restarted.silenceStates())
	assert.Len(t, restarted.recorded(), 3)
}

func TestAnEndedSilenceIsKeptFor35Days(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, now := newHarness(t), time.Now().UTC()
		for _, days := range []int{34, 36} {
			end := now.AddDate(0, 0, -days)
			require.NoError(t, r.ledger.addSilence(t.Context(), silence.Silence{ID: strconv.Itoa(days), End: end}, now))
		}
		time.Sleep(time.Minute)
		kept := prepareHarness(t, r.Crash(), "{}").allSilences()
		require.Len(t, kept, 1)
		assert.Equal(t, "34", kept[0].ID)
		assert.Equal(t, kept, r.allSilences())
	})
}

func TestASilenceThatWasRefusedNeverTakesEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newHarness(t)
		r.Fail(errors.New("disk full"))
		r.refuses("POST silences", settleForAnHour, http.StatusServiceUnavailable, "disk full")
		assert.Equal(t, http.StatusServiceUnavailable, r.send("GET /healthz", "").Code)

		r.Fail(nil)
		time.Sleep(time.Minute)
		assert.Equal(t, http.StatusOK, r.send("GET /healthz", "").Code, "health recovers unasked")
		assert.Empty(t, r.allSilences())
		assert.Empty(t, prepareHarness(t, r.Crash(), "{}").allSilences())
	})
}

func TestASilenceIsReadAsPeopleTypeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, now := newHarness(t, fakeIncidents{
			{Alert: alert.Alert{Status: alert.Firing, Job: "settle"}},
			{Alert: alert.Alert{Status: alert.Firing, Job: "payout"}},
		}), time.Now().UTC()
		for text, want := range map[string]time.Duration{"1.5h": 90, "1H 30M": 90, "1d": 1440, "1w": 10080} {
			added := r.silence(fmt.Sprintf(`{"match": {" job.name ": "settle\r"}, "duration": %q, "comment": " token=abcdef123456 "}`, text))
			assert.Equal(t, now.Add(want*time.Minute), added.End, text)
			assert.Equal(t, "job=settle", added.Matchers)
			assert.Equal(t, 1, added.Matches)
		}
		assert.False(t, r.Holds("abcdef123456"))

		late := r.silence(`{"match": {"job": "a"}, "start": "1999-12-31T23:00:00Z", "duration": "2h", "comment": "began already"}`)
		assert.Equal(t, []time.Time{now, now.Add(time.Hour)}, []time.Time{late.Start, late.End})
	})
}

func TestABadSilenceIsRefusedWithTheCause(t *testing.T) {
	r := newHarness(t)
	for change, want := range map[[2]string]string{
		{`{"job": "settle"}`, `{}`}:                     "type=* matches every alert",
		{`"settle"`, `" "`}:                             "only empty values",
		{`"job"`, `" "`}:                                "1 to 256 bytes",
		{`"job"`, `"job.name": "a", "job"`}:             "job is given twice",
		{`"upgrade"`, `" "`}:                            "comment is required",
		{`"1h"`, `"60"`}:                                `duration is "60"`,
		{`"1h"`, `"-1h"`}:                               `duration is "-1h"`,
		{`"1h"`, `"2y"`}:                                "at most a year",
		{`"1h"`, `""`}:                                  "either an end or a duration",
		{`"1h"`, `"1h", "end": "2100-01-01T00:00:00Z"`}: "either an end or a duration",
		{`"duration": "1h"`, `"end": "2001-01-01T00:00:00Z"`}:  "must be after the start",
		{`"1h"`, `"1h", "start": "9999-12-31T23:30:00Z"`}:      "within a year",
		{`"match"`, `"matches"`}:                               `unknown field "matches"`,
		{`"job": "settle"`, `"taem": {"not": "economy"}`}:      "would spare no alert",
		{`"job"`, `"gmae"`}:                                    "did you mean game?",
		{`"job": "settle"`, `"destination": {"not": "pager"}`}: `no destination is named "pager"`,
		{`"1h"`, `"1h", "start": "2001-01-01T00:00:00Z"`}:      "would already be over",
		{`"1h"`, `"1h", "schedule": "* 3 * * *"`}:              "begins again",
		{`}`, ``}: "JSON",
	} {
		r.refuses("POST silences", strings.Replace(settleForAnHour, change[0], change[1], 1), http.StatusBadRequest, want)
	}
	r.refuses("POST silences", strings.Repeat(" ", 2<<20), http.StatusRequestEntityTooLarge, "1048576 bytes")
	assert.Empty(t, r.silenceStates())
}

func TestEachWrongFieldOfASilenceHasItsOwnCause(t *testing.T) {
	reply := newHarness(t).send("POST /api/v1/silences", `{"matchers": "game", "duration": "soon", "schedule": "0 3 * * 2", "timezone": "Berlin"}`)
	var refused consoleapi.Error
	require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &refused))
	assert.Equal(t, []string{"comment", "duration", "match", "timezone"}, slices.Sorted(maps.Keys(refused.Fields)))
}

func TestAPreviewShowsWhatASilenceWouldCoverAndStoresNothing(t *testing.T) {
	r := newHarness(t, fakeIncidents{
		{Alert: alert.Alert{Status: alert.Firing, Job: "settle", Labels: map[string]string{"county": "kent"}}},
		{Alert: alert.Alert{Status: alert.Firing, Job: "payout"}},
	})
	// A label that incidents have is no misspelt field, however near one it is.
	preview := ask[consoleapi.AddedSilence](r, "POST silences/preview", `{"matchers": "job=\"settle\", backup county!=essex", "duration": "1h"}`)
	assert.Equal(t, "county!=essex job=settle,backup", preview.Matchers)
	require.Len(t, preview.Incidents, 1)
	assert.Equal(t, "settle", preview.Incidents[0].Job)
	assert.Empty(t, r.silenceStates())
}

func TestARecurringSilenceOutlivesACrashUntilItIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, midnight := newHarness(t), time.Now().UTC()
		added := r.silence(`{"matchers": "job=settle", "schedule": "0 3 * * *", "timezone": "Europe/Berlin", "duration": "90m", "comment": "backup"}`)
		assert.Equal(t, "for 1h30m at 0 3 * * *, Europe/Berlin", added.Recurrence())
		assert.Equal(t, midnight.Add(2*time.Hour), added.Start)

		r = readyHarness(t, r.Crash(), "{}")
		covers := func(at time.Time) bool { return r.Silences(at, at).Cover(alert.Alert{Job: "settle"}) }
		time.Sleep(26 * time.Hour)
		assert.Equal(t, []string{"active"}, r.silenceStates())
		assert.False(t, covers(midnight.Add(25*time.Hour)))
		ask[any](r, "POST silences/"+added.ID+"/cancel", "")
		assert.True(t, covers(midnight.Add(2*time.Hour)))
		assert.False(t, covers(time.Now()))
		assert.False(t, covers(midnight.Add(50*time.Hour)))
	})
}

func TestAConfiguredSilenceIsListedAndCannotBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := readyHarness(t, storetest.NewHost(), `{silences: [{match: {game: [arena, kart]}, schedule: "0 23 * * *", for: 2h}]}`)
		listed := ask[console.List[consoleapi.Silence]](r, "GET silences?state=active", "").Items
		require.Len(t, listed, 1)
		assert.True(t, listed[0].Configured)
		assert.Equal(t, time.Now().Add(time.Hour).UTC(), r.Silences(time.Now(), time.Now()).Hold(alert.Alert{Game: "kart"}).Until)
		r.refuses("POST silences/"+listed[0].ID+"/cancel", "", http.StatusConflict, "remove it there")
	})
}

func TestOpenSilencesAreLimited(t *testing.T) {
	r := newHarness(t)
	require.NoError(t, r.ledger.runner.Update(t.Context(), func(time.Time) error {
		for i := range maxOpenSilences - 1 {
			r.ledger.silenceRows.Put(strconv.Itoa(i), &storedSilence{End: time.Now().Add(time.Hour)})
		}
		return nil
	}))
	last := r.silence(settleForAnHour)
	r.refuses("POST silences", settleForAnHour, http.StatusConflict, "cancel some first")
	ask[any](r, "POST silences/"+last.ID+"/cancel", "")
	r.silence(settleForAnHour)
}
