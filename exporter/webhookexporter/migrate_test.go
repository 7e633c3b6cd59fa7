package webhookexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func TestDigestsAndSilencedAlertsSurviveTheMigrationFromVersion1(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		h.stop()
		h.host = storetest.NewHost()
		var digests, episodes, rows store.Table[map[int]any]
		var sequence store.Cell[uint64]
		owner := storetest.Owner(h.host)
		owner.Kind, owner.ID = component.KindExporter, component.MustNewID("webhook")
		old, err := store.Open(t.Context(), h.host, owner, store.Layout{Version: 1, Parts: map[string]store.Part{
			"/digests": &digests, "/episodes": &episodes, "/rows": &rows, "/sequence": &sequence,
		}})
		require.NoError(t, err)
		now, expires := time.Now(), time.Now().Add(year)
		require.NoError(t, old.Record(t.Context(), func() {
			digests.Put("digest:0", &map[int]any{
				1: alert.Alert{Type: "digest", IncidentKey: "digest:0", Severity: alert.Error, Count: 2, Version: 1}, 2: 2,
				3: []map[int]any{{1: "a", 2: "a on arena-eu"}, {1: "b", 2: "b on arena-eu"}},
				5: true, 7: true, 8: now, 9: time.Minute, 10: time.Hour,
			})
			episodes.Put("digest:0", &map[int]any{1: expires, 2: true, 3: true})
			episodes.Put("a", &map[int]any{1: expires, 5: "digest:0"})
			episodes.Put("b", &map[int]any{1: expires, 5: "digest:0"})
			episodes.Put("held", &map[int]any{1: expires, 4: true})
			rows.Put("held:1", &map[int]any{1: 1, 2: 1, 3: "firing", 4: "error", 5: "held failed", 6: "silenced", 8: now, 9: now})
			sequence.Set(1)
		}))
		require.NoError(t, old.Close(t.Context()))

		h.start()
		time.Sleep(time.Minute)
		_, open := pages(t, h)
		assert.Equal(t, "2 more alerts in a backlog", open["digest:0"].Payload.Summary)
		assert.Equal(t, "a on arena-eu\nb on arena-eu", open["digest:0"].Payload.Details.LatestError)
		assert.Contains(t, open, "held", "its silence has ended")

		h.send(resolved(firing("a")), saying(version(firing("b"), 2), "ledger mismatch"))
		paged, open := pages(t, h)
		assert.Equal(t, 3, paged)
		assert.Contains(t, open, "b", "the digest never gave its cause")
		assert.NotContains(t, open, "digest:0")
	})
}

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
