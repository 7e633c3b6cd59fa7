package heartbeat

import (
	"fmt"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// slowAt returns when a run becomes slow, or the zero time if it has, or cannot.
func (j *job) slowAt(r run) time.Time {
	if j.Spec.SlowAfter == 0 || r.Slow {
		return time.Time{}
	}
	return r.Began.Add(j.Spec.SlowAfter)
}

func (w *Watch) raiseSlow(inst *instance, now time.Time) {
	for i, r := range inst.Open {
		if at := inst.job.slowAt(r); at.IsZero() || now.Before(at) {
			continue
		}
		inst.Open[i].Slow = true
		if w.isOnLostNode(inst) {
			continue
		}
		n := inst.occurrence(alert.TypeSlow, "is slow", alert.Alert{
			RunID: r.RunID, ScheduledAt: r.Slot,
			LatestError: fmt.Sprintf("started at %s, and was still running %v later", timeText(r.Began), inst.job.Spec.SlowAfter),
		})
		if n.Severity.Compare(alert.Warning) > 0 {
			n.Severity = alert.Warning
		}
		w.countFault(inst, slowRuns, n, now)
	}
}

// endSlow notes that a run has finished, well or not. That resolves job_slow once no slow run is left.
func (w *Watch) endSlow(inst *instance, e ending, now time.Time) {
	switch {
	case slices.ContainsFunc(inst.Open, func(r run) bool { return r.Slow }):
	case e.slow || e.overran:
		w.resolveRecovered(inst, slowRuns, now, alert.TypeSlow)
	default:
		w.countGood(inst, slowRuns, now)
	}
}
