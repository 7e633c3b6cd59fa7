package heartbeat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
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

func (w *Watch) take(t *track, in *arrival) {
	defer w.save(t)
	// A run from before the stop may still finish, which does not mean that the job is back.
	if t.LastCheckIn = in.now; t.stopped() && t.past(in.runID()) == nil {
		t.StoppedAt, t.Slot = time.Time{}, t.job.slotAfter(in.now)
	}
	switch in.Status {
	case checkin.Start:
		w.start(t, in)
	case checkin.Success, checkin.Failure:
		w.finish(t, in)
	case checkin.Missed:
		w.skip(t, in)
	case checkin.Overlap:
		t.meet(in)
		w.overlap(t, in)
	case checkin.Stop:
		for _, r := range t.Open {
			t.remember(r.ID, r.Began, 0, excused)
		}
		t.StoppedAt, t.Open = in.now, nil
	}
}

// meet notes that a run has begun.
func (t *track) meet(in *arrival) {
	j, at := t.job, cmp.Or(in.ScheduledAt, in.now)
	if t.Missing = false; j.cron == nil || t.Slot.IsZero() {
		t.Slot = j.slotAfter(in.now)
		return
	}
	// A run long before the slot is a late or a manual one, and the slot is still expected.
	if early := t.Slot.Sub(at); early <= 0 || early <= min(maxEarly, j.slotAfter(t.Slot).Sub(t.Slot)/4) {
		t.Slot = j.slotAfter(agenda.Latest(t.Slot, agenda.Earliest(at, in.now)))
	}
}

func (w *Watch) start(t *track, in *arrival) {
	id, j := in.runID(), t.job
	if id != 0 && (t.past(id) != nil || slices.ContainsFunc(t.Open, func(r run) bool { return r.ID == id })) {
		return // A repeat, or overtaken by its finish.
	}
	if w.isCurrent(t, in) {
		t.meet(in)
	}
	if last := len(t.Open) - 1; j.Origin == unknown || id == 0 && last >= 0 && in.now.Sub(t.Open[last].Began) < retryWindow {
		return
	}
	t.Open = slices.DeleteFunc(t.Open, func(r run) bool {
		// A poller runs one poll at a time, so it was killed during the other.
		over := r.Blind && id == 0 || j.Origin == fromPoller
		if over {
			t.remember(r.ID, r.Began, 0, excused)
		}
		return over
	})
	if slices.ContainsFunc(t.Open, func(r run) bool { return !r.Blind }) {
		w.overlap(t, in)
	}
	if len(t.Open) < maxOpenRuns {
		t.Open = append(t.Open, run{
			ID: id, RunID: w.redactor.For(in.record).Attribute(record.RunID, in.RunID), Slot: in.ScheduledAt,
			Began: in.now, Deadline: in.now.Add(j.maxRuntime(in)),
		})
	}
}

// maxRuntime reads a check-in's deadline as a length of time, so that its clock does not matter.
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

func (w *Watch) overlap(t *track, in *arrival) {
	// A scheduler that reports an overlap may then start the same slot.
	if !t.job.Spec.AllowOverlap && !w.counted(t, alert.TypeOverlap, in.ScheduledAt) {
		w.blame(t, t.about(alert.TypeOverlap, "was due while its last run was still going", w.evidence(in)), in.now)
	}
}

// skip takes a scheduler's word that it passed over a slot.
func (w *Watch) skip(t *track, in *arrival) {
	if !w.counted(t, alert.TypeMissedStart, in.ScheduledAt) {
		t.meet(in)
		a := w.evidence(in)
		a.ScheduledAt = agenda.Earliest(cmp.Or(a.ScheduledAt, in.now), in.now)
		w.miss(t, a, in.now)
	}
}

func (w *Watch) counted(t *track, alertType string, slot time.Time) bool {
	open := w.troubles.Get(troubleKey(alertType, t.Job))
	return open != nil && open.Nodes[t.Node] && !slot.IsZero() && open.Alert.ScheduledAt.Equal(slot)
}

func (t *track) past(id uint64) *pastRun {
	if i := slices.IndexFunc(t.Past, func(p pastRun) bool { return p.ID == id }); i >= 0 && id != 0 {
		return &t.Past[i]
	}
	return nil
}

// close ends the open run with that id or, where either side has none, the newest.
func (t *track) close(id uint64) (closed run, found bool) {
	i := slices.IndexFunc(t.Open, func(r run) bool { return id != 0 && r.ID == id })
	for j := len(t.Open) - 1; i < 0 && j >= 0; j-- {
		if id == 0 || t.Open[j].ID == 0 {
			i = j
		}
	}
	if i < 0 {
		return run{}, false
	}
	closed = t.Open[i]
	t.Open = slices.Delete(t.Open, i, i+1)
	return closed, true
}

func (w *Watch) finish(t *track, in *arrival) {
	id, how := in.runID(), succeeded
	if in.Status == checkin.Failure {
		how = failed
	}
	past := t.past(id)
	if past != nil && (past.Outcome == how || past.Outcome == stale && how == succeeded) {
		return
	}
	current, began, took := w.isCurrent(t, in), in.now, in.Duration
	if !current && how == succeeded {
		how = stale
	}

	late := past != nil && past.Outcome == timedOut
	if late && t.job.Origin == fromPoller {
		t.Slot = t.job.slotAfter(in.now) // It could not poll in the slots that this poll took.
	}
	if past != nil {
		began, past.Outcome = time.UnixMilli(past.At).Add(time.Millisecond), how
		past.Seconds = float32(cmp.Or(took, in.now.Sub(began)).Seconds())
	} else if r, found := t.close(id); found {
		began, in.ScheduledAt = r.Began, cmp.Or(in.ScheduledAt, r.Slot)
		t.remember(id, began, cmp.Or(took, in.now.Sub(began)), how)
	} else {
		// Its start was never sent, or was lost.
		if t.remember(id, began, took, how); current {
			t.meet(in)
		}
	}

	switch {
	case how == failed:
		t.BadAt, t.FailedAt = agenda.Latest(t.BadAt, began), agenda.Latest(t.FailedAt, in.At)
		what := "failed"
		if in.ExitStatus != 0 {
			what = fmt.Sprintf("failed with exit status %d", in.ExitStatus)
		}
		w.blame(t, t.about(alert.TypeFailed, what, w.evidence(in)), in.now)
	case how == stale || began.Before(t.BadAt) || in.At.Before(t.FailedAt):
	case late && t.job.Origin == fromPoller:
		// A poller that is always too slow is one incident, and not one for each poll.
		w.clearTrack(t, in.now, alert.TypeFailed, alert.TypeMissedStart)
	case len(t.Open) > 0:
		w.clearTrack(t, in.now, alert.TypeFailed, alert.TypeMissedStart, alert.TypeMissedFinish)
	default:
		w.clearTrack(t, in.now, jobAlertTypes...)
	}
}
