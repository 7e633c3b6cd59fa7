package logpollreceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// version1 stores a cursor, polls and ids as 0.1.0 did, for the source of the default test configuration.
func (r *harness) version1(at object, polls map[string]*object, known ...sample.Row) {
	config, err := loadConfig(endpoint)
	require.NoError(r.t, err)
	unstarted, err := newReceiver(r.settings, config, r)
	require.NoError(r.t, err)
	at["source"] = unstarted.poller.source

	var position store.Cell[object]
	var table store.Table[object]
	ids, owner := seen.NewSet(maxSeen), storetest.Owner(r.host)
	owner.Kind, owner.ID = component.KindReceiver, r.settings.ID
	old, err := store.Open(r.t.Context(), r.host, owner, store.Layout{Version: 1, Parts: map[string]store.Part{"cursor": &position, "polls": &table, "seen": ids}})
	require.NoError(r.t, err)
	require.NoError(r.t, old.Record(r.t.Context(), func() {
		position.Set(at)
		for runID, poll := range polls {
			table.Put(runID, poll)
		}
		for _, row := range known {
			ids.Add(seen.IDOf(unstarted.poller.source + "/" + row.ID))
		}
	}))
	require.NoError(r.t, old.Close(r.t.Context()))
}

func TestAnUpgradeRechecksNothingWhoseIDsVersion1HasForgotten(t *testing.T) {
	bubble(t, func(r *harness) {
		forgotten, known, next := row("forgotten", ago(5*time.Minute)), row("known", ago(2*time.Minute)), series("next-", 20, ago(time.Minute), 5*time.Minute)
		r.version1(object{"origin": ago(9 * time.Hour), "newest": known.OccurredAt, "at": known.OccurredAt, "polled_at": ago(time.Minute)}, nil, known)
		r.gameAPI(append(next, forgotten, known)...)
		r.start(endpoint)
		r.wait(3 * time.Hour)
		r.requireOnce(next)
	})
}

func TestVersion1KeepsItsPollsAndShowsAClockThatWasSetBack(t *testing.T) {
	bubble(t, func(r *harness) {
		r.version1(object{"origin": ago(9 * time.Hour), "newest": ago(5 * time.Hour), "at": ago(0), "polled_at": ago(-time.Hour)},
			map[string]*object{"old": {"runId": "old", "at": ago(5 * time.Hour), "rowsNew": 7}})

		missed := series("missed-", 2, ago(4*time.Hour), time.Hour)
		r.gameAPI(missed...)
		r.start(endpoint)
		r.requireOnce(missed)
		assert.EqualValues(r.t, 7, r.receiver.Poller().Polls[0].RowsNew)
	})
}
