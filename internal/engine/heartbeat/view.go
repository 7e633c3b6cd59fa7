package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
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
	}
	return w.resolved.List(query, console.View(top.Sorted(), func(inc *incident) console.Incident { return inc.view(alert.Firing, now) }))
}

// Jobs implements [console.JobSource].
func (w *Watch) Jobs(query console.Query) console.List[console.Job] {
	top := console.NewTop(query.Limit, func(a, b *job) int { return console.CompareJobs(a.sortKey(), b.sortKey()) })
	for _, j := range w.jobs.All() {
		var state string // It is costly, and needed only if the query has one.
		if query.State != "" {
			state = j.state()
		}
		if query.Selects(state, j.Spec.Name, j.Spec.Game) && query.Matches(func() alert.Alert { return alert.Alert{Job: j.Spec.Name, Game: j.Spec.Game} }) {
			top.Add(j)
		}
	}
	return console.View(top.Sorted(), (*job).view)
}

// sortKey returns only the fields of the job's view by which jobs are sorted.
func (j *job) sortKey() console.Job {
	v := console.Job{Name: j.Spec.Name, Game: j.Spec.Game}
	if len(j.incidents) > 0 {
		v.State = console.JobFailing
	}
	return v
}

func (j *job) state() string {
	switch {
	case j.Paused:
		return console.JobPaused
	case len(j.incidents) > 0:
		return console.JobFailing
	case slices.ContainsFunc(j.instances, func(inst *instance) bool { return len(inst.Open) > 0 }):
		return console.JobRunning
	case slices.ContainsFunc(j.instances, func(inst *instance) bool { return len(inst.Past) > 0 && !inst.LastCheckIn.IsZero() }):
		return console.JobOK
	}
	return console.JobNew
}

func (j *job) view() console.Job {
	v := j.sortKey()
	v.State, v.OpenTypes = j.state(), slices.Sorted(slices.Values(j.incidents))
	v.Schedule = j.Spec.expression().String()
	if j.onEachNode() {
		v.Nodes = len(j.instances)
	}
	for _, inst := range j.instances {
		if inst.LastCheckIn.After(v.LastCheckIn) {
			v.LastCheckIn, v.Deployment = inst.LastCheckIn, inst.Order.current()
		}
		v.NextDeadline = agenda.Earliest(v.NextDeadline, inst.deadline())
		for _, p := range inst.Past {
			v.Runs = append(v.Runs, console.Run{At: time.UnixMilli(p.At), Outcome: p.Outcome.String(), Seconds: float64(p.Seconds)})
		}
		for _, r := range inst.Open {
			v.Runs = append(v.Runs, console.Run{At: r.Began, Outcome: "running"})
		}
	}
	slices.SortStableFunc(v.Runs, func(a, b console.Run) int { return a.At.Compare(b.At) })
	v.Runs = v.Runs[max(0, len(v.Runs)-keptRuns):]
	return v
}

// Pause stops or resumes the watching of a job. Pausing resolves its alerts.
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
		}
		inst.Slot, inst.Open, inst.Missing = j.slotAfter(now), nil, false
		w.save(inst)
	}
	return nil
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
