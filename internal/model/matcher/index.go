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
// under the values, or their beginnings, that one of its patterns asks for, or else under a text that the value
// must contain. The zero value is empty. Once filled, it is safe for concurrent use.
type Index[T any] struct {
	items  []T
	byName map[string]*shelf
	// unfiled has the items that ask for no particular text, such as {not: x} or *.
	unfiled []int
}

// endOfValue makes a whole value the prefix of no longer one.
const endOfValue = "\x00"

// A shelf has the items that are filed under one name.
type shelf struct {
	byPrefix map[string][]int
	lengths  []int // of the keys of byPrefix
	// parts are searched for one by one, which still costs far less than trying their matchers.
	parts []part
}

// A part is a text that a value must contain, as -eu for *-eu.
type part struct {
	text string
	item int
}

// Add files an item under its matcher.
func (x *Index[T]) Add(m Matcher, item T) {
	n := len(x.items)
	x.items = append(x.items, item)
	if name, prefixes := x.leastCrowded(m); prefixes != nil {
		x.shelf(name).addPrefixes(prefixes, n)
	} else if name, parts := longestParts(m); parts != nil {
		x.shelf(name).addParts(parts, n)
	} else {
		x.unfiled = append(x.unfiled, n)
	}
}

func (x *Index[T]) shelf(name string) *shelf {
	if x.byName == nil {
		x.byName = map[string]*shelf{}
	}
	if x.byName[name] == nil {
		x.byName[name] = &shelf{byPrefix: map[string][]int{}}
	}
	return x.byName[name]
}

func (s *shelf) addPrefixes(prefixes []string, item int) {
	for _, prefix := range prefixes {
		s.byPrefix[prefix] = append(s.byPrefix[prefix], item)
		if !slices.Contains(s.lengths, len(prefix)) {
			s.lengths = append(s.lengths, len(prefix))
		}
	}
}

func (s *shelf) addParts(texts []string, item int) {
	for _, text := range texts {
		s.parts = append(s.parts, part{text, item})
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

// longestParts picks the pattern whose shortest part is the longest, since the fewest values contain that.
func longestParts(m Matcher) (best string, bestParts []string) {
	longest := 0
	for _, name := range m.Names() {
		parts := m[name].parts()
		if parts == nil {
			continue
		}
		if shortest := len(slices.MinFunc(parts, byLength)); shortest > longest {
			best, bestParts, longest = name, parts, shortest
		}
	}
	return best, bestParts
}

// parts returns texts of which one is in each value that the pattern holds for, or nil if there are none.
func (p Pattern) parts() (parts []string) {
	if slices.ContainsFunc(p.Is, redact.HasPseudonym) {
		return nil
	}
	for _, value := range p.Is {
		parts = append(parts, slices.MaxFunc(strings.Split(value, "*"), byLength))
	}
	return parts
}

func byLength(a, b string) int { return len(a) - len(b) }

// Candidates yields, in the order of their adding, each item whose matcher may match the alert. The caller tries them.
func (x *Index[T]) Candidates(a *alert.Alert) iter.Seq[T] {
	return func(yield func(T) bool) {
		found := slices.Clone(x.unfiled)
		for name, s := range x.byName {
			value := a.Text(name) + endOfValue
			for _, length := range s.lengths {
				if length <= len(value) {
					found = append(found, s.byPrefix[value[:length]]...)
				}
			}
			for _, p := range s.parts {
				if strings.Contains(value, p.text) {
					found = append(found, p.item)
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
