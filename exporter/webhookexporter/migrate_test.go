package webhookexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// Version 1 is written here by a clock that is a year fast, so the waits are right only if the
// outbox's last reading has become the runner's.
func TestWaitsSurviveTheMigrationFromVersion1(t *testing.T) {
	run(t, "rate_limit: [{requests: 2, per: 1m}]", func(t *testing.T, h *harness) {
		h.stop()
		h.host = storetest.NewHost()
		seen := time.Now().Add(year)
		var clock, gate store.Cell[map[int]time.Time]
		var quota store.Cell[[]time.Time]
		owner := storetest.Owner(h.host)
		owner.Kind, owner.ID = component.KindExporter, component.MustNewID("webhook")
		old, err := store.Open(t.Context(), h.host, owner, store.Layout{
			Version: 1, Parts: map[string]store.Part{"/clock": &clock, "/gate": &gate, "/quota": &quota},
		})
		require.NoError(t, err)
		for range 2 {
			require.NoError(t, old.Record(t.Context(), func() {
				clock.Set(map[int]time.Time{1: seen})
				gate.Set(map[int]time.Time{1: seen.Add(30 * time.Second)})
				quota.Set([]time.Time{seen})
			}))
		}
		require.NoError(t, old.Close(t.Context()))

		h.start()
		assert.Equal(t, 30*time.Second, time.Until(h.outbox().Destination().PausedUntil))
		h.send(firing("a"))
		time.Sleep(time.Minute - 1)
		assert.Empty(t, h.hook.requests(), "both answers still count against the quota")
		time.Sleep(time.Nanosecond)
		assert.Len(t, h.hook.requests(), 1)
	})
}
