package store_test

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// The rows are long enough for several snapshots. After each kill the table is packed or not by chance.
func TestAPackedTableHoldsAndStoresWhatAnyOtherDoes(t *testing.T) {
	random, host, want := rand.New(rand.NewPCG(5, 6)), storetest.NewHost(), map[string]string{}
	for range 20 {
		var rows store.Table[string]
		if random.IntN(4) > 0 {
			rows.KeepPacked()
		}
		s := storetest.Open(t, host, store.Layout{Version: 1, Parts: map[string]store.Part{"rows": &rows}})
		for range 50 {
			require.NoError(t, s.Record(t.Context(), func() {
				for range 5 {
					key := strconv.Itoa(random.IntN(100))
					switch action := random.IntN(3); {
					case action == 0:
						rows.Delete(key)
						delete(want, key)
					case action == 1 && rows.Get(key) != nil:
						*rows.Get(key) += "!"
						rows.Put(key, rows.Get(key))
						want[key] += "!"
					default:
						want[key] = strings.Repeat(key, 2000)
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
