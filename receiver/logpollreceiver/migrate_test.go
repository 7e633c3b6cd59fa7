package logpollreceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func TestVersion1KeepsItsPollsAndShowsAClockThatWasSetBack(t *testing.T) {
	bubble(t, func(r *harness) {
		config, err := loadConfig(endpoint)
		require.NoError(r.t, err)
		unstarted, err := newReceiver(r.settings, config, r)
		require.NoError(r.t, err)

		var position store.Cell[object]
		var polls store.Table[object]
		owner := storetest.Owner(r.host)
		owner.Kind, owner.ID = component.KindReceiver, r.settings.ID
		old, err := store.Open(r.t.Context(), r.host, owner, store.Layout{Version: 1, Parts: map[string]store.Part{"cursor": &position, "polls": &polls}})
		require.NoError(r.t, err)
		require.NoError(r.t, old.Record(r.t.Context(), func() {
			position.Set(object{
				"source": unstarted.poller.source, "origin": ago(9 * time.Hour), "newest": ago(5 * time.Hour),
				"at": ago(0), "polled_at": ago(-time.Hour),
			})
			polls.Put("old", &object{"runId": "old", "at": ago(5 * time.Hour), "rowsNew": 7})
		}))
		require.NoError(r.t, old.Close(r.t.Context()))

		missed := series("missed-", 2, ago(4*time.Hour), time.Hour)
		r.gameAPI(missed...)
		r.start(endpoint)
		r.requireOnce(missed)
		assert.EqualValues(r.t, 7, r.receiver.Poller().Polls[0].RowsNew)
	})
}
