package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

const (
	// minTolerance is how long a bad run waits for the next, unless a slot says that it comes later.
	minTolerance = time.Hour
	// keptSpells is for the errors that are polled late.
	keptSpells = 8
)

// toleratedUntil returns when the instance's bad runs are told even if no more follow, or the zero
// time if they are not tolerated.
func (inst *instance) toleratedUntil() time.Time {
	if inst.Standing == nil || inst.Standing.Streaks[badRuns].Bad >= inst.job.Spec.FailAfter {
		return time.Time{}
	}
	return inst.Standing.ToleratedUntil
}

// openSpell returns the spell from which the job has not recovered, or nil.
func (s *standing) openSpell() *console.Spell {
	if last := len(s.Spells) - 1; last >= 0 && s.Spells[last].RecoveredAt.IsZero() {
		return &s.Spells[last]
	}
	return nil
}

// tolerate notes when a bad run, which has been counted, can have logged errors. Without a to, it still can.
func (inst *instance) tolerate(from, to, now time.Time) {
	spec := &inst.job.Spec
	if inst.streak(badRuns).Bad >= spec.FailAfter {
		return
	}
	s := inst.Standing
	nextVerdict := inst.Slot.Add(spec.grace() + spec.maxRuntime() + jobid.Slack)
	s.ToleratedUntil = agenda.Latest(now.Add(minTolerance), nextVerdict)
	to = cmp.Or(to, s.ToleratedUntil)
	if spell := s.openSpell(); spell != nil {
		spell.To = to
		return
	}
	s.Spells = append(s.Spells[max(0, len(s.Spells)+1-keptSpells):], console.Spell{From: from, To: to})
}

// cutSpell keeps the errors of a run that begins now out of the spell before it.
func (inst *instance) cutSpell(now time.Time) {
	if inst.Standing != nil && inst.Standing.openSpell() != nil {
		spell := inst.Standing.openSpell()
		spell.To = agenda.Earliest(spell.To, now)
	}
}

// endSpell notes a good run. Only a spell that was tolerated to its end goes on excusing its errors.
func (inst *instance) endSpell(now time.Time) {
	inst.cutSpell(now)
	switch s := inst.Standing; {
	case s.openSpell() == nil:
	case now.Before(inst.toleratedUntil()):
		s.openSpell().RecoveredAt = now
	default:
		s.Spells = s.Spells[:len(s.Spells)-1]
	}
}

func (inc *incident) isTolerated() bool { return inc.State.Hold.Reason == hold.Tolerated }

// toleranceOf says whether an incident is of bad runs that each of its nodes still tolerates.
func toleranceOf(inc *incident, j *job) console.Tolerated {
	if j.Spec.FailAfter <= 1 || !slices.Contains(alertTypesOf[badRuns], inc.Alert.Type) {
		return console.Tolerated{}
	}
	tolerated := console.Tolerated{Stage: console.Failing}
	for _, inst := range j.instances {
		if !inc.Nodes[inst.Node] {
			continue
		}
		until := inst.toleratedUntil()
		if until.IsZero() {
			return console.Tolerated{}
		}
		tolerated.Until = agenda.Earliest(tolerated.Until, until)
	}
	return tolerated
}

// shareTolerance tells the console which of the errors that the instance logs are to be held.
func (w *Watch) shareTolerance(inst *instance) {
	spec := &inst.job.Spec
	if spec.FailAfter <= 1 {
		return
	}
	t, bad := &console.Tolerance{Until: inst.toleratedUntil(), LastFinish: inst.EndedAt}, 0
	if s := inst.Standing; s != nil {
		t.Spells, bad = slices.Clone(s.Spells), s.Streaks[badRuns].Bad
	}
	// The slack lets the watch judge a deadline before the errors stop waiting for it.
	for _, r := range inst.Open {
		t.Deadline = agenda.Latest(t.Deadline, r.Deadline.Add(jobid.Slack))
	}
	switch {
	case bad+1 >= spec.FailAfter: // The next run's errors are told whichever way it ends.
	case inst.SendsStarts:
		t.Wait = min(spec.grace(), spec.maxRuntime()) + jobid.Slack
	default:
		t.Wait = max(spec.grace(), spec.maxRuntime()) + jobid.Slack
	}
	w.console.SetTolerance(spec.Game, spec.Name, inst.Node, t)
}

func (w *Watch) withdrawTolerance(inst *instance) {
	if spec := &inst.job.Spec; spec.FailAfter > 1 {
		w.console.SetTolerance(spec.Game, spec.Name, inst.Node, nil)
	}
}
