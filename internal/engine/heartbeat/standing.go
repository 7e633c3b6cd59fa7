package heartbeat

import (
	"fmt"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
)

// steadyRuns in a row show that a flapping job has recovered, or is plainly broken.
const steadyRuns = 3

// A fault is a way in which runs go wrong, and has a streak of its own. The numbers are stored.
type fault int

const (
	badRuns fault = iota
	slowRuns
	overlaps
)

var alertTypesOf = [...][]string{
	badRuns:  {alert.TypeFailed, alert.TypeMissedStart, alert.TypeMissedFinish},
	slowRuns: {alert.TypeSlow},
	overlaps: {alert.TypeOverlap},
}

// A standing is what an instance's recent runs add up to. One that has long run well has none.
type standing struct {
	Streaks [len(alertTypesOf)]streak `cbor:"1,keyasint"`
	// Spells are the latest that were tolerated. The last may still be, until ToleratedUntil.
	Spells         []console.Spell `cbor:"2,keyasint,omitempty"`
	ToleratedUntil time.Time       `cbor:"3,keyasint,omitzero"`
	Hosts          []failedHost    `cbor:"4,keyasint,omitempty"`
}

// A streak counts the runs in a row that had a fault, and that did not.
type streak struct {
	Bad  int `cbor:"1,keyasint,omitempty"`
	Good int `cbor:"2,keyasint,omitempty"`
	// Opened has when the latest incidents opened.
	Opened []time.Time `cbor:"3,keyasint,omitempty"`
	// CalmAt is when a flapping job that no slot will run again counts as recovered.
	CalmAt time.Time `cbor:"4,keyasint,omitzero"`
}

// flapping reports whether the latest incident opened as that of a flapping job.
func (s *streak) flapping() bool { return len(s.Opened) == jobid.FlapIncidents }

// streak gives the instance a standing if it has none.
func (inst *instance) streak(f fault) *streak {
	if inst.Standing == nil {
		inst.Standing = new(standing)
	}
	return &inst.Standing.Streaks[f]
}

// thresholds returns how many runs in a row open a fault's incidents, and how many resolve them.
func (j *job) thresholds(f fault) (bad, good int) {
	if f != badRuns {
		return 1, 1
	}
	return max(1, j.Spec.FailAfter), max(1, j.Spec.RecoverAfter)
}

// incidentsOf returns the open incidents of a fault that the instance has a part in.
func (w *Watch) incidentsOf(inst *instance, f fault) (open []*incident) {
	for _, alertType := range alertTypesOf[f] {
		if inc := w.openOn(inst, alertType); inc != nil {
			open = append(open, inc)
		}
	}
	return open
}

func (w *Watch) openOn(inst *instance, alertType string) *incident {
	if !slices.Contains(inst.job.incidents, alertType) {
		return nil
	}
	if inc := w.incidents.Get(keyOf(alertType, inst.Job)); inc.Nodes[inst.Node] {
		return inc
	}
	return nil
}

// raiseFault raises an occurrence whose run its streak has already counted.
func (w *Watch) raiseFault(inst *instance, f fault, n occurrence, now time.Time) {
	// A pause holds a failed run until the job is resumed, and expects nothing else.
	if inst.job.Paused && n.Type != alert.TypeFailed {
		return
	}
	s, earlier := inst.streak(f), w.incidentsOf(inst, f)
	failAfter, _ := inst.job.thresholds(f)
	wasOpen := slices.ContainsFunc(earlier, func(inc *incident) bool { return !inc.isTolerated() })
	if !wasOpen {
		s.Opened = slices.DeleteFunc(s.Opened, func(at time.Time) bool { return now.Sub(at) > jobid.FlapWindow })
		if s.Bad >= failAfter {
			s.Opened = append(s.Opened[max(0, len(s.Opened)+1-jobid.FlapIncidents):], now)
		}
	}
	s.Good, s.CalmAt = 0, time.Time{}
	n.Flapping = s.flapping() && s.Bad < failAfter+steadyRuns-1
	w.raise(n, now)
	for _, inc := range earlier {
		if inc.isTolerated() {
			w.agenda.Advance(inc, now) // This run may have been one too many.
		}
	}
}

// countFault counts a slow or an overlapping run, and raises it.
func (w *Watch) countFault(inst *instance, f fault, n occurrence, now time.Time) {
	inst.streak(f).Bad++
	w.raiseFault(inst, f, n, now)
}

// countGood counts a run that did not have the fault.
func (w *Watch) countGood(inst *instance, f fault, now time.Time) {
	s := inst.streak(f)
	s.Good++
	w.resolveRecovered(inst, f, now, alertTypesOf[f]...)
	s.Bad = 0 // Only now, since resolving asks whether the bad runs were tolerated.
}

// resolveRecovered ends the instance's part in the incidents of those types, if it has had enough good
// runs. One that was held all along waits for none, since nobody could hear of it twice.
func (w *Watch) resolveRecovered(inst *instance, f fault, now time.Time, alertTypes ...string) {
	s := inst.streak(f)
	_, recoverAfter := inst.job.thresholds(f)
	for _, alertType := range alertTypes {
		switch inc := w.openOn(inst, alertType); {
		case inc == nil:
		case max(1, s.Good) >= inst.goodRunsNeeded(f) || !inc.State.WasTold() && inc.State.Hold.Holds():
			w.clear(inc.key, inst.Node, now)
		case s.Good >= recoverAfter && inst.Slot.IsZero():
			s.CalmAt = now.Add(jobid.FlapWindow)
		}
	}
}

func (inst *instance) goodRunsNeeded(f fault) int {
	_, needed := inst.job.thresholds(f)
	if inst.Standing.Streaks[f].flapping() {
		return max(needed, steadyRuns)
	}
	return needed
}

// resolveCalm ends the flapping of a job without a schedule, once it has been good for long enough.
func (w *Watch) resolveCalm(inst *instance, now time.Time) {
	if inst.Standing == nil {
		return
	}
	for f := range inst.Standing.Streaks {
		if s := &inst.Standing.Streaks[f]; !s.CalmAt.IsZero() && !now.Before(s.CalmAt) {
			s.CalmAt = time.Time{}
			w.clearInstance(inst, now, alertTypesOf[f]...)
		}
	}
}

// dropSpentStanding frees a standing that can no longer decide anything.
func (inst *instance) dropSpentStanding(now time.Time) {
	if len(inst.job.incidents) > 0 || inst.Standing.Streaks[badRuns].Good < keptRuns {
		return
	}
	isRecent := func(at time.Time) bool { return now.Sub(at) <= jobid.FlapWindow }
	hasRecentIncident := slices.ContainsFunc(inst.Standing.Streaks[:], func(s streak) bool { return slices.ContainsFunc(s.Opened, isRecent) })
	hasRecentSpell := slices.ContainsFunc(inst.Standing.Spells, func(s console.Spell) bool { return isRecent(s.To) })
	if !hasRecentIncident && !hasRecentSpell {
		inst.Standing = nil
	}
}

// isRecovering reports whether an incident of bad runs is open only for want of more good ones.
func (inc *incident) isRecovering(j *job) bool {
	return !slices.ContainsFunc(j.instances, func(inst *instance) bool {
		return inc.Nodes[inst.Node] && (inst.Standing == nil || inst.Standing.Streaks[badRuns].Good == 0)
	})
}

// recoveryNote says what an incident waits for, if one good run is not enough.
func (w *Watch) recoveryNote(inc *incident) string {
	f := fault(slices.IndexFunc(alertTypesOf[:], func(types []string) bool { return slices.Contains(types, inc.Alert.Type) }))
	j := w.jobOf(inc)
	if f < 0 || j == nil {
		return ""
	}
	for _, inst := range j.instances {
		if inc.Nodes[inst.Node] && inst.Standing != nil && inst.goodRunsNeeded(f) > 1 {
			return fmt.Sprintf("It stays open until %d good runs in a row, and has had %d.", inst.goodRunsNeeded(f), inst.Standing.Streaks[f].Good)
		}
	}
	return ""
}
