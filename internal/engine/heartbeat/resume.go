package heartbeat

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	// reconnectWait allows for an agent's exporter, which has backed off while its gateway was down.
	reconnectWait = 45 * time.Second
	// Debian's cron runs slots again only when the clock goes back by more than this.
	cronCorrection = 3 * time.Hour
)

// Resume takes up the loaded state under the current lists, and reports the downtime.
func (w *Watch) Resume(down clock.Gap, lists Lists) {
	now, parsed := down.To, crons{}
	w.Faults().Seed(w.resolved.Alerts, now)
	for key, j := range w.jobs.All() {
		j.key = key
		w.index(j, parsed)
		w.console.SetPaused(j.Spec.Game, j.Spec.Name, j.Paused, time.Time{})
	}
	for key, inst := range w.instances.All() {
		inst.job = w.jobs.Get(inst.Job)
		if inst.job == nil {
			// Its job's row was unreadable. The table's own Delete would index rows that have no job yet.
			w.instances.Table.Delete(key)
			continue
		}
		inst.Job, inst.job.instances = inst.job.key, append(inst.job.instances, inst)
		// A local poller stopped with the collector, even if that was killed. If it is still configured, it checks in at once.
		if inst.job.Origin == fromPoller && inst.job.Local {
			inst.StoppedAt = now
		}
	}
	for key, inc := range w.incidents.All() {
		inc.key = key
		w.listOnJob(inc, true)
	}
	for _, j := range w.jobs.All() {
		if len(j.instances) == 0 {
			w.addFirstInstances(j, now) // Its instances' rows were unreadable.
		}
	}
	w.Configure(lists, now)
	w.Skip(down)
}

// Skip excuses what could not be seen in a gap, and reports it.
func (w *Watch) Skip(down clock.Gap) {
	now := down.To
	if down.Duration() < 0 {
		w.setBack(down)
		down.From = now
	}
	w.reviewAll(now)
	for _, n := range w.nodes.All() {
		w.setState(n, n.State, agenda.Latest(n.Until, now.Add(missedCheckIns*n.Every+reconnectWait)))
	}
	unseen := map[*job]time.Time{}
	for _, inst := range w.instances.All() {
		first := w.excuseDowntime(inst, down)
		if !first.IsZero() && inst.job.Origin != fromPoller {
			unseen[inst.job] = agenda.Earliest(unseen[inst.job], first)
		}
	}
	if len(unseen) > 0 || down.Duration() > 0 && down.Duration() >= w.settings.MinDowntime {
		w.raiseDowntime(down, unseen)
	}
}

// TellLoss raises store_lost.
func (w *Watch) TellLoss(what string, now time.Time) {
	w.raise(occurrence{life: alert.StoreLostLife, repeat: defaultRepeat, Alert: alert.Alert{
		Type: alert.TypeStoreLost, Severity: alert.Error, Summary: alert.StoreLostSummary, LatestError: w.redactor.Head(what, redact.MaxText),
	}}, now)
}

// setBack finishes what the runner began when it moved the stored times. It moves
// the slots and past runs, which the runner leaves alone.
func (w *Watch) setBack(gap clock.Gap) {
	for _, inst := range w.instances.All() {
		for i := range inst.Past {
			inst.Past[i].At = gap.Move(time.UnixMilli(inst.Past[i].At)).UnixMilli()
		}
		if !inst.job.followsCalendar() {
			inst.Slot = gap.Move(inst.Slot)
		} else if -gap.Duration() > cronCorrection {
			inst.Slot = inst.job.slotAfter(gap.To)
		}
		w.save(inst)
	}
}

// excuseDowntime excuses the slots and runs whose deadlines fell in the downtime, and returns the
// time of the first.
func (w *Watch) excuseDowntime(inst *instance, down clock.Gap) (first time.Time) {
	now, j := down.To, inst.job
	changed := len(inst.Open) > 0 || inst.stopped()
	if inst.stopped() {
		inst.StoppedAt = now
	}
	for i := range inst.Open {
		inst.Open[i].SpansDowntime = true
	}
	lost := inst.removeOpen(func(r run) bool {
		return j.Origin == fromPoller || !r.Deadline.After(now) && r.Deadline.After(down.From)
	})
	w.excuse(inst, lost)
	for _, r := range lost {
		first = agenda.Earliest(first, r.Began)
	}
	// A slot that came while jobwatch was up, and whose grace is still running, is still expected.
	slot, deadline := inst.Slot, inst.Slot.Add(j.Spec.grace())
	if !slot.IsZero() && !slot.After(now) && deadline.After(down.From) && (slot.After(down.From) || !deadline.After(now)) {
		first, changed = agenda.Earliest(first, slot), true
		w.endUnfinished(inst, run{Began: slot, SpansDowntime: true}, 0, excused)
		inst.passSlots(now)
	} else if !slot.IsZero() && !slot.After(now) && deadline.After(now) && down.Duration() > 0 {
		inst.DownInSlot, changed = slot, true
	}
	w.agenda.Set(inst, inst.nextDue())
	w.shareTolerance(inst)
	if changed {
		w.save(inst)
	}
	if j.Paused || inst.stopped() {
		return time.Time{}
	}
	return first
}
