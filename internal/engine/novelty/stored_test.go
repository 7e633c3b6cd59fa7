package novelty

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/odd"
)

func TestAnyFaultIsReadBackAsItWasWritten(t *testing.T) {
	h, random := start(t), rand.New(rand.NewPCG(1, 2))
	for range 200 {
		before := odd.New[fault](random)
		h.update(func() {
			h.memory.changeBucket(bucketOf(before.Key), func(b *bucket) { *b = bucket{faults: []*fault{&before}, changed: true} })
		})
		h.crash()
		h.update(func() {
			b, err := h.memory.open(before.Key, h.now)
			require.NoError(t, err)
			require.Empty(t, cmp.Diff(&before, b.find(before.Key), cmpopts.EquateEmpty()))
		})
	}
}

func TestOccupancyIsReadBackFromItsChangesAndFromASnapshot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var written, fromChanges, fromSnapshot occupancy
	for range 20 {
		for range 100 {
			written.set(odd.Pick(random, 0, buckets-1, bucketID(random.Uint32())), random.IntN(3) > 0)
		}
		var changes bytes.Buffer
		require.NoError(t, written.WriteChanges(&changes))
		require.NoError(t, fromChanges.Replay(changes.Bytes()))
		assert.Equal(t, written, fromChanges)
	}
	var snapshot bytes.Buffer
	require.NoError(t, written.WriteSnapshot(&snapshot))
	require.NoError(t, fromSnapshot.Replay(snapshot.Bytes()))
	assert.Equal(t, written, fromSnapshot)
	assert.Error(t, fromSnapshot.Replay(snapshot.Bytes()[1:]))
}
