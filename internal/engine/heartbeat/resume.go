package heartbeat

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	// reconnect allows for an agent's exporter, which has backed off while its gateway was down.
	reconnect = 45 * time.Second
	// downtimeLife is how long the alert stays open, and so a crash loop one incident.
	downtimeLife = 15 * time.Minute
	// Debian's cron runs slots again only when the clock goes back by more than this.
	cronCorrection = 3 * time.Hour
	namedJobs      = 20
)

// Resume takes up the loaded state under the current lists, and reports the downtime.
func (w *Watch) Resume(down clock.Gap) {
	now, parsed := down.To, crons{}
	for key, j := range w.jobs.All() {
		j.key = key
		w.index(j, parsed)
	}
	for _, t := range w.tracks.All() {
		t.job = w.jobs.Get(t.Job)
		t.Job, t.job.tracks = t.job.key, append(t.job.tracks, t)
	}
	for key, t := range w.troubles.All() {
		t.key = key
		w.listTrouble(t, true)
		w.agenda.Set(t, agenda.Earliest(t.TellAt, t.EndAt))
	}
	w.rotatedAt = now
	w.Configure(w.Lists, now)
	w.Skip(down)
}

// Skip excuses what could not be seen in a gap, and reports it.
func (w *Watch) Skip(down clock.Gap) {
	now := down.To
	if down.Duration() < 0 {
		w.setBack(down)
		down.From = now
	}
	for _, n := range w.nodes.All() {
		w.setState(n, n.State, agenda.Latest(n.Until, now.Add(missedBeats*n.Every+reconnect)))
	}
	unseen := map[*job]time.Time{}
	for _, t := range w.tracks.All() {
		if first := w.excuseDowntime(t, down); !first.IsZero() && t.job.Origin != fromPoller {
			unseen[t.job] = agenda.Earliest(unseen[t.job], first)
		}
	}
	if len(unseen) > 0 || down.Duration() > 0 && down.Duration() >= w.settings.MinDowntime {
		w.raise(notice{Alert: downtimeAlert(down, unseen), repeat: time.Minute, life: downtimeLife}, now)
	}
}

// setBack follows the stored times, which have been moved with the clock. Cron slots are not.
func (w *Watch) setBack(gap clock.Gap) {
	w.sweepAt = gap.To
	for _, t := range w.troubles.All() {
		w.agenda.Set(t, agenda.Earliest(t.TellAt, t.EndAt))
	}
	for _, t := range w.tracks.All() {
		if t.job.cron == nil {
			t.Slot = gap.Move(t.Slot)
		} else if -gap.Duration() > cronCorrection {
			t.Slot = t.job.slotAfter(gap.To)
		}
		w.save(t)
	}
}

// excuseDowntime gives up on what could not be seen, and returns the first such slot or run.
func (w *Watch) excuseDowntime(t *track, down clock.Gap) (first time.Time) {
	now, j := down.To, t.job
	changed := len(t.Open) > 0 || t.stopped()
	if t.stopped() {
		t.StoppedAt = now
	}
	for i := range t.Open {
		t.Open[i].Blind = true
	}
	t.Open = slices.DeleteFunc(t.Open, func(r run) bool {
		lost := j.Origin == fromPoller || !r.Deadline.After(now) && r.Deadline.After(down.From)
		if lost {
			first = agenda.Earliest(first, r.Began)
			t.remember(r.ID, r.Began, 0, excused)
		}
		return lost
	})
	// A slot that came while jobwatch was up, and whose grace is still running, is still expected.
	slot, deadline := t.Slot, t.Slot.Add(j.Spec.grace())
	if !slot.IsZero() && !slot.After(now) && deadline.After(down.From) && (slot.After(down.From) || !deadline.After(now)) {
		first, changed = agenda.Earliest(first, slot), true
		t.remember(0, slot, 0, excused)
		t.passSlots(now)
	}
	if w.agenda.Set(t, t.deadline()); changed {
		w.save(t)
	}
	if j.Paused || t.stopped() {
		return time.Time{}
	}
	return first
}

func downtimeAlert(down clock.Gap, unseen map[*job]time.Time) alert.Alert {
	how := map[clock.Cause]string{
		clock.Stop: "a clean stop", clock.Crash: "a crash or a kill", clock.Stall: "a storage failure, a full queue, a freeze or a step of the clock",
	}[down.Cause]
	a := alert.Alert{
		Type: alert.TypeDowntime, Severity: alert.Warning, Event: string(down.Cause),
		Summary:     fmt.Sprintf("jobwatch was down for %v after %s", down.Duration().Round(time.Second), how),
		LatestError: fmt.Sprintf("down from %s to %s", timeText(down.From), timeText(down.To)),
	}
	if len(unseen) == 0 {
		return a
	}
	a.Summary += ", and could not watch " + alert.Plural(len(unseen), "job")
	jobs := slices.SortedFunc(maps.Keys(unseen), func(a, b *job) int { return strings.Compare(a.Spec.Name, b.Spec.Name) })
	for _, j := range jobs[:min(len(jobs), namedJobs)] {
		a.LatestError += fmt.Sprintf("\n%s, from its run of %s", strings.TrimSuffix(j.Spec.Name+" on "+j.Spec.Game, " on "), timeText(unseen[j]))
	}
	if len(jobs) > namedJobs {
		a.LatestError += fmt.Sprintf("\nand %d more", len(jobs)-namedJobs)
	}
	a.LatestError = redact.Cut(a.LatestError, redact.MaxText)
	return a
}
