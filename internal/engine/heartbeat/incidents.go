package heartbeat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

const (
	// An alert about a job that runs on each node waits this long for the other nodes.
	gatherFailures  = 5 * time.Second
	gatherDeadlines = 100 * time.Millisecond
	namedNodes      = 5
)

// These are news of an incident that has been told.
const (
	anotherCause  = "its job has failed in another way"
	twiceTheNodes = "twice as many nodes have it"
	furtherRuns   = "further runs could not be watched"
	theirRoutes   = "it also takes the routes of the jobs that it names"
)

// An occurrence is one occurrence of an incident.
type occurrence struct {
	alert.Alert
	// subject and the alert's type identify the incident.
	subject string
	// node is where it occurred, and fleet on how many nodes it could have. Both may be empty.
	node  string
	fleet int
	// gather delays the telling, repeat is the time between reminders, and life, if set, is how
	// long after its last occurrence the incident resolves by itself.
	gather, repeat, life time.Duration
	// at is when it went wrong, if that was before LatestSeen. A silence at that time covers it.
	at time.Time
	// unwatched is set for a downtime.
	unwatched unwatched
}

// An incident is open from its first occurrence until it resolves.
type incident struct {
	State lifecycle.Incident `cbor:"state"`
	// Alert describes the latest occurrence. Its summary lacks the game, the nodes and Why.
	Alert  alert.Alert     `cbor:"alert"`
	Nodes  map[string]bool `cbor:"nodes"`
	Fleet  int             `cbor:"fleet,omitempty"`
	Chart  history.Chart   `cbor:"chart"`
	Causes causes          `cbor:"causes,omitzero"`
	// Why is what its latest failed run says went wrong, in one line.
	Why string `cbor:"why,omitempty"`
	// Unwatched is set for a downtime.
	Unwatched unwatched `cbor:"unwatched,omitzero"`

	// First and Last are when its first and latest occurrences went wrong.
	First time.Time `cbor:"first,omitzero"`
	Last  time.Time `cbor:"last,omitzero"`
	// GatherUntil is when the other nodes have had their time to fail too.
	GatherUntil time.Time     `cbor:"gatherUntil,omitzero"`
	ToldNodes   int           `cbor:"toldNodes,omitempty"`
	Remind      time.Duration `cbor:"remind,omitempty"`
	EndAt       time.Time     `cbor:"endAt,omitzero"`

	key string
}

func keyOf(alertType, subject string) string { return subject + alertType }

// jobOf returns the job that an incident is about, or nil.
func (w *Watch) jobOf(inc *incident) *job {
	return w.jobs.Get(strings.TrimSuffix(inc.key, inc.Alert.Type))
}

// listOnJob notes on the incident's job, if it is about one, whether it is open.
func (w *Watch) listOnJob(inc *incident, open bool) {
	switch j := w.jobOf(inc); {
	case j == nil:
	case open:
		j.incidents = append(j.incidents, inc.Alert.Type)
	default:
		j.incidents = slices.DeleteFunc(j.incidents, func(alertType string) bool { return alertType == inc.Alert.Type })
	}
}

func (w *Watch) raise(n occurrence, now time.Time) {
	key := keyOf(n.Type, n.subject)
	n.LatestSeen = cmp.Or(n.LatestSeen, now).UTC()
	n.at = cmp.Or(n.at, n.LatestSeen)
	inc := w.incidents.Get(key)
	if inc == nil {
		group := alert.GroupKey(n.Type, n.subject)
		inc = &incident{
			State: w.lifecycle.Open(n.Type, group, n.Summary, now), key: key, Nodes: map[string]bool{}, First: n.at,
			Alert: alert.Alert{Type: n.Type, GroupKey: group, FirstSeen: n.LatestSeen},
		}
		w.listOnJob(inc, true)
	} else if inc.State.Verdict.Novelty == "" {
		w.review(inc, w.factsOf(inc, now), now) // It has waited for a read, and this occurrence may be of another fault.
	}
	was, a := inc.Alert, &inc.Alert
	*a, inc.Fleet, inc.Nodes[n.node], inc.Remind = n.Alert, n.fleet, true, n.repeat
	a.GroupKey, a.Count, a.ScheduledAt = was.GroupKey, was.Count+1, a.ScheduledAt.UTC()
	a.FirstSeen, a.LatestSeen = agenda.Earliest(was.FirstSeen, a.LatestSeen), agenda.Latest(was.LatestSeen, a.LatestSeen)
	inc.Last, inc.Chart = agenda.Latest(inc.Last, n.at), inc.Chart.With(now, a.Count)
	inc.Unwatched = n.unwatched
	knownCauses := inc.Causes.Count
	if n.Type == alert.TypeFailed {
		inc.Causes.learn(a.ErrorClass, a.LatestError)
		inc.Why = cause.Why(*a)
	}
	newCause := inc.Causes.Count > knownCauses
	w.reconsiderAcknowledgement(inc, newCause, now)
	if was.FaultKey == "" || newCause {
		a.FaultKey = novelty.KeyOf(*a)
	} else {
		a.FaultKey = was.FaultKey
	}
	if !inc.GatherUntil.After(now) {
		inc.GatherUntil = now.Add(n.gather)
	}
	if n.life > 0 {
		inc.EndAt = now.Add(n.life)
	}
	w.incidents.Put(key, inc)
	if a.Count == 1 && w.Faults().IsBusy(a.FaultKey, now) {
		// Many are opening at once. The tick that follows judges them with one read.
		w.Faults().Expect(a.FaultKey, now)
		w.agenda.Set(inc, now)
		return
	}
	inc.due(w, now)
}

func (inc *incident) due(w *Watch, now time.Time) {
	next := w.review(inc, w.factsOf(inc, now), now)
	if at := inc.Unwatched.RouteAt; !at.IsZero() && !now.Before(at) {
		w.takeRoutes(inc, now)
		next = w.review(inc, w.factsOf(inc, now), now)
	}
	if !inc.EndAt.IsZero() && !now.Before(inc.EndAt) {
		w.resolve(inc, "it has not happened again", now)
		return
	}
	w.agenda.Set(inc, agenda.Earliest(agenda.Earliest(next, inc.EndAt), inc.Unwatched.RouteAt))
}

func (w *Watch) factsOf(inc *incident, now time.Time) lifecycle.Facts {
	facts := lifecycle.Facts{
		Alerts:   func() []alert.Alert { return []alert.Alert{inc.alert(alert.Firing)} },
		Severity: inc.Alert.Severity, Count: inc.Alert.Count, First: inc.First, Last: inc.Last,
		NotBefore: inc.GatherUntil, Remind: inc.Remind, Flapping: inc.Alert.Flapping,
	}
	switch {
	case inc.State.Version == 0:
	case inc.Causes.IsNews:
		facts.News, facts.Causes = anotherCause, inc.Causes.Count
	case inc.hasSpread():
		facts.News = twiceTheNodes
	default:
		facts.News, facts.Repeats = inc.Unwatched.News, inc.Unwatched.Repeats
	}
	if j := w.jobOf(inc); j != nil {
		facts.RemindAt = inc.remindAt(j, now)
		facts.Tolerated = toleranceOf(inc, j)
		// The console's pauses are looser than a job's own, since they are meant for errors.
		if j.Paused || inc.State.Version == 0 && inc.State.Hold.Holds() {
			facts.Game, facts.Job = j.Spec.Game, j.Spec.Name
		}
		for _, inst := range j.instances {
			if inc.Nodes[inst.Node] {
				facts.NextRun = agenda.Latest(facts.NextRun, inst.Slot)
			}
		}
	}
	return facts
}

func (inc *incident) hasSpread() bool { return len(inc.Nodes) >= 2*inc.ToldNodes }

func (inc *incident) markTold() {
	inc.ToldNodes, inc.Unwatched.News, inc.Unwatched.Repeats = len(inc.Nodes), "", 0
	inc.Causes.markTold()
	if inc.Alert.Type == alert.TypeDowntime && len(inc.Alert.Labels) > 0 {
		inc.Unwatched.ToldLabels = inc.Alert.Labels
	}
}

// review has the lifecycle decide, and returns when it next has to.
func (w *Watch) review(inc *incident, facts lifecycle.Facts, now time.Time) time.Time {
	outcome := w.lifecycle.Review(&inc.State, facts, now)
	if outcome.Told {
		inc.markTold()
		outcome.Next = w.factsOf(inc, now).RemindAt
	}
	if outcome.Changed {
		w.incidents.Put(inc.key, inc)
	}
	return outcome.Next
}

// clear notes that a node has recovered. The incident resolves with its last node.
func (w *Watch) clear(key, node string, now time.Time) {
	inc := w.incidents.Get(key)
	if inc == nil || !inc.Nodes[node] {
		return
	}
	// A failure is still news if it ends while more are awaited. A node that was briefly silent is not.
	if untold := inc.State.Version == 0 || inc.Causes.IsNews; untold && inc.Alert.Type != alert.TypeNodeSilent {
		facts := w.factsOf(inc, now)
		facts.NotBefore, facts.Causes = time.Time{}, 0
		w.review(inc, facts, now)
	}
	if len(inc.Nodes) == 1 {
		w.resolve(inc, "it has recovered, or is no longer watched", now)
		return
	}
	delete(inc.Nodes, node)
	w.incidents.Put(key, inc)
}

func (w *Watch) moveToNode(key, from, to string) {
	if inc := w.incidents.Get(key); inc != nil && inc.Nodes[from] {
		delete(inc.Nodes, from)
		inc.Nodes[to] = true
		w.incidents.Put(key, inc)
	}
}

func (w *Watch) resolve(inc *incident, why string, now time.Time) {
	w.lifecycle.Resolve(&inc.State, inc.resolution(), why, now)
	if inc.State.Version > 0 || inc.State.Hold.Holds() || inc.State.IsResolvedByHand() {
		past := inc.view(alert.Resolved, now)
		past.ResolvedAt = now
		w.resolved.Add(&inc.State, past)
	}
	w.listOnJob(inc, false)
	w.incidents.Delete(inc.key)
	w.agenda.Remove(inc)
}

func (w *Watch) isOpen(inc *incident) bool { return w.incidents.Get(inc.key) == inc }

// reviewAll is for when the clock has changed.
func (w *Watch) reviewAll(now time.Time) {
	for _, inc := range w.incidents.All() {
		w.agenda.Set(inc, now)
	}
}

func (inc *incident) alert(status alert.Status) alert.Alert {
	a := inc.State.Stamp(inc.Alert, status)
	a.LatestError = inc.Causes.Untold.Before(a.ErrorClass, a.LatestError)
	preposition := " on "
	if inc.Fleet > 0 && !inc.Nodes[""] {
		nodes := slices.Sorted(maps.Keys(inc.Nodes))
		a.Nodes, a.NodeNames = int64(len(nodes)), nodes[:min(len(nodes), namedNodes)]
		if status == alert.Resolved {
			a.Nodes, a.NodeNames = max(a.Nodes, int64(inc.ToldNodes)), nil
		}
		a.SetPlace(cmp.Or(nodes...), a.Environment)
		a.Summary, preposition = fmt.Sprintf("%s on %d of %s", a.Summary, a.Nodes, alert.Plural(max(int64(inc.Fleet), a.Nodes), "node")), " of "
	}
	if a.Game != "" {
		a.Summary += preposition + a.Game
	}
	if a.Flapping && !inc.State.WasTold() {
		a.Summary += ", and is flapping"
	}
	a.Summary = cause.Headline(a.Summary, inc.Why)
	return a
}

func (inc *incident) view(status alert.Status, now time.Time) console.Incident {
	view := inc.State.View(inc.alert(status), status)
	view.Chart = inc.Chart.Until(now, inc.Alert.Count)
	return view
}
