package incident

import (
	"cmp"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/engine/inhibition"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// incidents holds the open incidents, and takes each through the lifecycle.
type incidents struct {
	counter   *counting.Counter
	lifecycle *lifecycle.Lifecycle
	console   lifecycle.Console
	emit      func(alert.Alert)
	untold    untoldList
	// onResolve is called as each incident resolves.
	onResolve func(*incident)

	rows     store.Table[incident]
	resolved *history.History

	byGroup map[store.Ref]store.Ref
	byJob   byJob
	agenda  agenda.Agenda[store.Ref]

	// unpacked is byGroup for the incidents that are in use, and outlines describes the others.
	unpacked map[*counting.Group]*incident
	outlines map[store.Ref]outline
	packedAt time.Time

	inhibitor *inhibition.Inhibitor
	// sweep has the incidents that are yet to be reviewed since their cause, a silence or a pause changed.
	sweep lifecycle.Sweep
	// relayed counts the incidents that are followed only for inhibition.
	relayed, maxRelayed int
}

func newIncidents(config Config, counter *counting.Counter, around Surroundings, parts map[string]store.Part) *incidents {
	s := &incidents{
		counter: counter, console: around.Console, resolved: history.New(config.Retention, parts), emit: func(a alert.Alert) { around.Out.Add(fleet.Message{Alert: &a}) },
		byGroup: map[store.Ref]store.Ref{}, byJob: newByJob(), unpacked: map[*counting.Group]*incident{}, outlines: map[store.Ref]outline{},
	}
	s.maxRelayed = config.Counting.MaxGroups
	s.inhibitor = inhibition.New(config.Inhibit, s.sweep.Add)
	s.lifecycle = lifecycle.New(lifecycle.Settings{Console: around.Console, Emit: s.emit, Inhibitor: s.inhibitor, Log: around.Log}, parts)
	s.untold = untoldList{incidents: s, console: around.Console}
	s.rows.PackOnRequest()
	parts["incidents"] = &s.rows
	return s
}

func (s *incidents) isOpen(inc *incident) bool { return s.rows.Unpacked()[inc.State.Key] == inc }

func (s *incidents) save(inc *incident) { s.rows.Put(inc.State.Key, inc) }

// open begins the incident of a group that has met its threshold.
func (s *incidents) open(g *counting.Group, now time.Time) *incident {
	inc := &incident{State: s.lifecycle.Open(g.Rule, g.Key(), "its errors have met the rule's threshold", now)}
	s.attach(inc, g)
	return inc
}

// attach makes a group the incident's errors.
func (s *incidents) attach(inc *incident, g *counting.Group) {
	inc.Group, inc.GroupEnded = g.Key(), false
	s.index(inc, g)
	s.save(inc)
}

// release drops a group's incident, if it has one, and keeps the group. No one must have been told of it.
func (s *incidents) release(g *counting.Group) {
	if inc := s.ofGroup(g); inc != nil {
		s.unindex(inc)
		s.remove(inc)
	}
}

// regroup moves an incident to the group that now takes its errors.
func (s *incidents) regroup(inc *incident, g *counting.Group) {
	former := inc.group
	if !g.Sample.OwnClass && !cause.Repeats(g.LatestError(), former.LatestError()) {
		inc.ErrorsTold = 0
	}
	s.unindex(inc)
	s.counter.Absorb(g, former)
	s.attach(inc, g)
}

func (s *incidents) index(inc *incident, g *counting.Group) {
	inc.group, s.byGroup[g.Ref()], s.unpacked[g] = g, inc.ref(), inc
	if g.Names.Job != "" {
		inc.job = jobRef(g.Names.Job)
		s.byJob.add(inc.job, inc.ref())
	}
}

func (s *incidents) unindex(inc *incident) {
	delete(s.byGroup, inc.group.Ref())
	delete(s.unpacked, inc.group)
	s.byJob.remove(inc.job, inc.ref())
	inc.group, inc.job = nil, 0
}

// counted acts on what a batch has added to an incident's group.
func (s *incidents) counted(inc *incident, now time.Time) {
	g, state := inc.group, &inc.State
	remind := g.Config().RepeatInterval
	reminderDue := remind > 0 && !now.Before(state.ToldAt.Add(remind))
	// An alert shows the newest failure. Between alerts, a fairly recent one will do.
	if state.AwaitsRecurrence() || !state.Hold.Holds() && reminderDue {
		s.counter.TakeSample(g)
	} else {
		s.counter.OfferSample(g)
	}
	s.addToChart(inc, now)
	s.review(inc, now)
}

// idleUntil returns the Unix time before which further errors can change nothing, since a reminder is
// on the agenda for then, or else 0. In a storm that is so for nearly every incident and batch.
func (inc *incident) idleUntil() uint32 {
	if inc.CarriedOver || inc.owesErrors() || inc.State.Verdict.AwaitsDeployment() {
		return 0
	}
	return inc.remindAt
}

// isIdle reports whether a group has an incident for which the errors that it was just given change nothing.
func (s *incidents) isIdle(g *counting.Group, now time.Time) bool {
	if inc := s.unpacked[g]; inc != nil {
		return now.Unix() < int64(inc.idleUntil())
	}
	o := s.outlines[s.byGroup[g.Ref()]]
	return now.Unix() < int64(o.idleUntil) && o.firstSeen == g.Tally().First
}

// hasUnheardOf reports whether a group has an incident that has only ever been held, and whose failure, if any, is over.
func (s *incidents) hasUnheardOf(g *counting.Group) bool {
	inc := s.ofGroup(g)
	return inc != nil && inc.job != 0 && !inc.State.WasTold() && !inc.jobIsBroken() && !inc.owesFailure()
}

func (s *incidents) addToChart(inc *incident, now time.Time) {
	if chart := inc.Chart.With(now, inc.group.Tally().Count); len(chart) != len(inc.Chart) || inc.CarriedOver {
		inc.Chart, inc.CarriedOver = chart, false
		s.save(inc)
	}
}

// review tells each side that is owed, and otherwise whatever is due of the whole.
func (s *incidents) review(inc *incident, now time.Time) {
	failureOwed, errorsOwed := inc.owesFailure(), inc.owesErrors()
	var heard string
	if inc.Failure != nil {
		heard = inc.Failure.LatestError
	}
	if failureOwed {
		facts, text := inc.failureFacts()
		former := inc.State.Hold
		told := s.decide(inc, facts, now)
		if inc.FailureWaited == told {
			inc.FailureWaited = !told
			s.save(inc)
		}
		switch {
		case told:
			inc.FailureTold, heard = inc.State.Version, text
		case inc.State.IsInhibited():
			return // What explains a failed run explains its errors.
		case errorsOwed && former.Reason == hold.Inhibited:
			// The failure's own hold must not make the errors begin their wait for a cause again.
			inc.State.Hold = former
		}
	}
	if errorsOwed && s.decide(inc, inc.errorsFacts(heard), now) {
		inc.ErrorsTold = inc.State.Version
		s.noteToldError(inc)
	}
	if !failureOwed && !errorsOwed && s.decide(inc, inc.wholeFacts(), now) && inc.Failure == nil {
		s.noteToldError(inc)
	}
}

func (s *incidents) noteToldError(inc *incident) {
	if inc.job != 0 {
		s.counter.Texts.Write(&inc.ToldError, inc.group.LatestError())
	}
}

// decide has the lifecycle review an incident, and reports whether it was told.
func (s *incidents) decide(inc *incident, facts lifecycle.Facts, now time.Time) (told bool) {
	// In this order, since heartbeat may start between the two.
	facts.AwaitsTolerance = inc.isTolerated() && !s.console.PauseState().Complete
	facts.Tolerated = s.tolerated(inc)
	if facts.Tolerated.Stage == console.Failing && !inc.OfBadRuns {
		inc.OfBadRuns = true
		s.save(inc)
	}
	outcome := s.lifecycle.Review(&inc.State, facts, now)
	if outcome.Told {
		inc.Reminded, inc.ReminderPutOff, inc.Listed = false, time.Time{}, false
	}
	if outcome.Changed {
		s.save(inc)
	}
	if inc.awaitsListing() {
		s.untold.gather(now)
	}
	inc.remindAt = 0
	if !inc.State.Hold.Holds() && facts.Count > inc.State.ToldCount {
		inc.remindAt = uint32(max(0, outcome.Next.Unix()))
	}
	s.agenda.Advance(inc.ref(), outcome.Next)
	if inc.isTolerated() {
		s.agenda.Advance(inc.ref(), now.Add(tolerancePoll))
	}
	return outcome.Told
}

// endErrors forgets an incident's group, and resolves it unless its job is still broken.
func (s *incidents) endErrors(inc *incident, why string, now time.Time) {
	if !inc.jobIsBroken() {
		s.resolve(inc, why, now)
		return
	}
	s.counter.Forget(inc.group)
	s.unindex(inc)
	inc.GroupEnded = true
	s.save(inc)
	s.review(inc, now)
}

func (s *incidents) resolve(inc *incident, why string, now time.Time) {
	if inc.State.AwaitsCause() && !inc.State.IsResolvedByHand() {
		inc.State.StopWaiting(now)
		s.review(inc, now)
	}
	a := inc.toldAlert()
	if !inc.hasUntoldErrors() {
		a.Severity = cmp.Or(inc.State.ToldSeverity, a.Severity) // Its rule may have changed, or be gone.
	}
	s.lifecycle.Resolve(&inc.State, a, why, now)
	view := s.view(inc, alert.Resolved, now)
	view.ResolvedAt = now
	switch {
	case inc.Group != "":
		s.resolved.Add(&inc.State, view)
	case s.metInhibition(inc): // Heartbeat shows a failure that stands alone, and does not know of this.
		s.resolved.AddRelayed(&inc.State, view)
	}
	s.remove(inc)
	s.onResolve(inc)
}

func (s *incidents) remove(inc *incident) {
	if inc.group != nil {
		s.counter.Forget(inc.group)
		s.unindex(inc)
	}
	if inc.Relayed {
		s.relayed--
	}
	s.counter.Texts.Clear(&inc.ToldError)
	s.inhibitor.Forget(inc.State.Key)
	s.rows.Delete(inc.State.Key)
	delete(s.outlines, inc.ref())
	s.agenda.Remove(inc.ref())
}

func (s *incidents) resolveAll(why string, now time.Time) {
	for inc := range s.each(s.rows.Keys()) {
		s.resolve(inc, why, now)
	}
}
