package heartbeat

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	keptDeployments = 16
	// After this many good stale runs in a row, in as many slots, the job has been rolled back.
	rollbackRuns = 3
)

// lineage tells a job's current check-ins from those of a replaced deployment or an earlier run.
type lineage struct {
	// Deployments are in the order in which they were first seen.
	Deployments []string `cbor:"1,keyasint,omitempty"`
	// Number is the highest run number that has finished.
	Number    int64     `cbor:"2,keyasint,omitempty"`
	StaleRuns int       `cbor:"3,keyasint,omitempty"`
	StaleAt   time.Time `cbor:"4,keyasint,omitzero"`
}

func (l *lineage) current() string {
	if len(l.Deployments) == 0 {
		return ""
	}
	return l.Deployments[len(l.Deployments)-1]
}

func (l *lineage) adopt(deployment string) {
	l.Number = 0
	if deployment != "" {
		l.Deployments = append(slices.DeleteFunc(l.Deployments, func(d string) bool { return d == deployment }), deployment)
		l.Deployments = l.Deployments[max(0, len(l.Deployments)-keptDeployments):]
	}
}

// isCurrent reports whether the check-in may speak for the job's health.
func (w *Watch) isCurrent(t *track, in *arrival) bool {
	l, deployment := &t.Lineage, in.Deployment
	if deployment != l.current() {
		deployment = w.redactor.Attribute(record.Deployment, deployment)
	}
	replaced := deployment != "" && deployment != l.current()
	if replaced && (t.job.Origin == fromPoller || !slices.Contains(l.Deployments, deployment)) {
		l.adopt(deployment)
	} else if replaced || in.RunNumber != 0 && in.RunNumber < l.Number {
		if in.Status != checkin.Success || !l.countStale(t.job, in.now) {
			return false
		}
		l.adopt(deployment)
		t.meet(in) // Its start was still stale.
	}
	if l.StaleRuns, l.StaleAt = 0, (time.Time{}); in.Status != checkin.Start {
		l.Number = max(l.Number, in.RunNumber)
	}
	return true
}

// countStale counts a good stale run, and reports whether it shows a rollback.
func (l *lineage) countStale(j *job, now time.Time) bool {
	slot := j.slotAfter(now)
	if period := max(0, j.slotAfter(slot).Sub(slot)); now.Sub(l.StaleAt) >= period/2 {
		l.StaleRuns, l.StaleAt = l.StaleRuns+1, now
	}
	return l.StaleRuns >= rollbackRuns
}
