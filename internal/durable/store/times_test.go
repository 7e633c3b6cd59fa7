package store_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

type embedded struct{ Inner time.Time }

// nested has a time in every place where one can be stored.
type nested struct {
	embedded

	Plain   time.Time
	Pointer *time.Time
	Nil     *time.Time
	Array   [1]time.Time
	Slice   []row
	Map     map[string][]*row
	Bytes   []byte
	Fixed   time.Time `clock:"fixed"`
}

func nestedAt(at time.Time) nested {
	return nested{
		embedded: embedded{at}, Plain: at, Pointer: &at, Array: [1]time.Time{at}, Slice: []row{{At: at}},
		Map: map[string][]*row{"a": {{At: at}}}, Bytes: []byte("kept"), Fixed: noon,
	}
}

func anHourBack(t time.Time) time.Time { return t.Add(-time.Hour) }

func TestMapTimesMovesAndStoresEveryTimeButLeavesWhatIsShared(t *testing.T) {
	host := storetest.NewHost()
	load := func() (*store.Store, *store.Table[nested], *store.Cell[nested]) {
		table, cell := new(store.Table[nested]), new(store.Cell[nested])
		return storetest.Open(t, host, store.Layout{Parts: map[string]store.Part{"table": table, "cell": cell}}), table, cell
	}
	state, table, cell := load()
	shared := nestedAt(noon)
	require.NoError(t, state.Record(t.Context(), func() {
		table.Put("a", new(shared))
		cell.Set(shared)
	}))
	require.NoError(t, state.Record(t.Context(), func() {
		table.MapTimes(anHourBack)
		cell.MapTimes(anHourBack)
	}))
	assert.Equal(t, nestedAt(noon), shared)

	_, table, cell = load()
	assert.Equal(t, nestedAt(anHourBack(noon)), *table.Get("a"))
	assert.Equal(t, nestedAt(anHourBack(noon)), cell.Get())
}

func TestMapTimesWritesOnlyWhatMoved(t *testing.T) {
	var table store.Table[nested]
	table.Put("a", new(nestedAt(noon)))
	require.NoError(t, table.WriteChanges(new(bytes.Buffer)))

	table.MapTimes(func(t time.Time) time.Time { return t })
	var changes bytes.Buffer
	require.NoError(t, table.WriteChanges(&changes))
	assert.Zero(t, changes.Len())
}
