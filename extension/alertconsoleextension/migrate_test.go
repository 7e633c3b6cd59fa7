package alertconsoleextension

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/extension/alertconsoleextension/internal/metadata"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func TestVersion1KeepsItsSilencesAndActions(t *testing.T) {
	type object = map[string]any
	var silences, actions store.Table[object]
	var count store.Cell[int]
	var lastProbe store.Cell[time.Time]
	host := storetest.NewHost()
	owner := storetest.Owner(host)
	owner.Kind, owner.ID = component.KindExtension, component.NewID(metadata.Type)
	old, err := store.Open(t.Context(), host, owner, store.Layout{Version: 1, Parts: map[string]store.Part{
		"silences": &silences, "actions": &actions, "action_count": &count, "last_probe": &lastProbe,
	}})
	require.NoError(t, err)
	now := time.Now().UTC()
	want := silence.Silence{ID: "a", Match: matcher.Of(map[string]string{"job": "payout"}), Start: now.Add(-time.Hour), End: now, Comment: "upgrade", Cancelled: true}
	require.NoError(t, old.Record(t.Context(), func() {
		silences.Put("a", &object{"id": "a", "match": object{"job": "payout"}, "start": want.Start, "end": want.End, "comment": "upgrade", "cancelled": true})
		actions.Put("0", &object{"at": now, "by": "ops", "action": "cancel", "detail": "silence a"})
		count.Set(1)
		lastProbe.Set(now)
	}))
	require.NoError(t, old.Close(t.Context()))

	r := readyHarness(t, host, "{}")
	assert.Equal(t, []silence.Silence{want}, r.allSilences())
	assert.Equal(t, []string{"cancel silence a"}, r.recorded())
}

func TestVersion1LosesAPlayersIDAndItsSilenceStillMatches(t *testing.T) {
	const job = "refund-76561197960265729"
	type object = map[string]any
	var silences, actions store.Table[object]
	var count store.Cell[int]
	host := storetest.NewHost()
	owner := storetest.Owner(host)
	owner.Kind, owner.ID = component.KindExtension, component.NewID(metadata.Type)
	old, err := store.Open(t.Context(), host, owner, store.Layout{Version: 1, Parts: map[string]store.Part{
		"silences": &silences, "actions": &actions, "action_count": &count,
	}})
	require.NoError(t, err)
	now := time.Now().UTC()
	require.NoError(t, old.Record(t.Context(), func() {
		silences.Put("a", &object{"id": "a", "match": object{"job": job + "*"}, "start": now, "end": now.Add(time.Hour), "comment": "known"})
		actions.Put("0", &object{"at": now, "by": "ops", "action": "silence", "detail": "a (job=" + job + "*): known"})
		count.Set(1)
	}))
	require.NoError(t, old.Close(t.Context()))

	r := readyHarness(t, host, "{}")
	list := r.allSilences()
	assert.Regexp(t, `^job=refund-\[#[0-9a-f]{12}\]\*$`, list[0].Match.String())
	assert.True(t, list[0].Covers(alert.Alert{Job: job + "-eu"}))
	assert.False(t, list[0].Covers(alert.Alert{Job: "refund-76561197960265730-eu"}))
	assert.Equal(t, []string{"silence a (job=refund-[id]*): known"}, r.recorded())
}
