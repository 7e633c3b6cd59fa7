package heartbeat

import (
	"fmt"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

func (t *track) due(w *Watch, now time.Time) {
	if t.stopped() {
		w.remove(t.job, now) // A poller that did not come back.
		return
	}
	t.Open = slices.DeleteFunc(t.Open, func(r run) bool {
		overdue := !now.Before(r.Deadline)
		if overdue {
			w.timeOut(t, r, now)
		}
		return overdue
	})
	grace := t.job.Spec.grace()
	if slot := t.Slot; !slot.IsZero() && !now.Before(slot.Add(grace)) {
		// After a step of the clock, the slots that it passed over count as one.
		t.passSlots(agenda.Latest(slot, now.Add(-grace)))
		if !w.busy(t) {
			w.miss(t, alert.Alert{ScheduledAt: slot, LatestError: t.expectation(slot)}, now)
		}
	}
	w.save(t)
}

// passSlots moves to the first slot after until.
func (t *track) passSlots(until time.Time) {
	if every := t.job.Spec.Every; every > 0 {
		until = until.Add(-until.Sub(t.Slot) % every)
	}
	t.Slot = t.job.slotAfter(until)
}

// busy reports whether a poller is still in a poll that has outlasted its interval, which is
// already an alert.
func (w *Watch) busy(t *track) bool {
	return t.job.Origin == fromPoller && (len(t.Open) > 0 || len(t.Past) > 0 && t.Past[len(t.Past)-1].Outcome == timedOut)
}

// expectation shows the zone and the last check-in, since a wrong zone is a common cause.
func (t *track) expectation(slot time.Time) string {
	last := "it has never checked in"
	if !t.LastCheckIn.IsZero() {
		last = "the last check-in was at " + timeText(t.LastCheckIn)
	}
	return fmt.Sprintf("no start within %v of %s (%v); %s", t.job.Spec.grace(), timeText(slot), t.job.Spec.expression(), last)
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (w *Watch) miss(t *track, a alert.Alert, now time.Time) {
	n := t.about(alert.TypeMissedStart, "did not start", a)
	// Every node misses a cron slot at the same instant.
	if t.job.cron != nil {
		n.gather = min(n.gather, gatherDeadlines)
	}
	if w.excuses(t, n, a.ScheduledAt, a.ScheduledAt) {
		t.remember(0, a.ScheduledAt, 0, excused)
		return
	}
	t.remember(0, a.ScheduledAt, 0, missed)
	t.Missing, t.BadAt = true, agenda.Latest(t.BadAt, a.ScheduledAt)
	w.blame(t, n, now)
}

func (w *Watch) timeOut(t *track, r run, now time.Time) {
	limit := r.Deadline.Sub(r.Began).Round(time.Millisecond)
	a := alert.Alert{RunID: r.RunID, ScheduledAt: r.Slot, LatestError: fmt.Sprintf("started at %s, and had not finished %v later", timeText(r.Began), limit)}
	if r.Blind {
		a.LatestError += "; jobwatch was down for part of that time, and may have missed the finish"
	}
	n := t.about(alert.TypeMissedFinish, "did not finish", a)
	if w.excuses(t, n, r.Began, r.Deadline) {
		t.remember(r.ID, r.Began, 0, excused)
		return
	}
	t.remember(r.ID, r.Began, limit, timedOut)
	t.BadAt = agenda.Latest(t.BadAt, r.Began)
	w.blame(t, n, now)
}

// excuses reports whether a run was in planned maintenance, or on a node that has gone.
func (w *Watch) excuses(t *track, n notice, from, to time.Time) bool {
	if host := w.nodes.Get(t.Node); host != nil && host.State != alive {
		return true
	}
	n.Status = alert.Firing
	return w.silences(from, to).Cover(n.Alert)
}
