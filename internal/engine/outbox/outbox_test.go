package outbox

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// The exporter's tests cover the outbox's behaviour. These cover what those cannot bring about.

var now = time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)

func newOutbox(history int) *Outbox {
	return New(Settings{Capacity: 10_000, Consumers: 1, Retention: time.Hour, History: history, OnEnd: func(Ending) {}},
		store.Layout{Parts: map[string]store.Part{}, Blobs: &store.Blobs{}})
}

func message(incident string, version int64, status alert.Status) Arrival {
	return Arrival{Alert: alert.Alert{IncidentKey: incident, Version: version, Status: status, Severity: alert.Error, Summary: "payout failed"}}
}

func deliver(t *testing.T, o *Outbox, arrival Arrival, class retry.Class) {
	require.True(t, o.Add(arrival, silence.List{}, now))
	o.Record(Result{Send: o.Dispatch(silence.List{}, now).Sends[0], At: now, Class: class})
	o.Dispatch(silence.List{}, now)
}

func TestAFullHistoryKeepsFailuresAndWhatTheirReplayNeeds(t *testing.T) {
	o := newOutbox(5)
	deliver(t, o, message("failed", 1, alert.Firing), retry.Rejected)
	deliver(t, o, message("failed", 2, alert.Resolved), retry.Delivered)
	for i := range 20 {
		deliver(t, o, message(strconv.Itoa(i), 1, alert.Firing), retry.Delivered)
	}
	assert.Equal(t, 5+2, o.rows.table.Len())
	assert.Equal(t, 5, o.episodes.Len())

	assert.Equal(t, 1, o.Replay(nil, now))
	assert.Equal(t, 2, o.List(console.Query{State: console.Pending}).list.Total)
}

func TestABacklogsAlertsAreNotAllInMemory(t *testing.T) {
	o := newOutbox(10_000)
	for i := range 2 * maxBodies {
		o.Add(message(strconv.Itoa(i), 1, alert.Firing), silence.List{}, now)
	}
	reads := 0
	for o.Status(now).Pending > 0 {
		require.LessOrEqual(t, len(o.bodies), maxBodies)
		work := o.Dispatch(silence.List{}, now)
		if len(work.Wanted) > 0 {
			reads++
			o.Supply(work, make([][]byte, len(work.Wanted))) // As if storage had lost them.
			continue
		}
		require.Equal(t, "payout failed", work.Sends[0].Alert.Summary)
		o.Record(Result{Send: work.Sends[0], At: now, Class: retry.Delivered})
	}
	assert.Equal(t, maxBodies/readAhead, reads)
}

func TestARetryKeepsItsWaitWhenTheClockIsSetBackWithinARun(t *testing.T) {
	settings := Settings{Capacity: 1, Consumers: 1, MaxAttempts: Caps{ServerError: 2}}
	settings.Retry.Enabled, settings.Retry.Multiplier = true, 1
	settings.Retry.InitialInterval, settings.Retry.MaxInterval = time.Minute, time.Minute
	layout := store.Layout{Parts: map[string]store.Part{}, Blobs: &store.Blobs{}}
	o := New(settings, layout)
	deliver(t, o, message("a", 1, alert.Firing), retry.ServerError)

	gap := clock.Gap{From: now, To: now.AddDate(-1, 0, 0), Cause: clock.Stall}
	for _, part := range layout.Parts {
		part.(store.TimeMapper).MapTimes(gap.Move)
	}
	o.Skip(gap)

	assert.Equal(t, gap.To, o.Status(gap.To).OldestPending)
	assert.Empty(t, o.Dispatch(silence.List{}, gap.To.Add(time.Minute-1)).Sends)
	assert.Len(t, o.Dispatch(silence.List{}, gap.To.Add(time.Minute)).Sends, 1)
}
