package silence

import (
	"iter"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// List is a view of silences: those in force in a span of time, at the source or at one destination.
// Making a view costs nothing, and finding an alert's silences little, however many there are. Each
// silence comes as one window. The zero value is empty.
type List struct {
	sets        []*set
	from, to    time.Time
	destination []string
	// byNovelty has the destinations whose routes ask about an alert's novelty.
	byNovelty []string
	// pauses count as silences at the destinations that are escalating.
	pauses     Pauses
	escalating []string
}

// Pauses knows which jobs are paused now.
type Pauses interface {
	// Hold returns that of the job's pause, or the zero value.
	Hold(game, job string) hold.Hold
	// Has reports whether the pause that a hold's detail names is in force.
	Has(detail string) bool
}

// A set is never changed once it is made.
type set struct {
	all      []Silence
	index    matcher.Index[*Silence]
	byDetail map[string]*Silence
	// lastEnd is when the last of them ends, unless one is endless.
	lastEnd time.Time
	endless bool
}

// NewList indexes silences. Until [List.Between] narrows it, they are all in force.
func NewList(silences ...Silence) List {
	made := &set{all: silences, byDetail: map[string]*Silence{}}
	for i := range silences {
		s := &silences[i]
		made.index.Add(s.Match.Without(matcher.Destination), s)
		made.byDetail[s.Hold().Detail] = s
		made.lastEnd, made.endless = agenda.Latest(made.lastEnd, s.End), made.endless || s.End.IsZero()
	}
	return List{sets: []*set{made}}
}

// Join returns the view with the silences of another as well.
func (l List) Join(other List) List {
	if len(l.sets) == 0 {
		return other
	}
	l.sets, l.byNovelty = slices.Concat(l.sets, other.sets), slices.Concat(l.byNovelty, other.byNovelty)
	return l
}

// Between returns those in force at any time from one to another.
func (l List) Between(from, to time.Time) List {
	l.from, l.to = from, to
	return l
}

// At adds those that name a destination. A fallback also goes by the name of the one that it stands in for.
func (l List) At(names ...string) List {
	l.destination = names
	return l
}

// WithNoveltyRoutes names the destinations for [List.CoverWhereNoveltyMatters].
func (l List) WithNoveltyRoutes(destinations []string) List {
	l.byNovelty = destinations
	return l
}

// WithPauses has [List.Hold] and [List.Has] take a pause for a silence at the destinations that
// escalate. An alert waits there long after its source, which holds the rest, has let it go.
func (l List) WithPauses(pauses Pauses, escalating []string) List {
	l.pauses, l.escalating = pauses, escalating
	return l
}

func (l List) heedsPauses() bool {
	return slices.ContainsFunc(l.destination, func(name string) bool { return slices.Contains(l.escalating, name) })
}

// CoverWhereNoveltyMatters reports whether a silence keeps the alert from a destination that may
// not take it once its fault is known.
func (l List) CoverWhereNoveltyMatters(a alert.Alert) bool {
	return l.Cover(a) || slices.ContainsFunc(l.byNovelty, func(name string) bool { return l.At(name).Cover(a) })
}

func (l List) window(s *Silence) (window Silence, inForce bool) {
	if !s.appliesAt(l.destination) {
		return window, false
	}
	if l.to.IsZero() {
		return *s, true
	}
	window, found := s.WindowAfter(l.from)
	return window, found && !window.Start.After(l.to)
}

// All yields each silence, always in the same order.
func (l List) All() iter.Seq[Silence] {
	return func(yield func(Silence) bool) {
		for _, set := range l.sets {
			for i := range set.all {
				if window, inForce := l.window(&set.all[i]); inForce && !yield(window) {
					return
				}
			}
		}
	}
}

// Covering yields the silences that match the alert.
func (l List) Covering(a alert.Alert) iter.Seq[Silence] {
	return func(yield func(Silence) bool) {
		for _, set := range l.sets {
			for s := range set.index.Candidates(&a) {
				if !s.covers(&a) {
					continue
				}
				if window, inForce := l.window(s); inForce && !yield(window) {
					return
				}
			}
		}
	}
}

// Longest returns, of the silences that match any of the alerts, the one that ends last.
func (l List) Longest(alerts ...alert.Alert) (longest Silence, found bool) {
	for _, a := range alerts {
		for s := range l.Covering(a) {
			if !found || s.End.After(longest.End) {
				longest, found = s, true
			}
		}
	}
	return longest, found
}

// Cover reports whether any of the silences matches the alert.
func (l List) Cover(a alert.Alert) bool {
	_, found := l.Longest(a)
	return found
}

// Hold returns that of a pause or of [List.Longest], or the zero value.
func (l List) Hold(alerts ...alert.Alert) hold.Hold {
	if l.heedsPauses() {
		for _, a := range alerts {
			if h := l.pauses.Hold(a.Game, a.Job); h.Holds() {
				return h
			}
		}
	}
	s, found := l.Longest(alerts...)
	if !found {
		return hold.Hold{}
	}
	return s.Hold()
}

// HoldDigest is [List.Hold] for a digest. A silence must cover all its members, or name the digest by type or key.
func (l List) HoldDigest(digest alert.Alert, members matcher.Profile) (longest hold.Hold) {
	for s := range l.All() {
		if s.coversDigest(&digest, members) && (!longest.Holds() || s.End.After(longest.Until)) {
			longest = s.Hold()
		}
	}
	return longest
}

// Has reports whether the silence or pause that a hold's detail names is in force.
func (l List) Has(detail string) bool {
	if l.heedsPauses() && l.pauses.Has(detail) {
		return true
	}
	return slices.ContainsFunc(l.sets, func(set *set) bool {
		s := set.byDetail[detail]
		if s == nil {
			return false
		}
		_, inForce := l.window(s)
		return inForce
	})
}

// MayCover reports whether any silence has yet to end. If not, no alert need be built to ask.
func (l List) MayCover() bool {
	return slices.ContainsFunc(l.sets, func(set *set) bool { return set.endless || set.lastEnd.After(l.from) })
}
