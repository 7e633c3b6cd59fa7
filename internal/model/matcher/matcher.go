// Package matcher selects alerts by their fields and labels, for routes, silences and inhibition alike.
package matcher

import (
	"maps"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Matcher has a pattern for each of some fields or labels. All must hold, so an empty one matches every alert.
type Matcher map[string]Pattern

// A Pattern holds for a value that is one of Is, if there are any, and none of Not. In both, * stands
// for any text, and "" for an absent value.
type Pattern struct {
	Is  []string `mapstructure:"is,omitempty" json:"is,omitempty"`
	Not []string `mapstructure:"not,omitempty" json:"not,omitempty"`
}

// Of returns the matcher that asks for one value of each name.
func Of(values map[string]string) Matcher {
	m := make(Matcher, len(values))
	for name, value := range values {
		m[name] = Pattern{Is: []string{value}}
	}
	return m
}

// Matches reports whether every pattern holds for the alert.
func (m Matcher) Matches(a *alert.Alert) bool {
	for name, pattern := range m {
		if !pattern.Matches(a.Text(name)) {
			return false
		}
	}
	return true
}

// Mismatch returns the first name, in order, whose pattern does not hold, or "".
func (m Matcher) Mismatch(a *alert.Alert) string {
	for _, name := range m.Names() {
		if !m[name].Matches(a.Text(name)) {
			return name
		}
	}
	return ""
}

// Names returns the fields and labels that it asks about, in order.
func (m Matcher) Names() []string { return slices.Sorted(maps.Keys(m)) }

// Labels returns those of [Matcher.Names] that are not fields. Each may begin with "labels.".
func (m Matcher) Labels() []string { return slices.DeleteFunc(m.Names(), IsField) }

// Without returns the matcher without one name.
func (m Matcher) Without(name string) Matcher {
	rest := maps.Clone(m)
	delete(rest, name)
	return rest
}

// Matches reports whether the pattern holds for a value.
func (p Pattern) Matches(value string) bool {
	return p.MatchesFunc(func(glob string) bool { return Glob(glob, value) })
}

// MatchesFunc is [Pattern.Matches] for a value that the caller compares with each of the pattern's own.
func (p Pattern) MatchesFunc(equals func(glob string) bool) bool {
	return (len(p.Is) == 0 || slices.ContainsFunc(p.Is, equals)) && !slices.ContainsFunc(p.Not, equals)
}

// Only returns the one value that it asks for, or "" if it has none or several.
func (p Pattern) Only() string {
	if len(p.Is) != 1 {
		return ""
	}
	return p.Is[0]
}

// Map returns the pattern with each of its values changed.
func (p Pattern) Map(change func(string) string) (changed Pattern) {
	for _, value := range p.Is {
		changed.Is = append(changed.Is, change(value))
	}
	for _, value := range p.Not {
		changed.Not = append(changed.Not, change(value))
	}
	return changed
}

// Glob reports whether value is glob, with any text for each star.
func Glob(glob, value string) bool {
	head, rest, starred := strings.Cut(glob, "*")
	// A star needs a value. Otherwise job=* would also hide the alerts that have no job, such as
	// jobwatch's own downtime, and a misspelt name with a star would hide every alert.
	if !starred || value == "" {
		return glob == value
	}
	value, found := strings.CutPrefix(value, head)
	for found {
		head, rest, starred = strings.Cut(rest, "*")
		if !starred {
			return strings.HasSuffix(value, head)
		}
		_, value, found = strings.Cut(value, head)
	}
	return false
}
