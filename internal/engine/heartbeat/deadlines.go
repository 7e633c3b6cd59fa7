package heartbeat

import (
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

func (inst *instance) due(w *Watch, now time.Time) {
	if inst.stopped() {
		w.remove(inst.job, now) // A poller that did not come back.
		return
	}
	w.resolveCalm(inst, now)
	w.raiseSlow(inst, now)
	for _, r := range inst.removeOpen(func(r run) bool { return !now.Before(r.Deadline) }) {
		w.timeOut(inst, r, now)
	}
	grace := inst.job.Spec.grace()
	if slot := inst.Slot; !slot.IsZero() && !now.Before(slot.Add(grace)) {
		// After a step of the clock, the slots that it passed over count as one.
		inst.passSlots(agenda.Latest(slot, now.Add(-grace)))
		switch {
		case inst.onlyOldRanIn(slot):
			w.raiseOldDeployment(inst, slot, now)
		case !inst.stillPolling():
			w.miss(inst, alert.Alert{ScheduledAt: slot, LatestError: inst.missedStartText(slot)}, now)
		}
	}
	w.save(inst)
}

// passSlots moves to the first slot after until.
func (inst *instance) passSlots(until time.Time) {
	if every := inst.job.Spec.Every; every > 0 {
		until = until.Add(-until.Sub(inst.Slot) % every)
	}
	inst.Slot = inst.job.slotAfter(until)
}

// stillPolling reports whether a poller is still in a poll that has outlasted its interval. That
// raises job_missed_finish, so the slots that it misses raise nothing more.
func (inst *instance) stillPolling() bool {
	return inst.job.Origin == fromPoller && (len(inst.Open) > 0 || inst.lastTimedOut())
}

func (inst *instance) lastTimedOut() bool {
	return len(inst.Past) > 0 && inst.Past[len(inst.Past)-1].Outcome == timedOut
}

// missedStartText shows the zone and the last check-in, since a wrong zone is a common cause.
func (inst *instance) missedStartText(slot time.Time) string {
	last := "it has never checked in"
	if !inst.LastCheckIn.IsZero() {
		last = "the last check-in was at " + timeText(inst.LastCheckIn)
	}
	if slot.Equal(inst.DownInSlot) {
		last += "; jobwatch was down for part of that time, and may have missed a ping that was not retried"
	}
	return fmt.Sprintf("no start within %v of %s (%v); %s", inst.job.Spec.grace(), timeText(slot), inst.job.Spec.expression(), last)
}

func timeText(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func (w *Watch) miss(inst *instance, a alert.Alert, now time.Time) {
	n := inst.occurrence(alert.TypeMissedStart, "did not start", a)
	n.at = a.ScheduledAt
	// Every node misses a cron slot at the same instant.
	if inst.job.followsCalendar() {
		n.gather = min(n.gather, gatherDeadlines)
	}
	if w.isOnLostNode(inst) {
		w.endUnfinished(inst, run{Began: a.ScheduledAt}, 0, excused)
		return
	}
	w.endUnfinished(inst, run{Began: a.ScheduledAt}, 0, missed)
	inst.Missing, inst.BadAt = true, agenda.Latest(inst.BadAt, a.ScheduledAt)
	inst.countBad(run{}, now)
	inst.tolerate(a.ScheduledAt.Add(-jobid.Slack), now, now) // It may have crashed before it could report its start.
	w.raiseFault(inst, badRuns, n, now)
}

func (w *Watch) timeOut(inst *instance, r run, now time.Time) {
	limit := r.Deadline.Sub(r.Began).Round(time.Millisecond)
	a := alert.Alert{RunID: r.RunID, ScheduledAt: r.Slot, LatestError: fmt.Sprintf("started at %s, and had not finished %v later", timeText(r.Began), limit)}
	if r.SpansDowntime {
		a.LatestError += "; jobwatch was down for part of that time, and may have missed the finish"
	}
	n := inst.occurrence(alert.TypeMissedFinish, "did not finish", a)
	n.at = w.silencedDuring(r, n.Alert)
	if w.isOnLostNode(inst) {
		w.endUnfinished(inst, r, 0, excused)
		return
	}
	w.endUnfinished(inst, r, limit, timedOut)
	inst.BadAt = agenda.Latest(inst.BadAt, r.Began)
	inst.countBad(r, now)
	inst.tolerate(r.Began.Add(-jobid.Slack), time.Time{}, now)
	w.raiseFault(inst, badRuns, n, now)
}

// silencedDuring returns a time in the run at which a silence covered it, or the zero time. The
// maintenance that cut a run short may be over long before its deadline.
func (w *Watch) silencedDuring(r run, a alert.Alert) time.Time {
	a.Status = alert.Firing
	if s, found := w.console.Silences(r.Began, r.Deadline).Longest(a); found {
		return agenda.Latest(s.Start, r.Began)
	}
	return time.Time{}
}

// isOnLostNode reports whether the instance's node has stopped, or has an alert of its own.
func (w *Watch) isOnLostNode(inst *instance) bool {
	host := w.nodes.Get(inst.Node)
	return host != nil && host.State != alive
}
