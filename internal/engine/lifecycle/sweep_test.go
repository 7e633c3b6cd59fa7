package lifecycle

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

func TestASweepReachesAllThoughItIsAskedForAgainAndTheTableGrows(t *testing.T) {
	const count = 10 * Slice
	var open store.Table[int]
	var sweep Sweep
	sweep.AddAll()
	assert.Empty(t, sweep.Take(&open))
	assert.Zero(t, sweep.Next())

	for n := range count {
		open.Put(strconv.Itoa(n), &n)
	}
	reached := map[int]bool{}
	for turn := 1; turn <= 2*count/Slice; turn++ {
		sweep.AddAll()
		slice := sweep.Take(&open)
		assert.LessOrEqual(t, len(slice), Slice)
		for _, key := range slice {
			reached[*open.Get(key)] = true
		}
		for n := range Slice / 2 {
			open.Put(strconv.Itoa(turn*count+n), new(0))
		}
	}
	assert.Len(t, reached, count)

	sweep.Add("urgent")
	assert.Equal(t, []string{"urgent"}, sweep.Take(&open))
}
