package retention

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

type row struct{ Ended time.Time }

func newTable(age time.Duration, limit int) *Table[row] {
	return NewTable(Policy[row]{Since: func(r *row) time.Time { return r.Ended }, Age: age, Limit: limit})
}

func endedAt(minute int) *row { return &row{Ended: noon.Add(time.Duration(minute) * time.Minute)} }

func expire(table *Table[row], now time.Time) (keys []string) {
	table.Expire(now, func(key string, _ *row) { keys = append(keys, key) })
	return keys
}

func TestRowsExpireByLimitAndAgeAfterAReload(t *testing.T) {
	host := storetest.NewHost()
	load := func() (*store.Store, *Table[row]) {
		table := newTable(time.Hour, 2)
		assert.Zero(t, table.Next(), "asking before the load does no harm")
		return storetest.Open(t, host, store.Layout{Parts: map[string]store.Part{"rows": table}}), table
	}
	state, table := load()
	require.NoError(t, state.Record(t.Context(), func() {
		table.Put("open", &row{})
		table.Put("a", endedAt(3))
		table.Put("b", endedAt(2))
		table.Put("c", endedAt(1))
	}))

	state, table = load()
	now := noon.Add(5 * time.Minute)
	assert.True(t, table.Next().Before(now))
	require.NoError(t, state.Record(t.Context(), func() { assert.Equal(t, []string{"c"}, expire(table, now)) }))

	_, table = load()
	due := noon.Add(62 * time.Minute)
	assert.Equal(t, due, table.Next())
	assert.Empty(t, expire(table, due.Add(-1)))
	assert.Equal(t, []string{"b"}, expire(table, due))
	assert.Equal(t, []string{"a"}, expire(table, due.AddDate(1, 0, 0)))
	assert.Zero(t, table.Next())
	assert.Equal(t, []*row{{}}, table.OldestFirst())
}

func TestARowsExpiryFollowsItsChanges(t *testing.T) {
	table := newTable(time.Hour, 0)
	for _, key := range []string{"reopened", "deleted", "nil", "renewed"} {
		table.Put(key, endedAt(0))
	}
	table.Put("reopened", &row{})
	table.Delete("deleted")
	table.Put("nil", nil)
	table.Put("renewed", endedAt(30))
	assert.Equal(t, noon.Add(90*time.Minute), table.Next())

	table.MapTimes(func(at time.Time) time.Time {
		if at.IsZero() {
			return at
		}
		return noon
	})
	assert.Equal(t, []string{"renewed"}, expire(table, noon.Add(time.Hour)))
}

func TestWhatOneBatchLeavesOverTheLimitIsDueAtOnce(t *testing.T) {
	table := newTable(0, 1)
	for i := range maxRemovals + 2 {
		table.Put(strconv.Itoa(i), endedAt(1+i))
	}
	assert.Len(t, expire(table, noon), maxRemovals)
	assert.True(t, table.Next().Before(noon))
	assert.Len(t, expire(table, noon), 1)
	assert.Equal(t, endedAt(maxRemovals+2).Ended, table.Next())
}
