package heartbeat

import (
	"cmp"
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

func (in *arrival) runID() uint64 { return hashOf(in.RunID) }

// hashOf keeps 0 for what was not given.
func hashOf(text string) uint64 {
	if text == "" {
		return 0
	}
	return uint64(seen.IDOf(text))
}

// slotTime returns the time by which the run is matched to a slot.
func (in *arrival) slotTime() time.Time { return cmp.Or(in.ScheduledAt, in.now) }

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
		w.excuse(inst, inst.Open)
		inst.StoppedAt, inst.Open = in.now, nil
	}
}

// advanceSlot notes that a run has begun, and moves on to the slot after it.
func (inst *instance) advanceSlot(in *arrival) {
	j, at := inst.job, in.slotTime()
	inst.Missing = false
	if !j.followsCalendar() || inst.Slot.IsZero() {
		inst.Slot = j.slotAfter(in.now)
		return
	}
	// A run long before the slot is a late or a manual one, and the slot is still expected.
	if j.meets(inst.Slot, at) {
		inst.Slot = j.slotAfter(agenda.Latest(inst.Slot, agenda.Earliest(at, in.now)))
	}
}

func (w *Watch) start(inst *instance, in *arrival) {
	id, j := in.runID(), inst.job
	if id != 0 && (inst.past(id) != nil || slices.ContainsFunc(inst.Open, func(r run) bool { return r.ID == id })) {
		return // This start is a repeat, or its finish arrived first.
	}
	current := w.placeInOrder(inst, in, true)
	if current {
		w.logLateStart(inst, in, inst.Past)
		inst.advanceSlot(in)
	}
	inst.SendsStarts = true
	inst.cutSpell(in.now)
	isRetry := id == 0 && slices.ContainsFunc(inst.Open, func(r run) bool {
		return in.now.Sub(r.Began) < retryWindow && !hostsDiffer(r.Host, in.host())
	})
	if j.Origin == unknown || isRetry {
		return
	}
	// Some open runs will never finish. A poller runs one poll at a time, so its earlier one was killed.
	// Without run ids, a run that spans downtime is taken to have finished in it.
	w.excuse(inst, inst.removeOpen(func(r run) bool { return j.Origin == fromPoller || r.SpansDowntime && id == 0 }))
	if slices.ContainsFunc(inst.Open, func(r run) bool { return !r.SpansDowntime }) {
		w.overlap(inst, in)
	}
	if len(inst.Open) < maxOpenRuns {
		inst.Open = append(inst.Open, run{
			ID: id, RunID: w.redactor.ForLabels(in.record).Attribute(record.RunID, in.RunID), Slot: in.ScheduledAt,
			Host: in.host(), Began: in.now, Delay: max(0, in.now.Sub(in.At)), Deadline: in.now.Add(j.maxRuntime(in)),
		})
	}
}

// maxRuntime reads a check-in's deadline as a length of time, so that the sender's clock does not matter.
func (j *job) maxRuntime(in *arrival) time.Duration {
	limit := j.Spec.maxRuntime()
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
	if inst.job.Spec.AllowOverlap || w.alreadyCounted(inst, alert.TypeOverlap, in.ScheduledAt) {
		return
	}
	a := w.alertFrom(in)
	if !inst.job.onEachNode() && slices.ContainsFunc(inst.Open, func(r run) bool { return hostsDiffer(r.Host, in.host()) }) {
		a.LatestError = severalHostsHint
	}
	w.countFault(inst, overlaps, inst.occurrence(alert.TypeOverlap, "was due while its last run was still going", a), in.now)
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
func (w *Watch) excuse(inst *instance, runs []run) {
	for _, r := range runs {
		w.endUnfinished(inst, r, 0, excused)
	}
}

// findOpen returns the index of the open run that a finish ends, or -1. That is the one with its id
// or, where either side has none, the newest of its host, or else of any.
func (inst *instance) findOpen(id, host uint64) int {
	found := -1
	for i, r := range inst.Open {
		switch {
		case id != 0 && r.ID == id:
			return i
		case id != 0 && r.ID != 0:
		case found < 0 || r.Host == host || inst.Open[found].Host != host:
			found = i
		}
	}
	return found
}

// earliestStart returns from when a finished run can have logged errors, or the zero time if nothing
// shows that.
func (e ending) earliestStart(in *arrival) time.Time {
	began, previousEnd := e.began.Add(-e.delay), e.previousEnd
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
	id := in.runID()
	e, past := ending{began: in.now, previousEnd: inst.EndedAt}, inst.past(id)
	if past != nil && in.Status == checkin.Success && (past.Outcome == succeeded || past.Outcome == stale) {
		return
	}
	in.enforceMinItems(inst.job.Spec.MinItems)
	if in.Status == checkin.Failure {
		e.outcome = failed
	}
	if past != nil && past.Outcome == e.outcome {
		return
	}
	open := inst.findOpen(id, in.host())
	current := w.placeInOrder(inst, in, past == nil && open < 0)
	inst.EndedAt = in.now
	if !current && e.outcome == succeeded {
		e.outcome = stale
	}

	switch {
	case past != nil:
		// At is rounded down, and the run must not seem to have begun before its own BadAt.
		e.began, e.overran = time.UnixMilli(past.At).Add(time.Millisecond), past.Outcome == timedOut
		former := *past
		past.Outcome, past.Seconds = e.outcome, float32(cmp.Or(in.Duration, in.now.Sub(e.began)).Seconds())
		w.logFinish(inst, in, &former, *past)
		if e.overran && inst.job.Origin == fromPoller {
			inst.Slot = inst.job.slotAfter(in.now) // It could not poll in the slots that this poll took.
		}
	case open >= 0:
		r := inst.Open[open]
		inst.Open = slices.Delete(inst.Open, open, open+1)
		e.began, e.delay, e.slow, in.ScheduledAt = r.Began, r.Delay, r.Slow, cmp.Or(in.ScheduledAt, r.Slot)
		w.logFinish(inst, in, nil, inst.addPast(id, e.began, cmp.Or(in.Duration, in.now.Sub(e.began)), e.outcome))
	default:
		// Its start was never sent, or was lost. Without ids, it may also be the run that timed out.
		e.overran = id == 0 && inst.lastTimedOut()
		inst.SendsStarts = e.overran
		w.logUnpaired(inst, in, inst.addPast(id, e.began, in.Duration, e.outcome))
		if current {
			inst.advanceSlot(in)
		}
	}
	if !e.began.Before(inst.Unwatched) {
		inst.Unwatched = time.Time{}
	}
	w.judge(inst, in, e)
}
