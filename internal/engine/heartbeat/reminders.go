package heartbeat

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
)

// A broken job's reminder waits runWait for a run that is under way or about to begin, so that a
// nightly job is not told just before the run that mends it, or twice in one night.
const runWait = time.Hour

// remindAt returns when the incident of a job is told again without another failure, or the zero time.
func (inc *incident) remindAt(j *job, now time.Time) time.Time {
	if inc.Remind == 0 || !inc.State.WasTold() || !slices.Contains(alertTypesOf[badRuns], inc.Alert.Type) || inc.isRecovering(j) {
		return time.Time{}
	}
	due := inc.State.ToldAt.Add(max(lifecycle.BrokenReminder, inc.Remind))
	if now.Before(due) {
		return due // Only the runs at that time can make it wait.
	}
	runMayDecide := slices.ContainsFunc(j.instances, func(inst *instance) bool {
		dueSoon := !inst.Slot.IsZero() && inst.Slot.Before(due.Add(runWait))
		return inc.Nodes[inst.Node] && (dueSoon || len(inst.Open) > 0)
	})
	if runMayDecide {
		return due.Add(runWait)
	}
	return due
}
