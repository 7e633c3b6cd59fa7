package matcher

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Index finds the few of many matchers that can match an alert, without trying each. It files each
// under the values, or their beginnings, that one of its patterns asks for. The zero value is empty.
// Once filled, it is safe for concurrent use.
type Index[T any] struct {
	items  []T
	byName map[string]*shelf
	// unfiled has the items that ask for no particular beginning, such as {not: x} or *-eu.
	unfiled []int
}

// endOfValue makes a whole value the prefix of no longer one.
const endOfValue = "\x00"

// A shelf has the items that are filed under one name.
type shelf struct {
	byPrefix map[string][]int
	lengths  []int // of the keys of byPrefix
}

// Add files an item under its matcher.
func (x *Index[T]) Add(m Matcher, item T) {
	n := len(x.items)
	x.items = append(x.items, item)
	name, prefixes := x.leastCrowded(m)
	if prefixes == nil {
		x.unfiled = append(x.unfiled, n)
		return
	}
	if x.byName == nil {
		x.byName = map[string]*shelf{}
	}
	if x.byName[name] == nil {
		x.byName[name] = &shelf{byPrefix: map[string][]int{}}
	}
	s := x.byName[name]
	for _, prefix := range prefixes {
		s.byPrefix[prefix] = append(s.byPrefix[prefix], n)
		if !slices.Contains(s.lengths, len(prefix)) {
			s.lengths = append(s.lengths, len(prefix))
		}
	}
}

// leastCrowded picks the pattern that the fewest other items share, since that tells most alerts apart.
func (x *Index[T]) leastCrowded(m Matcher) (best string, bestPrefixes []string) {
	fewest := math.MaxInt
	for _, name := range m.Names() {
		prefixes, others := m[name].prefixes(), 0
		if s := x.byName[name]; s != nil {
			for _, prefix := range prefixes {
				others += len(s.byPrefix[prefix])
			}
		}
		if prefixes != nil && others < fewest {
			best, bestPrefixes, fewest = name, prefixes, others
		}
	}
	return best, bestPrefixes
}

// prefixes returns texts of which one begins each value that the pattern holds for, or nil if there are none.
func (p Pattern) prefixes() (prefixes []string) {
	for _, value := range p.Is {
		prefix, _, _ := strings.Cut(value+endOfValue, "*")
		// A pseudonym is compared with another than the alert's own text.
		if prefix == "" || redact.HasPseudonym(value) {
			return nil
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes
}

// Candidates yields, in the order of their adding, each item whose matcher may match the alert. The caller tries them.
func (x *Index[T]) Candidates(a *alert.Alert) iter.Seq[T] {
	return func(yield func(T) bool) {
		found := slices.Clone(x.unfiled)
		for name, s := range x.byName {
			value := Value(a, name) + endOfValue
			for _, length := range s.lengths {
				if length <= len(value) {
					found = append(found, s.byPrefix[value[:length]]...)
				}
			}
		}
		slices.Sort(found)
		for _, n := range slices.Compact(found) {
			if !yield(x.items[n]) {
				return
			}
		}
	}
}
