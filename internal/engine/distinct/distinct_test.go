package distinct

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMergedSketchesAreExactAndThenWithinTheStatedError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, Exact, 50_000} {
		const trials = 40
		var squares float64
		for range trials {
			var whole, a, b Sketch
			for i := range n {
				hash := random.Uint32()
				whole.Add(hash, hash)
				[]*Sketch{&a, &b}[i%2].Add(hash)
			}
			a.Add(b...)
			assert.Equal(t, whole, a)
			squares += math.Pow(float64(a.Count()-int64(n)), 2)
		}
		if n <= Exact {
			assert.Zero(t, squares)
		} else {
			assert.Less(t, math.Sqrt(squares/trials)/float64(n), 0.04)
		}
	}
}
