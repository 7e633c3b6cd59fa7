package heartbeat

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// Incidents implements [console.IncidentSource].
func (w *Watch) Incidents(query console.Query, now time.Time) console.List[console.Incident] {
	top := console.NewTop(query.Limit, func(a, b *trouble) int {
		if a.Alert.Severity != b.Alert.Severity {
			return cmp.Compare(b.Alert.Severity.Number(), a.Alert.Severity.Number())
		}
		return cmp.Or(b.Alert.FirstSeen.Compare(a.Alert.FirstSeen), cmp.Compare(a.Alert.IncidentKey, b.Alert.IncidentKey))
	})
	for _, t := range w.troubles.All() {
		if a := &t.Alert; query.SelectsIncident(alert.Firing, a.IncidentKey, a.Game, a.Job, a.ErrorClass, a.LatestError) {
			top.Add(t)
		}
	}
	return w.resolved.List(query, console.View(top.Sorted(), func(t *trouble) console.Incident { return t.view(alert.Firing, now) }))
}

// Jobs implements [console.JobSource].
func (w *Watch) Jobs(query console.Query) console.List[console.Job] {
	top := console.NewTop(query.Limit, func(a, b *job) int { return console.CompareJobs(a.rank(), b.rank()) })
	for _, j := range w.jobs.All() {
		state := query.State
		if state != "" {
			state = j.state()
		}
		if query.Selects(state, j.Spec.Name, j.Spec.Game) {
			top.Add(j)
		}
	}
	return console.View(top.Sorted(), (*job).view)
}

// rank has as much of the job's view as orders it.
func (j *job) rank() console.Job {
	v := console.Job{Name: j.Spec.Name, Game: j.Spec.Game}
	if len(j.troubles) > 0 {
		v.State = console.JobFailing
	}
	return v
}

func (j *job) state() string {
	switch {
	case j.Paused:
		return console.JobPaused
	case len(j.troubles) > 0:
		return console.JobFailing
	case slices.ContainsFunc(j.tracks, func(t *track) bool { return len(t.Open) > 0 }):
		return console.JobRunning
	case slices.ContainsFunc(j.tracks, func(t *track) bool { return len(t.Past) > 0 && !t.LastCheckIn.IsZero() }):
		return console.JobOK
	}
	return console.JobNew
}

func (j *job) view() console.Job {
	v := j.rank()
	v.State, v.OpenTypes = j.state(), slices.Sorted(slices.Values(j.troubles))
	if v.Schedule = j.Spec.expression().String(); j.onEachNode() {
		v.Nodes = len(j.tracks)
	}
	for _, t := range j.tracks {
		if t.LastCheckIn.After(v.LastCheckIn) {
			v.LastCheckIn, v.Deployment = t.LastCheckIn, t.Lineage.current()
		}
		v.NextDeadline = agenda.Earliest(v.NextDeadline, t.deadline())
		for _, p := range t.Past {
			v.Runs = append(v.Runs, console.Run{At: time.UnixMilli(p.At), Outcome: p.Outcome.String(), Seconds: float64(p.Seconds)})
		}
		for _, r := range t.Open {
			v.Runs = append(v.Runs, console.Run{At: r.Began, Outcome: "running"})
		}
	}
	slices.SortStableFunc(v.Runs, func(a, b console.Run) int { return a.At.Compare(b.At) })
	v.Runs = v.Runs[max(0, len(v.Runs)-keptRuns):]
	return v
}

// Pause stops or resumes the watching of a job. Pausing resolves its alerts.
func (w *Watch) Pause(game, name string, paused bool, now time.Time) error {
	j := cmp.Or(w.jobs.Get(jobKey(name, game)), w.shownAs(name, game), w.namesake(name, game))
	if j == nil {
		return console.ErrNotFound
	}
	if j.Paused == paused {
		return nil
	}
	j.Paused = paused
	w.jobs.Put(j.key, j)
	w.clear(troubleKey(alert.TypeUnknownJob, j.key), "", now)
	for _, t := range j.tracks {
		w.clearTrack(t, now, jobAlertTypes...)
		t.Slot, t.Open, t.Missing = j.slotAfter(now), nil, false
		w.save(t)
	}
	return nil
}

// shownAs finds a job by its redacted name.
func (w *Watch) shownAs(name, game string) *job {
	for _, j := range w.byName[strings.ToLower(name)] {
		if j.Spec.Game == game {
			return j
		}
	}
	return nil
}
