// Package distinct counts distinct things in bounded space, in a way that merges across nodes.
package distinct

import (
	"math"
	"slices"
)

// Exact is the count up to which a sketch is exact. Beyond it the standard error is 3.1%.
const Exact = 1024

// Sketch holds the smallest of the uniform hashes added to it, in order. How densely they lie tells
// how many there were.
type Sketch []uint32

// Add adds hashes, such as those of another sketch, and reports whether the sketch changed.
func (s *Sketch) Add(hashes ...uint32) (changed bool) {
	for _, hash := range hashes {
		if i, found := slices.BinarySearch(*s, hash); !found && i <= Exact {
			*s, changed = slices.Insert((*s)[:min(len(*s), Exact)], i, hash), true
		}
	}
	return changed
}

// Count returns the number of distinct hashes added.
func (s Sketch) Count() int64 {
	if len(s) <= Exact {
		return int64(len(s))
	}
	return max(Exact+1, int64(Exact*math.MaxUint32/uint64(s[Exact])))
}
