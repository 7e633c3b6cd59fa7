package heartbeat

import "time"

// idleSince returns the time from which the retention counts, for an instance that nobody is waiting
// for, or else the zero time. Whatever changes the answer must save the instance.
func (w *Watch) idleSince(inst *instance) time.Time {
	j := inst.job
	var idle bool
	if j.onEachNode() {
		// A host without an agent never says that it has gone. A job's last instance stays, so that the
		// job is still expected.
		idle = w.nodes.Get(inst.Node) == nil && len(j.instances) > 1 && (inst.Missing || inst.Slot.IsZero() || inst.stopped())
	} else {
		idle = !j.Origin.listed() && (j.Origin == unknown || j.Paused || inst.stopped())
	}
	if !idle {
		return time.Time{}
	}
	return inst.LastCheckIn
}

// expireInstance forgets one host of a job that runs on each node, or the whole of any other job.
func (w *Watch) expireInstance(inst *instance, now time.Time) {
	if inst.job.onEachNode() {
		w.removeInstance(inst, now)
	} else {
		w.remove(inst.job, now)
	}
}
