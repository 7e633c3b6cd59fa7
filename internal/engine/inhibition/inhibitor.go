// Package inhibition knows which open incidents explain which others. The lifecycle says which are fit
// to be causes, and asks here before it tells one. Nothing is stored: a restart finds it all again.
package inhibition

import (
	"container/list"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// Inhibitor applies a list of rules. It knows incidents by their keys.
type Inhibitor struct {
	index index
	nodes map[string]*node
	// wake is called for each incident whose cause has changed, and which therefore needs a review.
	wake func(key string)
}

// A node is an incident that may be a cause, is held, or waits.
type node struct {
	key  string
	rank int // of its severity, as a cause or while it waits
	job  string

	// mayExplain means that it matched a rule's `while` when it was last offered.
	mayExplain bool
	// summary, causeOn and held are those of a cause.
	summary string
	causeOn []entry
	held    list.List

	// A node has a cause, and its element in that one's list, or waits, or neither.
	cause   *node
	element *list.Element
	waitsOn []entry
}

// New returns an inhibitor for valid rules, or nil if there are none.
func New(rules []Rule, wake func(key string)) *Inhibitor {
	if len(rules) == 0 {
		return nil
	}
	return &Inhibitor{index: newIndex(rules), nodes: map[string]*node{}, wake: wake}
}

// Concerns reports whether an alert's incident could be a cause, or be held.
func (in *Inhibitor) Concerns(a *alert.Alert) bool { return in != nil && in.index.concerns(a) }

// A Finding is what the rules say of an incident that is about to be told.
type Finding struct {
	// Cause is the key of an incident that explains it, if there is one, and Summary that one's.
	Cause, Summary string
	// Wait is, without a cause, how long the rules give one to arrive.
	Wait time.Duration
}

// Find looks for a cause that is at least as severe: the one that holds the incident already, if that
// still can. It passes over the incident itself and all that it holds, so that holds never form a circle.
// Under a rule that makes it a cause too, it passes over its job's other incidents: a database's harmless
// error must not hide that the database has failed.
func (in *Inhibitor) Find(key string, alerts []alert.Alert, severity alert.Severity) (finding Finding) {
	self, rank := in.nodes[key], rankOf(severity)
	var cause *node
	for p := range in.index.asHeld(alerts) {
		isCauseToo := func() bool {
			// The alerts may be of one side of an incident whose other side is the cause.
			return self != nil && hasPlace(self.causeOn, p) || slices.Contains(in.index.asCause(alerts), p)
		}
		isFit := func(n *node) bool {
			return n.rank >= rank && !n.descendsFrom(self) && (n.job == "" || n.job != jobOf(alerts) || !isCauseToo())
		}
		// Otherwise a cause would wait as long as what it explains, and come too late for it.
		if p.target.wait > finding.Wait && !isCauseToo() {
			finding.Wait = p.target.wait
		}
		if self != nil && self.cause != nil && hasPlace(self.cause.causeOn, p) && isFit(self.cause) {
			cause = self.cause
			break
		}
		if cause == nil {
			cause = p.shelf().firstCause(rank, isFit)
		}
	}
	if cause == nil {
		return finding
	}
	return Finding{Cause: cause.key, Summary: cause.summary}
}

func jobOf(alerts []alert.Alert) string {
	if a := alerts[0]; a.Job != "" {
		return job.Key(a.Job, a.Game)
	}
	return ""
}

func (s *shelf) firstCause(leastRank int, isFit func(*node) bool) *node {
	for rank := len(severities) - 1; s != nil && rank >= leastRank; rank-- {
		for cause := range nodesOf(&s.causes[rank]) {
			if isFit(cause) {
				return cause
			}
		}
	}
	return nil
}

func hasPlace(entries []entry, p place) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return e.place == p })
}

// descendsFrom reports whether the node is the other, or is held by it through any number of causes.
func (n *node) descendsFrom(other *node) bool {
	for ; n != nil; n = n.cause {
		if n == other {
			return true
		}
	}
	return false
}

// Hold notes that an incident is held by the cause that [Inhibitor.Find] has returned.
func (in *Inhibitor) Hold(key, cause string) { in.nodes[cause].hold(in.node(key)) }

func (n *node) hold(held *node) {
	if held.cause != n {
		held.release()
		held.cause, held.element = n, n.held.PushBack(held)
	}
}

// Await notes that an incident waits for a cause, so that the first alert of one can count it.
func (in *Inhibitor) Await(key string, alerts []alert.Alert, severity alert.Severity) {
	n := in.node(key)
	n.release()
	n.rank = rankOf(severity)
	for p := range in.index.asHeld(alerts) {
		if !hasPlace(n.waitsOn, p) {
			n.waitsOn = append(n.waitsOn, p.add(n, func(s *shelf) *list.List { return &s.waiting }))
		}
	}
}

// Release notes that an incident neither is held nor waits.
func (in *Inhibitor) Release(key string) {
	if n := in.nodes[key]; n != nil {
		n.release()
		in.dropIfIdle(n)
	}
}

func (n *node) release() {
	if n.cause != nil {
		n.cause.held.Remove(n.element)
	}
	remove(n.waitsOn)
	n.cause, n.element, n.waitsOn = nil, nil, nil
}

// Offer makes an incident that is being told, or has been, a cause under the rules that it matches.
func (in *Inhibitor) Offer(key string, alerts []alert.Alert, severity alert.Severity) {
	places := in.index.asCause(alerts)
	if len(places) == 0 {
		in.disqualify(key)
		return
	}
	n, rank := in.node(key), rankOf(severity)
	n.mayExplain = true
	if n.rank == rank && slices.EqualFunc(n.causeOn, places, func(e entry, p place) bool { return e.place == p }) {
		return
	}
	remove(n.causeOn)
	n.causeOn, n.rank, n.job, n.summary = nil, rank, jobOf(alerts), alerts[0].Summary
	for _, p := range places {
		n.causeOn = append(n.causeOn, p.add(n, func(s *shelf) *list.List { return &s.causes[rank] }))
		for waiting := range nodesOf(&p.shelf().waiting) {
			if waiting.rank <= rank && waiting != n {
				n.hold(waiting)
			}
		}
	}
	for held := range nodesOf(&n.held) {
		in.wake(held.key)
	}
}

// MayExplain reports whether an incident matched a rule when it was last offered, even if it has been
// withdrawn since. It is safe on nil.
func (in *Inhibitor) MayExplain(key string) bool {
	return in != nil && in.nodes[key] != nil && in.nodes[key].mayExplain
}

// disqualify is [Inhibitor.Withdraw] for good.
func (in *Inhibitor) disqualify(key string) {
	if n := in.nodes[key]; n != nil {
		n.mayExplain = false
		in.Withdraw(key)
	}
}

// IsCause reports whether an incident has been offered, and not withdrawn.
func (in *Inhibitor) IsCause(key string) bool {
	n := in.nodes[key]
	return n != nil && len(n.causeOn) > 0
}

// Withdraw ends an incident's time as a cause, and wakes those that it held.
func (in *Inhibitor) Withdraw(key string) {
	n := in.nodes[key]
	if n == nil {
		return
	}
	remove(n.causeOn)
	n.causeOn = nil
	for held := range nodesOf(&n.held) {
		held.release()
		in.dropIfIdle(held)
		in.wake(held.key)
	}
	in.dropIfIdle(n)
}

// Forget is for an incident that has ended. It is safe on nil.
func (in *Inhibitor) Forget(key string) {
	if in != nil {
		in.disqualify(key)
		in.Release(key)
	}
}

// Count returns how many incidents one holds. It is safe on nil.
func (in *Inhibitor) Count(key string) int64 {
	if in == nil || in.nodes[key] == nil {
		return 0
	}
	return int64(in.nodes[key].held.Len())
}

func (in *Inhibitor) node(key string) *node {
	if in.nodes[key] == nil {
		in.nodes[key] = &node{key: key}
	}
	return in.nodes[key]
}

func (in *Inhibitor) dropIfIdle(n *node) {
	if !n.mayExplain && n.cause == nil && len(n.waitsOn) == 0 {
		delete(in.nodes, n.key)
	}
}
