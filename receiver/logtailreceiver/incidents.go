package logtailreceiver

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// keepResolved is how long the console shows a resolved incident.
const keepResolved = 7 * 24 * time.Hour

// An incident is open for as long as its [failure] holds.
type incident struct {
	State lifecycle.Incident `cbor:"state"`
	Alert alert.Alert        `cbor:"alert"`
}

// incidents takes the receiver's own incidents through their lifecycle. It is the runner's core.
type incidents struct {
	runner.Idle
	console   lifecycle.Console
	lifecycle *lifecycle.Lifecycle
	holds     lifecycle.HoldWatch
	reviewAt  time.Time
	// resolvedByHand has the next scan set the failures though they have not changed, so that one
	// which still holds is told again.
	resolvedByHand atomic.Bool

	open     store.Table[incident] // by group key
	resolved *history.History
}

func newIncidents(settings lifecycle.Settings, parts map[string]store.Part) *incidents {
	in := &incidents{console: settings.Console, lifecycle: lifecycle.New(settings, parts), resolved: history.New(keepResolved, parts)}
	parts["incidents"] = &in.open
	return in
}

// set opens an incident for each failure that is certain, and resolves those whose failure has ended.
func (in *incidents) set(failures map[string]failure, now time.Time) {
	for key, inc := range in.open.All() {
		if _, holds := failures[key]; !holds {
			in.resolve(inc, "the files are being read again, or are no longer followed", now)
		}
	}
	for key, f := range failures {
		if !f.certain {
			continue
		}
		inc := in.open.Get(key)
		if inc == nil {
			inc = &incident{State: in.lifecycle.Open(f.Type, key, f.Summary, now), Alert: alert.Alert{FirstSeen: now.UTC()}}
		}
		f.Count, f.FirstSeen, f.LatestSeen = 1, inc.Alert.FirstSeen, now.UTC()
		f.FaultKey = key
		inc.Alert = f.Alert
		in.open.Put(key, inc)
	}
	in.Tick(now)
}

func (in *incidents) act(keys []string, action alert.Action, now time.Time) {
	for group, inc := range in.open.All() {
		if !slices.Contains(keys, inc.State.Key) {
			continue
		}
		in.lifecycle.Act(&inc.State, inc.Alert, action, now)
		in.open.Put(group, inc)
		if action.Verb == alert.Resolve {
			in.resolve(inc, lifecycle.Describe(action), now)
			in.resolvedByHand.Store(true)
		}
	}
	in.resolved.MarkFixed(keys, action, now)
	in.Tick(now)
}

func (in *incidents) resolve(inc *incident, why string, now time.Time) {
	in.lifecycle.Resolve(&inc.State, inc.Alert, why, now)
	past := inc.State.View(inc.Alert, alert.Resolved)
	past.ResolvedAt = now
	in.resolved.Add(&inc.State, past)
	in.open.Delete(inc.Alert.GroupKey)
}

// Resume implements [runner.Core].
func (in *incidents) Resume(gap clock.Gap) { in.lifecycle.Faults.Seed(in.resolved.Alerts, gap.To) }

// Tick implements [runner.Core]. There are so few incidents that it reviews them all.
func (in *incidents) Tick(now time.Time) {
	in.resolved.Expire(now)
	in.lifecycle.Faults.Expire(now)
	in.holds.Update(in.console, now)
	in.reviewAt = time.Time{}
	for key, inc := range in.open.All() {
		a := inc.Alert
		outcome := in.lifecycle.Review(&inc.State, lifecycle.Facts{
			Alerts: func() []alert.Alert { return []alert.Alert{a} },
			Game:   a.Game, Severity: a.Severity, Count: a.Count, First: a.FirstSeen, Last: a.LatestSeen,
		}, now)
		if outcome.Changed {
			in.open.Put(key, inc)
		}
		in.reviewAt = agenda.Earliest(in.reviewAt, outcome.Next, in.holds.Next())
	}
}

// Next implements [runner.Core].
func (in *incidents) Next() time.Time { return agenda.Earliest(in.reviewAt, in.resolved.Next()) }

func (in *incidents) list(query console.Query) console.List[console.Incident] {
	top := console.NewTop(query.Limit, func(a, b console.Incident) int { return console.CompareIncidents(&a, &b) })
	for _, inc := range in.open.All() {
		view := inc.State.View(inc.Alert, alert.Firing)
		if query.SelectsHold(inc.State.Hold) && query.SelectsIncident(alert.Firing, view.IncidentKey, view.Game, view.Summary, view.LatestError) &&
			query.Matches(func() alert.Alert { return view.Alert }) {
			top.Add(view)
		}
	}
	return in.resolved.List(query, top.Sorted())
}

func (in *incidents) visitHeld(visit func(console.Held)) {
	for _, inc := range in.open.All() {
		if inc.State.Hold.Holds() {
			visit(console.HeldOf(inc.State.Key, alert.Firing, inc.State.Hold, &inc.Alert))
		}
	}
	in.resolved.VisitHeld(visit)
}
