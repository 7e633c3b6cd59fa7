// Package silence defines silences, which hold back the alerts that they match for a time.
package silence

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Silence holds back the firing alerts that it matches, from Start until End.
type Silence struct {
	ID string `json:"id"`
	// Match maps an alert's fields or labels to values, in which * stands for any text.
	Match   map[string]string `json:"match"`
	Start   time.Time         `json:"start"`
	End     time.Time         `json:"end"`
	Comment string            `json:"comment"`
	// Cancelled means that End was brought forward.
	Cancelled bool `json:"cancelled,omitempty"`

	// Redactor made the pseudonyms that stand for private values in Match.
	Redactor redact.Redactor `json:"-"`
}

// Matchers returns Match as name=value pairs, in order.
func (s Silence) Matchers() string {
	pairs := make([]string, 0, len(s.Match))
	for name, pattern := range s.Match {
		pairs = append(pairs, name+"="+pattern)
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

// List is several silences.
type List []Silence

// Cover reports whether any of the silences matches the alert.
func (s List) Cover(a alert.Alert) bool {
	return slices.ContainsFunc(s, func(silence Silence) bool { return silence.Covers(a) })
}

// Covers reports whether the silence matches the alert, at whatever time.
func (s Silence) Covers(a alert.Alert) bool {
	for name, pattern := range s.Match {
		if !matches(pattern, a.Text(name)) && !s.matchesPseudonym(pattern, name, a) {
			return false
		}
	}
	return true
}

// matchesPseudonym compares a pattern with the pseudonym of what the alert has masked, or of what it
// shows. An id that its context lets an alert show has no context in a pattern, hence the wary one.
func (s Silence) matchesPseudonym(pattern, name string, a alert.Alert) bool {
	if !redact.HasPseudonym(pattern) {
		return false
	}
	key, text := alert.AttributeOf(name), a.Text(name)
	return matches(pattern, a.Pseudonyms[key]) ||
		matches(pattern, s.Redactor.Pseudonym(key, text)) || matches(pattern, s.Redactor.Wary().Pseudonym(key, text))
}

// These escape all of path.Match's syntax but the star, and hide slashes so that the star matches them.
var (
	literalPattern = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`, "/", "\x00")
	literalValue   = strings.NewReplacer("/", "\x00")
)

func matches(pattern, value string) bool {
	if value == "" {
		// A star needs a value. Otherwise job=* would also hide the alerts that have no job, such as
		// jobwatch's own downtime, and a misspelt name with a star would hide every alert.
		return pattern == ""
	}
	matched, _ := path.Match(literalPattern.Replace(pattern), literalValue.Replace(value)) // The pattern is well formed.
	return matched
}

// ParseMatchers reads name=value pairs.
func ParseMatchers(matchers []string) (map[string]string, error) {
	match := map[string]string{}
	for _, matcher := range matchers {
		name, value, found := strings.Cut(matcher, "=")
		// Alertmanager's != and =~ would otherwise pass for part of a name or a value.
		if !found || strings.HasSuffix(name, "!") || strings.HasPrefix(value, "~") {
			return nil, fmt.Errorf("%q is not NAME=VALUE, in which only * is special", matcher)
		}
		if _, twice := match[name]; twice {
			return nil, fmt.Errorf("%s is given twice, and an alert has only one; add a silence for each value", name)
		}
		match[name] = value
	}
	return match, nil
}
