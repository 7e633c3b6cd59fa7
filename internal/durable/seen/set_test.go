package seen

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func nth(n int) ID { return IDOf(strconv.Itoa(n)) }

func TestAnIDIsForgottenAtTheSecondRotationUnlessRenewed(t *testing.T) {
	set := NewSet(100)
	assert.True(t, set.Add(nth(1)))
	assert.True(t, set.Add(nth(2)))
	set.Rotate()
	assert.False(t, set.Add(nth(1)))
	set.Rotate()
	assert.True(t, set.Has(nth(1)))
	assert.False(t, set.Has(nth(2)))
}

func TestHoldsTheNewestHalfOfItsLimitAndNeverMore(t *testing.T) {
	const limit = 1000
	set := NewSet(limit)
	for n := range 10 * limit {
		require.True(t, set.Add(nth(n)))
		require.LessOrEqual(t, set.Len(), limit)
		require.True(t, set.Has(nth(max(0, n-limit/2+1))))
	}
}

func TestReplayGivesASetThatBehavesTheSame(t *testing.T) {
	const limit, ids = 200, 400
	random := rand.New(rand.NewPCG(1, 2))
	steady, restarted := NewSet(limit), NewSet(limit)
	var journal [][]byte
	for range 2000 {
		for range random.IntN(20) {
			id := nth(random.IntN(ids))
			require.Equal(t, steady.Add(id), restarted.Add(id))
		}
		if random.IntN(10) == 0 {
			steady.Rotate()
			restarted.Rotate()
		}
		var entry bytes.Buffer
		if random.IntN(20) == 0 {
			journal = nil
			require.NoError(t, restarted.WriteSnapshot(&entry))
		} else {
			require.NoError(t, restarted.WriteChanges(&entry))
		}
		journal = append(journal, entry.Bytes())
		if random.IntN(5) == 0 {
			restarted = NewSet(limit)
			for _, data := range journal {
				require.NoError(t, restarted.Replay(data))
			}
		}
		require.Equal(t, steady.Len(), restarted.Len())
	}
}
