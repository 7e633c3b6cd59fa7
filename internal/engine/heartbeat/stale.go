package heartbeat

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	keptDeployments = 16
	// After this many good stale runs in a row, in as many slots, the order has begun anew. That is for
	// run numbers, and for deployments that have no slot in which to raise job_old_deployment.
	rollbackRuns = 3
)

// runOrder knows a job's newest deployment and run number. A check-in from an older one is stale.
type runOrder struct {
	// Deployments are in the order in which they were first seen.
	Deployments []string `cbor:"1,keyasint,omitempty"`
	// Number is the highest run number that has finished.
	Number int64 `cbor:"2,keyasint,omitempty"`
	// StaleRuns counts good stale runs in a row, of which the last was at StaleAt.
	StaleRuns int       `cbor:"3,keyasint,omitempty"`
	StaleAt   time.Time `cbor:"4,keyasint,omitzero"`
	// Unproven is how many of the newest deployments have never run well.
	Unproven int     `cbor:"5,keyasint,omitempty"`
	Old      *oldRun `cbor:"6,keyasint,omitempty"`
}

func (o *runOrder) current() string {
	if len(o.Deployments) == 0 {
		return ""
	}
	return o.Deployments[len(o.Deployments)-1]
}

func (o *runOrder) adopt(deployment string) {
	o.Number = 0
	if deployment != "" && deployment != o.current() {
		o.Unproven++
		o.Deployments = append(slices.DeleteFunc(o.Deployments, func(d string) bool { return d == deployment }), deployment)
		o.Deployments = o.Deployments[max(0, len(o.Deployments)-keptDeployments):]
	}
}

// placeInOrder updates the order with a check-in, and reports whether the check-in is current. Only
// a current one counts for a slot, or resolves an incident. begins marks the first check-in of a run.
func (w *Watch) placeInOrder(inst *instance, in *arrival, begins bool) (current bool) {
	order, deployment := &inst.Order, in.Deployment
	if deployment != order.current() {
		deployment = w.redactor.Attribute(record.Deployment, deployment)
	}
	differs := deployment != "" && deployment != order.current()
	takesSlot := differs && begins && inst.isOnTime(in)
	switch {
	case differs && (inst.job.Origin == fromPoller || !slices.Contains(order.Deployments, deployment)):
		order.adopt(deployment)
	case takesSlot && order.isRollback(deployment):
		order.rollBack(deployment)
	case differs || in.RunNumber != 0 && in.RunNumber < order.Number:
		if takesSlot {
			w.takeOldRun(inst, in, deployment)
		}
		if in.Status != checkin.Success || inst.onlyOldRanIn(inst.Slot) || w.openOn(inst, alert.TypeOldDeployment) != nil {
			return false
		}
		order.countStale(inst.job, in.now)
		if order.StaleRuns < rollbackRuns {
			return false
		}
		order.adopt(deployment)
		// This run's start came before the rollback was known, and so did not count for its slot.
		inst.advanceSlot(in)
	}
	order.StaleRuns, order.StaleAt = 0, time.Time{}
	if in.Status == checkin.Success {
		order.Unproven = 0
	}
	if deployment != "" && order.Old != nil {
		order.Old = nil
		w.clearInstance(inst, in.now, alert.TypeOldDeployment)
	}
	if in.Status != checkin.Start {
		order.Number = max(order.Number, in.RunNumber)
	}
	return true
}

// countStale counts a good stale run, unless the last one was less than half a period ago.
func (o *runOrder) countStale(j *job, now time.Time) {
	slot := j.slotAfter(now)
	period := max(0, j.slotAfter(slot).Sub(slot))
	if now.Sub(o.StaleAt) >= period/2 {
		o.StaleRuns, o.StaleAt = o.StaleRuns+1, now
	}
}
