// Package silence defines silences, which hold back the alerts that they match for a time.
package silence

import (
	"fmt"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Silence holds back the firing alerts that it matches, from Start until End.
type Silence struct {
	ID    string          `json:"id"`
	Match matcher.Matcher `json:"match"`
	// If it recurs, Start and End bound all of its windows, and either may be zero.
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Comment string    `json:"comment"`
	// Cancelled means that End was brought forward.
	Cancelled bool `json:"cancelled,omitempty"`
	// Configured means that only the configuration can end it.
	Configured bool `json:"configured,omitempty"`

	// Recurs is nil for a silence of one window.
	Recurs *Recurrence `json:"-"`
	// Redactor made the pseudonyms that stand for private values in Match.
	Redactor redact.Redactor `json:"-"`
}

// Hold returns the hold that the silence puts on an alert. Its detail names the silence.
func (s Silence) Hold() hold.Hold {
	return hold.Hold{Reason: hold.Silenced, Detail: fmt.Sprintf("silence %s (%s) covers it", s.ID, s.Match), Until: s.End}
}

// Covers reports whether the silence matches the alert, at whatever time and destination.
func (s Silence) Covers(a alert.Alert) bool { return s.covers(&a) }

func (s Silence) covers(a *alert.Alert) bool {
	for name, pattern := range s.Match {
		if name == matcher.Destination {
			continue
		}
		// An alert about jobwatch has no game, so game!=arena would hide that arena goes unwatched.
		value := a.Text(name)
		if !s.matches(name, value, a.Pseudonyms) || value == "" && len(pattern.Not) > 0 && a.IsAboutJobwatch() {
			return false
		}
	}
	return true
}

// coversDigest goes by the members. The digest's own fields are empty where they differ, and it has
// no job or labels, so a matcher such as team!=economy would hold for it whoever they are.
func (s Silence) coversDigest(digest *alert.Alert, members matcher.Profile) bool {
	for name, pattern := range s.Match {
		outright := (name == "type" || name == "incidentKey") && len(pattern.Not) == 0 && pattern.Matches(digest.Text(name))
		if name == matcher.Destination || outright {
			continue
		}
		values := members.Values(name)
		if len(values) == 0 || slices.ContainsFunc(values, func(value string) bool { return !s.matches(name, value, nil) }) {
			return false
		}
	}
	return true
}

// matches reports whether the pattern for a name holds for an alert with that value and those pseudonyms.
func (s Silence) matches(name, value string, pseudonyms map[string]string) bool {
	return s.Match[name].MatchesFunc(func(glob string) bool {
		return matcher.Glob(glob, value) || s.matchesPseudonym(glob, name, value, pseudonyms)
	})
}

// matchesPseudonym compares a pattern with the pseudonym of what the alert has masked, or of what it
// shows. An id that its context lets an alert show has no context in a pattern, hence the wary one.
func (s Silence) matchesPseudonym(glob, name, value string, pseudonyms map[string]string) bool {
	if !redact.HasPseudonym(glob) {
		return false
	}
	key := alert.AttributeOf(name)
	return matcher.Glob(glob, pseudonyms[key]) ||
		matcher.Glob(glob, s.Redactor.Pseudonym(key, value)) || matcher.Glob(glob, s.Redactor.Wary().Pseudonym(key, value))
}

// appliesAt reports whether it holds at the destination with these names, or with none at the source.
func (s Silence) appliesAt(destination []string) bool {
	pattern, named := s.Match[matcher.Destination]
	isIt := func(glob string) bool {
		return slices.ContainsFunc(destination, func(name string) bool { return matcher.Glob(glob, name) })
	}
	return !named || len(destination) > 0 && pattern.MatchesFunc(isIt)
}

// WindowAfter returns the silence with the start and end of its first window that ends after a time.
// It reports whether there is one.
func (s Silence) WindowAfter(at time.Time) (window Silence, found bool) {
	if s.Recurs != nil {
		start, end := s.Recurs.windowAfter(agenda.Latest(at, s.Start))
		if s.End.IsZero() || end.Before(s.End) {
			s.End = end
		}
		s.Start = agenda.Latest(start, s.Start)
	}
	return s, s.End.After(at) && s.Start.Before(s.End)
}
