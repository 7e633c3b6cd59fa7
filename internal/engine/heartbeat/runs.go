package heartbeat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

const (
	// Without run ids, a start this soon after the open one is its retry.
	retryWindow = 30 * time.Second
	maxOpenRuns = 100
)

func (in *arrival) runID() uint64 {
	if in.RunID == "" {
		return 0
	}
	return uint64(seen.IDOf(in.RunID))
}

func (w *Watch) takeCheckIn(inst *instance, in *arrival) {
	defer w.save(inst)
	inst.LastCheckIn = in.now
	w.notePlace(inst, in)
	// A run from before the stop may still finish, which does not mean that the job is back.
	if inst.stopped() && inst.past(in.runID()) == nil {
		inst.StoppedAt, inst.Slot = time.Time{}, inst.job.slotAfter(in.now)
	}
	switch in.Status {
	case checkin.Start:
		w.start(inst, in)
	case checkin.Success, checkin.Failure:
		w.finish(inst, in)
	case checkin.Missed:
		w.takeMissed(inst, in)
	case checkin.Overlap:
		inst.advanceSlot(in)
		w.overlap(inst, in)
	case checkin.Stop:
		inst.excuse(inst.Open)
		inst.StoppedAt, inst.Open = in.now, nil
	}
}

// advanceSlot notes that a run has begun, and moves on to the slot after it.
func (inst *instance) advanceSlot(in *arrival) {
	j, at := inst.job, cmp.Or(in.ScheduledAt, in.now)
	inst.Missing = false
	if !j.followsCalendar() || inst.Slot.IsZero() {
		inst.Slot = j.slotAfter(in.now)
		return
	}
	// A run long before the slot is a late or a manual one, and the slot is still expected.
	if early := inst.Slot.Sub(at); early <= 0 || early <= min(maxEarly, j.slotAfter(inst.Slot).Sub(inst.Slot)/4) {
		inst.Slot = j.slotAfter(agenda.Latest(inst.Slot, agenda.Earliest(at, in.now)))
	}
}

func (w *Watch) start(inst *instance, in *arrival) {
	id, j := in.runID(), inst.job
	if id != 0 && (inst.past(id) != nil || slices.ContainsFunc(inst.Open, func(r run) bool { return r.ID == id })) {
		return // This start is a repeat, or its finish arrived first.
	}
	current := w.placeInOrder(inst, in)
	if current {
		inst.advanceSlot(in)
	}
	last := len(inst.Open) - 1
	isRetry := id == 0 && last >= 0 && in.now.Sub(inst.Open[last].Began) < retryWindow
	if j.Origin == unknown || isRetry {
		return
	}
	// Some open runs will never finish. A poller runs one poll at a time, so its earlier one was killed.
	// Without run ids, a run that spans downtime is taken to have finished in it.
	inst.excuse(inst.removeOpen(func(r run) bool { return j.Origin == fromPoller || r.SpansDowntime && id == 0 }))
	if slices.ContainsFunc(inst.Open, func(r run) bool { return !r.SpansDowntime }) {
		w.overlap(inst, in)
	}
	if len(inst.Open) < maxOpenRuns {
		inst.Open = append(inst.Open, run{
			ID: id, RunID: w.redactor.For(in.record).Attribute(record.RunID, in.RunID), Slot: in.ScheduledAt,
			Began: in.now, Deadline: in.now.Add(j.maxRuntime(in)),
		})
	}
}

// maxRuntime reads a check-in's deadline as a length of time, so that the sender's clock does not matter.
func (j *job) maxRuntime(in *arrival) time.Duration {
	limit := cmp.Or(j.Spec.MaxRuntime, defaultMaxRuntime)
	if in.Deadline.IsZero() {
		return limit
	}
	own := max(0, in.Deadline.Sub(cmp.Or(in.StartedAt, in.At)))
	switch {
	case j.Origin == fromPoller:
		return max(own, j.Spec.Every, in.Deadline.Sub(cmp.Or(in.ScheduledAt, in.Deadline)))
	case j.Spec.MaxRuntime > 0:
		return min(own, limit)
	}
	return own
}

func (w *Watch) overlap(inst *instance, in *arrival) {
	// A scheduler that reports an overlap may then start the same slot.
	if !inst.job.Spec.AllowOverlap && !w.alreadyCounted(inst, alert.TypeOverlap, in.ScheduledAt) {
		w.raiseUnlessPaused(inst, inst.occurrence(alert.TypeOverlap, "was due while its last run was still going", w.alertFrom(in)), in.now)
	}
}

// takeMissed takes a scheduler's word that it passed over a slot.
func (w *Watch) takeMissed(inst *instance, in *arrival) {
	if !w.alreadyCounted(inst, alert.TypeMissedStart, in.ScheduledAt) {
		inst.advanceSlot(in)
		a := w.alertFrom(in)
		a.ScheduledAt = agenda.Earliest(cmp.Or(a.ScheduledAt, in.now), in.now)
		w.miss(inst, a, in.now)
	}
}

// alreadyCounted reports whether the open incident of that type last counted this slot.
func (w *Watch) alreadyCounted(inst *instance, alertType string, slot time.Time) bool {
	open := w.incidents.Get(keyOf(alertType, inst.Job))
	return open != nil && open.Nodes[inst.Node] && !slot.IsZero() && open.Alert.ScheduledAt.Equal(slot)
}

func (inst *instance) past(id uint64) *pastRun {
	if i := slices.IndexFunc(inst.Past, func(p pastRun) bool { return p.ID == id }); i >= 0 && id != 0 {
		return &inst.Past[i]
	}
	return nil
}

// removeOpen removes the open runs that match, and returns them.
func (inst *instance) removeOpen(matches func(run) bool) (removed []run) {
	for _, r := range inst.Open {
		if matches(r) {
			removed = append(removed, r)
		}
	}
	inst.Open = slices.DeleteFunc(inst.Open, matches)
	return removed
}

// excuse notes runs whose end will never be known, through no fault of the job's.
func (inst *instance) excuse(runs []run) {
	for _, r := range runs {
		inst.addPast(r.ID, r.Began, 0, excused)
	}
}

// close ends the open run with that id or, where either side has none, the newest.
func (inst *instance) close(id uint64) (closed run, found bool) {
	i := slices.IndexFunc(inst.Open, func(r run) bool { return id != 0 && r.ID == id })
	for j := len(inst.Open) - 1; i < 0 && j >= 0; j-- {
		if id == 0 || inst.Open[j].ID == 0 {
			i = j
		}
	}
	if i < 0 {
		return run{}, false
	}
	closed = inst.Open[i]
	inst.Open = slices.Delete(inst.Open, i, i+1)
	return closed, true
}

// earliestStart returns from when a finished run can have logged errors, or the zero time if nothing
// shows that. began is when its start arrived or, without one, its finish.
func earliestStart(in *arrival, began, previousEnd time.Time) time.Time {
	start := agenda.Earliest(in.StartedAt, began, in.At.Add(-in.Duration))
	if in.StartedAt.IsZero() && in.Duration == 0 && began.Equal(in.now) {
		return previousEnd
	}
	if previousEnd.After(start) {
		return start.Add(-jobid.Slack) // The runs overlapped.
	}
	return agenda.Latest(start.Add(-jobid.Slack), previousEnd)
}

func (w *Watch) finish(inst *instance, in *arrival) {
	id, how := in.runID(), succeeded
	if in.Status == checkin.Failure {
		how = failed
	}
	past := inst.past(id)
	if past != nil && (past.Outcome == how || past.Outcome == stale && how == succeeded) {
		return
	}
	current := w.placeInOrder(inst, in)
	began, took := in.now, in.Duration
	previousEnd := inst.EndedAt
	inst.EndedAt = in.now
	if !current && how == succeeded {
		how = stale
	}

	late := past != nil && past.Outcome == timedOut
	if late && inst.job.Origin == fromPoller {
		inst.Slot = inst.job.slotAfter(in.now) // It could not poll in the slots that this poll took.
	}
	if past != nil {
		// At is rounded down, and the run must not seem to have begun before its own BadAt.
		began, past.Outcome = time.UnixMilli(past.At).Add(time.Millisecond), how
		past.Seconds = float32(cmp.Or(took, in.now.Sub(began)).Seconds())
	} else if r, found := inst.close(id); found {
		began, in.ScheduledAt = r.Began, cmp.Or(in.ScheduledAt, r.Slot)
		inst.addPast(id, began, cmp.Or(took, in.now.Sub(began)), how)
	} else {
		// Its start was never sent, or was lost.
		inst.addPast(id, began, took, how)
		if current {
			inst.advanceSlot(in)
		}
	}

	switch {
	case how == failed:
		inst.BadAt, inst.FailedAt = agenda.Latest(inst.BadAt, began), agenda.Latest(inst.FailedAt, in.At)
		what := "failed"
		if in.ExitStatus != 0 {
			what = fmt.Sprintf("failed with exit status %d", in.ExitStatus)
		}
		a := w.alertFrom(in)
		a.RunStartedAt = earliestStart(in, began, previousEnd).UTC()
		w.raise(inst.occurrence(alert.TypeFailed, what, a), in.now) // A pause holds it, until the job is resumed.
	case how == stale || began.Before(inst.BadAt) || in.At.Before(inst.FailedAt):
		// This success is older than the last bad run, and so resolves nothing.
	case late && inst.job.Origin == fromPoller:
		// A poller that is always too slow is one incident, and not one for each poll.
		w.clearInstance(inst, in.now, alert.TypeFailed, alert.TypeMissedStart)
	case len(inst.Open) > 0:
		w.clearInstance(inst, in.now, alert.TypeFailed, alert.TypeMissedStart, alert.TypeMissedFinish)
	default:
		w.clearInstance(inst, in.now, jobAlertTypes...)
	}
}
