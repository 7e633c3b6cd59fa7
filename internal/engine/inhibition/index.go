package inhibition

import (
	"container/list"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
)

// index leads from an alert to its shelves, at a cost that does not grow with the open incidents.
type index struct {
	byWhile matcher.Index[source]
	byHold  matcher.Index[*target]
}

// A source is a rule, as its causes see it.
type source struct {
	while  matcher.Matcher
	target *target
}

// A target is the rules that have the same `hold` and `equal`. However many they are, an incident
// that they may hold is matched once.
type target struct {
	hold  matcher.Matcher
	equal []string
	wait  time.Duration // the longest
	// shelves is by the values of equal, and has none that is empty.
	shelves map[string]*shelf
}

// A place says where a shelf is, or would be.
type place struct {
	target *target
	values string
}

// A shelf has the incidents that meet under one target and its values. Each list is of nodes, oldest first.
type shelf struct {
	causes  [len(severities)]list.List // by rank
	waiting list.List
	size    int
}

var severities = [...]alert.Severity{alert.Info, alert.Warning, alert.Error, alert.Critical}

func rankOf(severity alert.Severity) int {
	return slices.Index(severities[:], alert.SeverityOf(severity.Number()))
}

func newIndex(rules []Rule) (x index) {
	targets := map[string]*target{}
	for _, rule := range rules {
		var equal []string
		for _, name := range rule.Equal {
			equal = append(equal, matcher.Name(name))
		}
		while, hold := rule.matchers()
		id := fmt.Sprintf("%q %q", hold, equal)
		t := targets[id]
		if t == nil {
			t = &target{hold: hold, equal: equal, shelves: map[string]*shelf{}}
			targets[id] = t
			x.byHold.Add(t.hold, t)
		}
		t.wait = max(t.wait, rule.Wait)
		x.byWhile.Add(while, source{while, t})
	}
	return x
}

// asCause returns the places where an incident that the alerts describe is a cause.
func (x *index) asCause(alerts []alert.Alert) (places []place) {
	for i := range alerts {
		a := &alerts[i]
		for s := range x.byWhile.Candidates(a) {
			if !s.while.Matches(a) {
				continue
			}
			values, complete := equalValues(a, s.target.equal)
			if p := (place{s.target, values}); complete && !slices.Contains(places, p) {
				places = append(places, p)
			}
		}
	}
	return places
}

// asHeld yields the places where an incident that the alerts describe may find a cause, or must wait for one.
func (x *index) asHeld(alerts []alert.Alert) iter.Seq[place] {
	return func(yield func(place) bool) {
		for i := range alerts {
			a := &alerts[i]
			if a.IsAboutJobwatch() {
				continue
			}
			for t := range x.byHold.Candidates(a) {
				if len(t.shelves) == 0 && t.wait == 0 || !t.hold.Matches(a) {
					continue
				}
				values, complete := equalValues(a, t.equal)
				if complete && !yield(place{t, values}) {
					return
				}
			}
		}
	}
}

// concerns reports whether any rule matches the alert, on either side.
func (x *index) concerns(a *alert.Alert) bool {
	for s := range x.byWhile.Candidates(a) {
		if s.while.Matches(a) {
			return true
		}
	}
	for t := range x.byHold.Candidates(a) {
		if t.hold.Matches(a) && !a.IsAboutJobwatch() {
			return true
		}
	}
	return false
}

// shelf returns nil if nothing is there.
func (p place) shelf() *shelf { return p.target.shelves[p.values] }

// An entry is a node's position on a shelf.
type entry struct {
	place
	list    *list.List
	element *list.Element
}

// add puts a node last in one of the lists of the place's shelf.
func (p place) add(n *node, pick func(*shelf) *list.List) entry {
	s := p.shelf()
	if s == nil {
		s = &shelf{}
		p.target.shelves[p.values] = s
	}
	s.size++
	return entry{p, pick(s), pick(s).PushBack(n)}
}

func remove(entries []entry) {
	for _, e := range entries {
		e.list.Remove(e.element)
		s := e.shelf()
		s.size--
		if s.size == 0 {
			delete(e.target.shelves, e.values)
		}
	}
}

// nodesOf yields the nodes of a list. The one that it has yielded may be removed.
func nodesOf(l *list.List) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for e := l.Front(); e != nil; {
			next := e.Next()
			if !yield(e.Value.(*node)) {
				return
			}
			e = next
		}
	}
}
