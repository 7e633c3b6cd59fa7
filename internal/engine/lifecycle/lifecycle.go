// Package lifecycle decides when an incident is told, for those from rules and from jobs alike:
//
//	open ─> holds ─> told ─> reminded, acknowledged ─> resolved
//
// An engine says what it knows of an incident as [Facts]. The lifecycle emits the alert or names the
// hold that keeps it, and notes either in the incident's timeline. It is given the time, and does no I/O.
package lifecycle

import (
	"cmp"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/inhibition"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// BrokenReminder is the least time after which a broken job is told again, though it has not failed since.
const BrokenReminder = 24 * time.Hour

// Incident is the part of an incident that the lifecycle owns. An engine stores it in its own row.
type Incident struct {
	Key string `cbor:"1,keyasint"`
	// Version is that of the last alert, and 0 until someone is told.
	Version int64 `cbor:"2,keyasint,omitempty"`
	// These say how things stood at the last firing alert.
	ToldAt       time.Time      `cbor:"3,keyasint,omitzero"`
	ToldCount    int64          `cbor:"4,keyasint,omitempty"`
	ToldSeverity alert.Severity `cbor:"5,keyasint,omitempty"`
	ToldNovelty  alert.Novelty  `cbor:"9,keyasint,omitempty"`
	// HeardSeverity is the highest that an alert has had, if that is below ToldSeverity: a hold may keep
	// back the more severe side of an incident.
	HeardSeverity alert.Severity `cbor:"10,keyasint,omitempty"`
	// ToldResolved means that the last alert was a resolve. Errors that come late can open it again.
	ToldResolved bool `cbor:"8,keyasint,omitempty"`

	Hold     hold.Hold `cbor:"6,keyasint,omitzero"`
	Timeline Timeline  `cbor:"7,keyasint,omitempty"`

	// Action is an acknowledgement while that lasts, or else one that the next alert is to report.
	Action               *alert.Action  `cbor:"30,keyasint,omitempty"`
	AcknowledgedSeverity alert.Severity `cbor:"31,keyasint,omitempty"`

	Verdict novelty.Verdict `cbor:"20,keyasint,omitzero"`
}

// WasTold reports whether a firing alert about the incident has been emitted.
func (inc *Incident) WasTold() bool { return inc.Version > 0 }

// Facts is what an engine knows of an open incident now.
type Facts struct {
	// Alerts describes the incident, and is called only when that is needed. The first is the one
	// to emit. A joined incident has a second, and a hold on either holds it.
	Alerts func() []alert.Alert
	// Whole, if set, describes all of an incident of which Alerts has only one side.
	Whole     func() []alert.Alert
	Game, Job string
	Severity  alert.Severity
	// Count is the failures so far, which happened from First to Last.
	Count       int64
	First, Last time.Time

	// News, if set, says why an alert is owed though the incident may have been told.
	News string
	// Repeats is as in [alert.Alert], for that alert.
	Repeats int64
	// Causes counts the different ways in which a job has failed, if the news is of another.
	Causes int
	// PassedHolds means that the news comes from another component, where nothing held it. Waited
	// means that it has since been held here, so that a silence may have begun.
	PassedHolds, Waited bool
	// EndsElsewhere means that the incident stays open until another component resolves it.
	EndsElsewhere bool
	// NotBefore delays any alert, so that it can gather more.
	NotBefore time.Time
	// Remind is the time between reminders, which need a failure since the last alert. 0 sends none.
	Remind time.Duration
	// RemindAt, if set, is when a reminder is due even without such a failure.
	RemindAt time.Time

	// MayHavePassed is for logged errors: unlike a broken job, they may be over though the incident is open.
	MayHavePassed bool
	// NextRun is when the job is next due, if it is known.
	NextRun time.Time
	// Tolerated is what the job's fail_after makes of the failures.
	Tolerated console.Tolerated
	// AwaitsTolerance means that they were tolerated before a restart, and the component that knows
	// the job may not have started yet.
	AwaitsTolerance bool
	// Flapping is as in [alert.Alert], for the latest failure.
	Flapping bool
}

// Console is what other components know that can hold an incident. A *console.Link is one.
type Console interface {
	Silences(from, to time.Time) silence.List
	Paused(game, job string, at time.Time) bool
	PauseState() console.PauseState
	Tolerated(game, job string, first, last time.Time) console.Tolerated
}

// Settings connect a lifecycle to its component.
type Settings struct {
	Console Console
	Emit    func(alert.Alert)
	// Inhibitor is nil without inhibition rules. The engine has it forget each incident that ends.
	Inhibitor *inhibition.Inhibitor
	// Log, which may be nil, is given each decision.
	Log func(key string, decision Decision)
}

// Lifecycle makes the decisions about one component's incidents.
type Lifecycle struct {
	// Faults is what it remembers of earlier incidents. Its engine seeds and expires it.
	Faults novelty.Memory

	settings Settings
	episodes store.Cell[uint64]
	review   review // scratch space, so that a review allocates nothing
}

// New returns a lifecycle, and adds its state to parts.
func New(settings Settings, parts map[string]store.Part) *Lifecycle {
	l := &Lifecycle{settings: settings}
	parts["episodes"], parts["faults"] = &l.episodes, &l.Faults
	return l
}

// Open begins an incident of a group. Nothing is told until it is reviewed.
func (l *Lifecycle) Open(alertType, groupKey, why string, now time.Time) Incident {
	l.episodes.Set(l.episodes.Get() + 1)
	inc := Incident{Key: alert.IncidentKey(alertType, groupKey, now, l.episodes.Get())}
	l.Note(&inc, Opened, why, now)
	return inc
}

// Outcome is what a review has done.
type Outcome struct {
	Told bool
	// Changed means that the incident must be stored again.
	Changed bool
	// Next is when to review it again if nothing else happens, or the zero time.
	Next time.Time
}

// Review tells an open incident if an alert is owed and nothing holds it. Call it whenever its facts
// change, at [Outcome.Next], and when a [HoldWatch] says so.
func (l *Lifecycle) Review(inc *Incident, facts Facts, now time.Time) (outcome Outcome) {
	r := &l.review
	*r = review{console: l.settings.Console, faults: &l.Faults, incident: inc, facts: facts, now: now}
	defer func() {
		outcome.Next = agenda.Earliest(outcome.Next, l.reviewInhibition(r))
		outcome.Changed = outcome.Changed || r.judged
		*r = review{}
	}()
	if r.mayChangeNovelty() {
		r.alerts()
	}

	outcome.Changed = l.expireAcknowledgement(inc, facts.Severity, now)
	if h := r.firstHold(); h.Holds() {
		return l.keep(inc, h, outcome, now)
	}
	why, due := r.owed()
	if due.IsZero() {
		return outcome
	}
	if due = agenda.Latest(due, facts.NotBefore); due.After(now) {
		outcome.Next = due
		return outcome
	}
	if h := l.inhibit(r); h.Holds() {
		return l.keep(inc, h, outcome, now)
	}
	a := r.alerts()[0]
	a.Repeats = facts.Repeats
	inc.noteHeard(a.Severity, facts.Severity)
	inc.Hold, inc.ToldAt, inc.ToldCount, inc.ToldSeverity = hold.Hold{}, now, facts.Count, facts.Severity
	inc.ToldNovelty = inc.Verdict.Novelty
	l.offerAsCause(r)
	l.emit(inc, a, alert.Firing)
	inc.Action = nil
	l.Note(inc, Told, why, now)
	r.rememberTold()
	return Outcome{Told: true, Changed: true}
}

// keep ends a review with a hold.
func (l *Lifecycle) keep(inc *Incident, h hold.Hold, outcome Outcome, now time.Time) Outcome {
	if h.Reason != inc.Hold.Reason || h.Detail != inc.Hold.Detail {
		l.Note(inc, Held, string(h.Reason)+": "+h.Detail, now)
	}
	if !h.Equal(inc.Hold) {
		inc.Hold, outcome.Changed = h, true
	}
	outcome.Next = h.Until
	return outcome
}

// owed returns why the next alert is owed and when, or the zero time if none is.
func (r *review) owed() (why string, due time.Time) {
	inc, facts := r.incident, &r.facts
	switch {
	case facts.News != "":
		return facts.News, r.now
	case inc.Hold.Holds():
		return "its hold has ended, and it is still open", r.now
	case inc.Version == 0:
		return "it has opened", r.now
	case facts.Severity.Compare(inc.ToldSeverity) > 0:
		return "its severity has risen", r.now
	case inc.Verdict.Risen:
		return "it has turned out to be " + string(inc.Verdict.Novelty), r.now
	case facts.Remind > 0 && facts.Count > inc.ToldCount:
		return "it has failed again, and a reminder is due", inc.ToldAt.Add(facts.Remind)
	}
	return "it is still broken, and nobody has acknowledged it", facts.RemindAt
}

// Resolve ends an incident. Only one that was told has an alert for that, and nothing holds it.
func (l *Lifecycle) Resolve(inc *Incident, a alert.Alert, why string, now time.Time) {
	if !inc.IsResolvedByHand() {
		inc.Action = nil
	}
	if inc.Hold.Reason == hold.Acknowledged && inc.WasTold() {
		inc.Hold = hold.Hold{} // It has kept no one from hearing of the incident.
	}
	if inc.WasTold() && !inc.ToldResolved {
		a.ResolvedAt = now.UTC()
		l.emit(inc, a, alert.Resolved)
	}
	l.Note(inc, Resolved, why, now)
	l.Faults.Ended(&inc.Verdict, inc.Stamp(a, alert.Resolved), now)
}

func (l *Lifecycle) emit(inc *Incident, a alert.Alert, status alert.Status) {
	inc.Version++
	inc.ToldResolved = status == alert.Resolved
	a.Inhibits += l.settings.Inhibitor.Count(inc.Key)
	a = inc.sign(inc.Stamp(a, status))
	// A rise that is still held must not route a resolve or an acknowledgement to those who have heard nothing.
	a.Novelty = cmp.Or(inc.ToldNovelty, a.Novelty)
	l.settings.Emit(a)
}

// Stamp returns the alert under the incident's key and version.
func (inc *Incident) Stamp(a alert.Alert, status alert.Status) alert.Alert {
	a.IncidentKey, a.Version, a.Status = inc.Key, inc.Version, status
	inc.Verdict.Stamp(&a)
	return a
}
