package store_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// weighedStorage notes the most that one batch has written or read.
type weighedStorage struct {
	*storetest.Host
	heaviest *int
}

type weighedClient struct {
	storage.Client
	heaviest *int
}

func (s weighedStorage) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{component.MustNewID("weighed"): s}
}

func (s weighedStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	client, err := s.Host.GetClient(ctx, kind, id, name)
	return weighedClient{client, s.heaviest}, err
}

func (c weighedClient) Batch(ctx context.Context, ops ...*storage.Operation) error {
	err, weight := c.Client.Batch(ctx, ops...), 0
	for _, op := range ops {
		weight += len(op.Value)
	}
	*c.heaviest = max(*c.heaviest, weight)
	return err
}

// The ids would age wrongly if any of their changes were replayed twice, or not at all.
func TestASnapshotIsWrittenInSlicesAndAKillBetweenAnyTwoLosesNothing(t *testing.T) {
	random, host, heaviest := rand.New(rand.NewPCG(3, 4)), storetest.NewHost(), 0
	start := func(host *storetest.Host) (*store.Store, *store.Table[row], *seen.Set) {
		rows, ids := new(store.Table[row]), seen.NewSet(40_000)
		s := storetest.Open(t, weighedStorage{host, &heaviest}, store.Layout{Version: 1, Parts: map[string]store.Part{"rows": rows, "ids": ids}})
		heaviest = 0
		return s, rows, ids
	}
	s, rows, ids := start(host)
	for i := range 1200 {
		change := func() error {
			for range 5 {
				rows.Put(fmt.Sprint(random.IntN(1000)), &row{Text: strings.Repeat("x", random.IntN(4000))})
			}
			rows.Delete(fmt.Sprint(random.IntN(1000)))
			for range 100 {
				ids.Add(seen.ID(random.Uint64()))
			}
			return nil
		}
		if random.IntN(20) == 0 {
			host.Fail(errDiskFull)
			require.Error(t, s.Update(t.Context(), change))
			host.Fail(nil)
		}
		require.NoError(t, s.Update(t.Context(), change))
		require.Less(t, heaviest, 256<<10, "of a state of 2 MB")

		if i%7 == 0 {
			crashed := host.Crash()
			restarted, storedRows, storedIDs := start(crashed)
			require.True(t, maps.EqualFunc(maps.Collect(rows.All()), maps.Collect(storedRows.All()), func(a, b *row) bool { return *a == *b }), i)
			require.Equal(t, []int{ids.Len(), ids.Room()}, []int{storedIDs.Len(), storedIDs.Room()}, i)
			if i%4 == 0 { // Otherwise the snapshot goes on.
				host, s, rows, ids = crashed, restarted, storedRows, storedIDs
			}
		}
	}
	size := 0
	for _, value := range host.Contents() {
		size += len(value)
	}
	assert.Less(t, size, 8<<20, "of 14 MB that were written, with no chunk left of an unfinished snapshot")
}

func TestStaleChunksAreDeletedAFewAtATimeAcrossRestarts(t *testing.T) {
	host := storetest.NewHost()
	var most, largestDrop, before int
	for range 40 {
		rows := new(store.Table[row])
		s := storetest.Open(t, host, store.Layout{Version: 1, Parts: map[string]store.Part{"rows": rows}})
		for range 100 {
			require.NoError(t, s.Update(t.Context(), func() error {
				rows.Put("only", &row{Text: strings.Repeat("x", 2000)})
				return nil
			}))
			keys := len(host.Contents())
			most, largestDrop, before = max(most, keys), max(largestDrop, before-keys), keys
		}
		host = host.Crash()
	}
	assert.Less(t, most, 500, "a snapshot is due after 460 of these 4,000 entries")
	assert.Less(t, largestDrop, 150)
}
