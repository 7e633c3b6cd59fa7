package heartbeat

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// Incidents implements [console.IncidentSource].
func (w *Watch) Incidents(query console.Query, now time.Time) console.List[console.Incident] {
	top := console.NewTop(query.Limit, func(a, b *incident) int {
		return cmp.Or(b.Alert.Severity.Compare(a.Alert.Severity), b.Alert.FirstSeen.Compare(a.Alert.FirstSeen),
			cmp.Compare(a.State.Key, b.State.Key))
	})
	for _, inc := range w.incidents.All() {
		if a := &inc.Alert; query.SelectsHold(inc.State.Hold) && query.SelectsIncident(alert.Firing, inc.State.Key, a.Game, a.Job, a.ErrorClass, a.LatestError) &&
			query.Matches(func() alert.Alert { return inc.alert(alert.Firing) }) {
			top.Add(inc)
		}
		query.GiveWay.Call()
	}
	open := top.Sorted()
	open.Items = slices.DeleteFunc(open.Items, func(inc *incident) bool { return !w.isOpen(inc) })
	return w.resolved.List(query, console.View(open, func(inc *incident) console.Incident {
		view := inc.view(alert.Firing, now)
		view.Note = w.recoveryNote(inc)
		return view
	}))
}

// running is the outcome that is shown for an open run.
const running = "running"

// VisitHeld implements [console.IncidentSource].
func (w *Watch) VisitHeld(visit func(console.Held), giveWay console.GiveWay) {
	for _, inc := range w.incidents.All() {
		if inc.State.Hold.Holds() {
			visit(console.HeldOf(inc.State.Key, alert.Firing, inc.State.Hold, &inc.Alert))
		}
		giveWay.Call()
	}
	w.resolved.VisitHeld(visit)
}

// Jobs implements [console.JobSource].
func (w *Watch) Jobs(query console.Query, now time.Time) console.List[console.Job] {
	top := console.NewTop(query.Limit, func(a, b rankedJob) int {
		query.GiveWay.Call() // A late page sorts every job.
		return compareRanked(a, b)
	})
	for _, j := range w.jobs.All() {
		if query.Matches(func() alert.Alert { return alert.Alert{Job: j.Spec.Name, Game: j.Spec.Game, Labels: j.Spec.Labels} }) && j.isSelected(query, now) {
			item := j.ranked()
			if query.Outline {
				item.rank = rankOther
			}
			top.Add(item)
		}
		query.GiveWay.Call()
	}
	list := top.Sorted()
	list.Items = list.Items[min(query.Skip, len(list.Items)):]
	return console.View(list, func(item rankedJob) console.Job {
		query.GiveWay.Call()
		if query.Outline {
			return item.outline()
		}
		return item.job.view(now)
	})
}

// isSelected works out the job's state and texts, which are costly, only for a query that needs them.
func (j *job) isSelected(query console.Query, now time.Time) bool {
	if query.Text == "" {
		return query.State == "" || query.State == j.state(now)
	}
	texts := append([]string{j.Spec.Name, j.Spec.expression().String()}, j.incidents...)
	if j.Spec.Game != "" {
		texts = append(texts, "on "+j.Spec.Game)
	}
	for name, value := range j.Spec.Labels {
		texts = append(texts, name+"="+value)
	}
	return query.Selects(j.state(now), texts...)
}

const (
	rankFailing = iota
	rankFailed
	rankOther
)

// A rankedJob keeps its place in a list, though its state may change during a scan.
type rankedJob struct {
	rank int
	job  *job
}

func (j *job) ranked() rankedJob {
	item := rankedJob{rank: rankOther, job: j}
	if len(j.incidents) > 0 && !j.Paused {
		item.rank = rankFailing
	}
	return item
}

// compareRanked agrees with [console.CompareJobs].
func compareRanked(a, b rankedJob) int {
	order := cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.job.Spec.Name, b.job.Spec.Name))
	if order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.job.Spec.Game, b.job.Spec.Game), strings.Compare(a.job.key, b.job.key))
}

func (item rankedJob) outline() console.Job {
	v := console.Job{ID: item.job.key, Name: item.job.Spec.Name, Game: item.job.Spec.Game}
	if item.rank == rankFailing {
		v.State = console.JobFailing
	}
	return v
}

func (j *job) scheduleInWords() string {
	switch {
	case j.cron != nil:
		return j.cron.Words()
	case j.Spec.Every > 0:
		return schedule.PeriodInWords(j.Spec.Every)
	}
	return ""
}

func (j *job) state(now time.Time) string {
	switch {
	case j.Paused:
		return console.JobPaused
	case len(j.incidents) > 0:
		return console.JobFailing
	case slices.ContainsFunc(j.instances, func(inst *instance) bool { return len(inst.Open) > 0 }):
		return console.JobRunning
	case slices.ContainsFunc(j.instances, func(inst *instance) bool { return !inst.stopped() && !inst.Slot.IsZero() && now.After(inst.Slot) }):
		return console.JobLate
	case slices.ContainsFunc(j.instances, (*instance).lastRunWasBad):
		return console.JobFailed
	case slices.ContainsFunc(j.instances, func(inst *instance) bool { return len(inst.Past) > 0 && !inst.LastCheckIn.IsZero() }):
		return console.JobOK
	}
	return console.JobNew
}

// lastRunWasBad passes over the runs that say nothing of the job's health.
func (inst *instance) lastRunWasBad() bool {
	for _, p := range slices.Backward(inst.Past) {
		if p.Outcome != excused && p.Outcome != stale {
			return p.Outcome != succeeded
		}
	}
	return false
}

func (j *job) view(now time.Time) console.Job {
	v := j.ranked().outline()
	v.State, v.OpenTypes = j.state(now), slices.Sorted(slices.Values(j.incidents))
	v.Schedule, v.ScheduleWords = j.Spec.expression().String(), j.scheduleInWords()
	if j.onEachNode() {
		v.Nodes = len(j.instances)
	}
	for _, inst := range j.instances {
		if inst.LastCheckIn.After(v.LastCheckIn) {
			v.LastCheckIn, v.Deployment = inst.LastCheckIn, inst.Order.current()
		}
		v.NextDeadline = agenda.Earliest(v.NextDeadline, inst.deadline())
		v.Unwatched = agenda.Latest(v.Unwatched, inst.Unwatched)
		for _, p := range inst.Past {
			v.Runs = append(v.Runs, console.Run{At: time.UnixMilli(p.At), Outcome: p.Outcome.String(), Seconds: float64(p.Seconds)})
		}
		for _, r := range inst.Open {
			v.Runs = append(v.Runs, console.Run{At: r.Began, Outcome: running})
		}
	}
	slices.SortStableFunc(v.Runs, func(a, b console.Run) int { return a.At.Compare(b.At) })
	v.Runs = v.Runs[max(0, len(v.Runs)-keptRuns):]
	return v
}

// Pause stops or resumes the watching of a job. Pausing resolves its alerts. A run that is open stays
// so, and if it has hung, that is told once the job is resumed.
func (w *Watch) Pause(game, name string, paused bool, now time.Time) error {
	j := cmp.Or(w.jobs.Get(jobid.Key(name, game)), w.findByShownName(name, game), w.findByName(name, game))
	if j == nil {
		return console.ErrNotFound
	}
	if j.Paused == paused {
		return nil
	}
	j.Paused = paused
	w.jobs.Put(j.key, j)
	w.console.SetPaused(j.Spec.Game, j.Spec.Name, paused, now)
	w.clear(keyOf(alert.TypeUnknownJob, j.key), "", now)
	for _, inst := range j.instances {
		if paused {
			w.clearInstance(inst, now, jobAlertTypes...)
			inst.Standing = nil
		}
		w.excuse(inst, inst.removeOpen(func(r run) bool { return now.After(r.Deadline) && inst.hasSucceededSince(r.Began) }))
		inst.Slot, inst.Missing = j.slotAfter(now), false
		w.save(inst)
	}
	return nil
}

func (inst *instance) hasSucceededSince(at time.Time) bool {
	return slices.ContainsFunc(inst.Past, func(p pastRun) bool { return p.Outcome == succeeded && p.At > at.UnixMilli() })
}

// findByShownName finds a job by its redacted name.
func (w *Watch) findByShownName(name, game string) *job {
	for _, j := range w.byName[jobid.Fold(name)] {
		if j.Spec.Game == game {
			return j
		}
	}
	return nil
}
