package store_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// anyText is mostly short, and now and then longer than a block of the arena. Part of it does not compress.
func anyText(random *rand.Rand) string {
	var text strings.Builder
	for range []int{0, 1, 10, 10, 100, 100, 100, 2500}[random.IntN(8)] {
		fmt.Fprintf(&text, "match %x is not settled; ", random.Uint32())
	}
	return text.String()
}

// The rows are long enough for several snapshots. After each kill, chance decides how the table is packed.
func TestAPackedTableHoldsAndStoresWhatAnyOtherDoes(t *testing.T) {
	random, host, want := rand.New(rand.NewPCG(5, 6)), storetest.NewHost(), map[string]string{}
	for range 20 {
		var rows store.Table[string]
		[]func(){func() {}, rows.KeepPacked, rows.PackOnRequest}[random.IntN(3)]()
		s := storetest.Open(t, host, store.Layout{Version: 1, Parts: map[string]store.Part{"rows": &rows}})
		for range 30 {
			require.NoError(t, s.Record(t.Context(), func() {
				for range 10 {
					key := strconv.Itoa(random.IntN(100))
					switch action := random.IntN(8); {
					case action < 2:
						rows.Delete(key)
						delete(want, key)
					case action < 4 && rows.Get(key) != nil:
						*rows.Get(key) += "!"
						rows.Put(key, rows.Get(key))
						want[key] += "!"
					case action == 4:
						rows.Pack()
					case action == 5:
						_, has := want[key]
						require.Equal(t, has, rows.Get(key) != nil)
					default:
						want[key] = anyText(random)
						rows.Put(key, new(want[key]))
					}
				}
				require.Equal(t, len(want), rows.Len())
			}))
			require.True(t, maps.EqualFunc(want, maps.Collect(rows.All()), func(a string, b *string) bool { return a == *b }))
		}
		host = host.Crash()
	}
}

func TestARefLeadsToItsKeyWhileTheRowIsThere(t *testing.T) {
	var rows store.Table[int]
	rows.PackOnRequest()
	rows.Put("payout", new(1))
	for range 2 {
		key, found := rows.KeyOf(store.RefOf("payout"))
		assert.True(t, found)
		assert.Equal(t, "payout", key)
		rows.Pack()
	}
	rows.Delete("payout")
	_, found := rows.KeyOf(store.RefOf("payout"))
	assert.False(t, found)
}

func TestPackedRowsFollowAClockThatIsSetBackAndStayPacked(t *testing.T) {
	host, noon := storetest.NewHost(), time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)
	open := func() (*store.Table[time.Time], *store.Store) {
		rows := new(store.Table[time.Time])
		rows.PackOnRequest()
		return rows, storetest.Open(t, host, store.Layout{Version: 1, Parts: map[string]store.Part{"rows": rows}})
	}
	rows, s := open()
	require.NoError(t, s.Record(t.Context(), func() {
		rows.Put("packed", new(noon))
		rows.Pack()
		rows.Put("in use", new(noon))
	}))
	require.NoError(t, s.Record(t.Context(), func() { rows.MapTimes(func(at time.Time) time.Time { return at.Add(-time.Hour) }) }))
	assert.Len(t, rows.Unpacked(), 1)

	host = host.Crash()
	rows, _ = open()
	assert.Equal(t, noon.Add(-time.Hour), *rows.Get("packed"))
	assert.Equal(t, noon.Add(-time.Hour), *rows.Get("in use"))
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestPackedRowsTakeLessThanTheirTextHoweverOftenTheyChange(t *testing.T) {
	const count = 5000
	text := func(n int) string {
		return fmt.Sprintf("match %d has not been settled. ", n) + "The ledger of the European arena stayed locked for longer than the payout job waits, " +
			"so no winnings were booked, no receipts were sent, and the players who asked support were told to try again tomorrow. " +
			"See the runbook of the economy team, and ask whoever is on call for the database before running it by hand."
	}
	random, before := rand.New(rand.NewPCG(7, 8)), liveHeap()
	var rows store.Table[string]
	rows.PackOnRequest()
	for n := range 10 * count {
		rows.Put(strconv.Itoa(random.IntN(count)), new(text(n)))
		rows.Pack()
	}
	assert.Less(t, liveHeap()-before, count*len(text(0))*2/3)
	runtime.KeepAlive(&rows)
}
