package heartbeat

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func TestVersion1KeepsItsIncidentsAndDeadlines(t *testing.T) {
	host, slot := storetest.NewHost(), time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	var troubles store.Table[map[string]any]
	var tracks store.Table[map[int]any]
	old := storetest.Open(t, host, store.Layout{Version: 1, Parts: map[string]store.Part{"troubles": &troubles, "tracks": &tracks}})
	require.NoError(t, old.Record(t.Context(), func() {
		troubles.Put("failed", &map[string]any{"alert": map[string]any{"type": "job_failed"}, "chart": []any{[]any{slot, 1}}})
		tracks.Put("backup", &map[int]any{1: "backup", 3: slot})
	}))

	w := New(Settings{}, &clock.Clock{}, new(console.Link), nil, nil)
	storetest.Open(t, host.Crash(), w.Layout())
	require.NotNil(t, w.incidents.Get("failed"))
	assert.Equal(t, alert.TypeFailed, w.incidents.Get("failed").Alert.Type)
	assert.Len(t, w.incidents.Get("failed").Chart, 1)
	assert.Equal(t, &instance{Job: "backup", Slot: slot}, w.instances.Get("backup"))
}
