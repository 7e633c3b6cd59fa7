package history

import (
	"bytes"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func TestRowsOfTheFirstReleaseAreReadWhole(t *testing.T) {
	var released store.Table[map[string]any]
	released.Put("k", &map[string]any{
		"incidentKey": "k", "status": "resolved", "count": 3, "source": "log_poll", "stack": "at main", "note": "quiet",
		"chart": []any{[]any{noon, 3}}, "resolvedAt": noon,
	})
	var stored bytes.Buffer
	require.NoError(t, released.WriteSnapshot(&stored))

	h := New(time.Hour, map[string]store.Part{})
	require.NoError(t, h.Replay(stored.Bytes()))
	assert.Equal(t, []console.Incident{{
		Alert:  alert.Alert{IncidentKey: "k", Status: alert.Resolved, Count: 3, ResolvedAt: noon},
		Source: "log_poll", Stack: "at main", Note: "quiet", Faults: []string{"k"}, Chart: []console.Point{{At: noon, Count: 3}},
	}}, h.List(console.Query{Limit: 1}, console.List[console.Incident]{}).Items)
	assert.Equal(t, noon.Add(time.Hour), h.Next())
}

func TestTheNewestIncidentsAreKeptAndListedAfterTheOpenOnes(t *testing.T) {
	h := New(24*time.Hour, map[string]store.Part{})
	for i := range Limit + 1 {
		h.Add(&lifecycle.Incident{}, console.Incident{Alert: alert.Alert{IncidentKey: strconv.Itoa(i), ResolvedAt: noon.Add(time.Duration(i) * time.Second)}})
	}
	assert.Nil(t, h.Get("0"))

	open := console.List[console.Incident]{Items: make([]console.Incident, 1), Total: 1}
	list := h.List(console.Query{Limit: 2}, open)
	assert.Equal(t, Limit+1, list.Total)
	require.Len(t, list.Items, 2)
	assert.Equal(t, strconv.Itoa(Limit), list.Items[1].IncidentKey)
	assert.Len(t, h.List(console.Query{Limit: 1}, open).Items, 1)

	h.Expire(noon.Add(24*time.Hour + 10*time.Second))
	assert.Equal(t, Limit-10, h.Len())
}
