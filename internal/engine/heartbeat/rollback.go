package heartbeat

import (
	"fmt"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// An oldRun is the latest run that a replaced deployment made in place of the current one.
type oldRun struct {
	Deployment string `cbor:"1,keyasint"`
	// Slot is the one that it ran in, if the current deployment was still awaited then.
	Slot time.Time `cbor:"2,keyasint,omitzero" clock:"fixed"`
}

// isOnTime reports whether a run that begins now takes a slot which nothing else has taken.
func (inst *instance) isOnTime(in *arrival) bool {
	return inst.Missing || inst.Slot.IsZero() || inst.takesSlot(in)
}

// takesSlot reports whether a run that begins now is that of the next slot.
func (inst *instance) takesSlot(in *arrival) bool {
	j := inst.job
	if j.followsCalendar() {
		return j.meets(inst.Slot, in.slotTime())
	}
	return inst.Slot.Sub(in.now) <= j.slotAfter(in.now).Sub(in.now)/2
}

// isRollback reports whether none of the deployments that replaced this one has ever run well.
func (o *runOrder) isRollback(deployment string) bool {
	return len(o.Deployments)-1-slices.Index(o.Deployments, deployment) <= o.Unproven
}

// rollBack makes a known deployment the current one. Those that had replaced it are forgotten, so
// that each is new if it is deployed again.
func (o *runOrder) rollBack(deployment string) {
	kept := slices.Index(o.Deployments, deployment) + 1
	*o = runOrder{Deployments: o.Deployments[:kept], Unproven: max(0, o.Unproven-(len(o.Deployments)-kept))}
}

// takeOldRun notes an on-time run of a deployment whose successor has run well. Until the grace is
// over, the successor may still run too, and then the old one was only left behind.
func (w *Watch) takeOldRun(inst *instance, in *arrival, deployment string) {
	if inst.Slot.IsZero() {
		return
	}
	inst.Order.Old = &oldRun{Deployment: deployment}
	if !inst.Missing && w.openOn(inst, alert.TypeOldDeployment) == nil {
		inst.Order.Old.Slot = inst.Slot
		return
	}
	w.raiseOldDeployment(inst, in.ScheduledAt, in.now)
	inst.advanceSlot(in)
}

// onlyOldRanIn reports whether a replaced deployment has run in a slot that the current one missed.
func (inst *instance) onlyOldRanIn(slot time.Time) bool {
	return inst.Order.Old != nil && !slot.IsZero() && inst.Order.Old.Slot.Equal(slot)
}

func (w *Watch) raiseOldDeployment(inst *instance, slot, now time.Time) {
	old, current := inst.Order.Old.Deployment, inst.Order.current()
	n := inst.occurrence(alert.TypeOldDeployment, "ran from an old deployment", alert.Alert{
		Deployment: old, ScheduledAt: slot,
		LatestError: fmt.Sprintf("%s ran on time, and %s, which had replaced it, did not run. If this is a rollback, resolve this incident to accept it.", old, current),
	})
	n.repeat = 0
	if !inst.job.Paused {
		w.raise(n, now)
	}
}

// takeOldSuccess lets a deployment that is known to run in the current one's place end its own troubles.
func (w *Watch) takeOldSuccess(inst *instance, in *arrival) {
	if w.openOn(inst, alert.TypeOldDeployment) == nil {
		return
	}
	w.clearInstance(inst, in.now, alert.TypeMissedStart)
	if inc := w.openOn(inst, alert.TypeFailed); inc != nil && inc.Alert.Deployment == w.redactor.Attribute(record.Deployment, in.Deployment) {
		w.clear(inc.key, inst.Node, in.now)
	}
}

// acceptRollback makes the deployment of a job_old_deployment incident the current one.
func (w *Watch) acceptRollback(inc *incident) {
	j := w.jobOf(inc)
	if j == nil || inc.Alert.Type != alert.TypeOldDeployment {
		return
	}
	for _, inst := range j.instances {
		if old := inst.Order.Old; inc.Nodes[inst.Node] && old != nil {
			inst.Order.rollBack(old.Deployment)
			w.save(inst)
		}
	}
}
