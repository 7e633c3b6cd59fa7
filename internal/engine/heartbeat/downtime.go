package heartbeat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	// downtimeLife is how long the incident stays open, so that a crash loop is one incident.
	downtimeLife = 15 * time.Minute
	namedJobs    = 20
)

// unwatched is the jobs that the downtimes of one incident have kept from view.
//
// A downtime is first told plainly. It concerns more than those jobs, and their labels or severity could keep
// it from a default or a route with `not`, or put it under one team's silence. A second alert takes their routes.
type unwatched struct {
	// Since has the first such run of each, by the job's key.
	Since map[string]time.Time `cbor:"1,keyasint,omitempty" clock:"fixed"`
	// News, if set, says why an alert is owed. Repeats is as in [alert.Alert], for that alert.
	News    string `cbor:"2,keyasint,omitempty"`
	Repeats int64  `cbor:"3,keyasint,omitempty"`
	// Awaited has the keys of the jobs whose check-ins may yet come, by a retry, until RouteAt.
	Awaited []string  `cbor:"4,keyasint,omitempty"`
	RouteAt time.Time `cbor:"5,keyasint,omitzero"`
	// ToldLabels has those of the last alert that had any.
	ToldLabels map[string]string `cbor:"6,keyasint,omitempty"`
}

// raiseDowntime names the jobs of the incident's earlier downtimes too, since its alert replaces theirs.
func (w *Watch) raiseDowntime(down clock.Gap, unseen map[*job]time.Time) {
	former := cmp.Or(w.incidents.Get(keyOf(alert.TypeDowntime, "")), &incident{})
	u := former.Unwatched
	u.Since, u.Repeats = map[string]time.Time{}, 0
	var earlier, added []*job
	for key, at := range former.Unwatched.Since {
		if j := w.jobs.Get(key); j != nil {
			u.Since[key], earlier = at, append(earlier, j)
		}
	}
	for j, at := range unseen {
		_, known := u.Since[j.key]
		if !known {
			u.Since[j.key], added = at, append(added, j)
		}
		if !known || former.State.IsAcknowledged() {
			u.News, u.Awaited, u.RouteAt = furtherRuns, append(u.Awaited, j.key), cmp.Or(u.RouteAt, down.To.Add(reconnectWait))
		}
	}
	// The list may be cut, so what matters most comes first.
	slices.SortFunc(added, compareUrgency)
	slices.SortFunc(earlier, compareUrgency)
	a := downtimeAlert(down, slices.Concat(added, earlier), u.Since)
	a.Severity = cmp.Or(former.State.ToldSeverity, a.Severity)
	if former.Unwatched.News == theirRoutes && u.RouteAt.IsZero() {
		a.Severity, a.Labels = former.Alert.Severity, former.Alert.Labels // A hold has kept that alert back.
	}
	w.raise(occurrence{Alert: a, repeat: time.Minute, life: downtimeLife, unwatched: u}, down.To)
}

// takeRoutes gives a downtime the severity and the shared labels of the most severe jobs that it has hidden.
func (w *Watch) takeRoutes(inc *incident, now time.Time) {
	u, a := &inc.Unwatched, &inc.Alert
	var jobs []*job
	for _, key := range u.Awaited {
		if j := w.jobs.Get(key); j != nil && w.mayHaveFailedUnseen(j, now) {
			jobs = append(jobs, j)
		}
	}
	u.Awaited, u.RouteAt = nil, time.Time{}
	w.incidents.Put(inc.key, inc)
	if len(jobs) == 0 {
		return
	}
	highest := slices.MinFunc(jobs, compareUrgency).severity()
	a.Labels = sharedLabels(slices.DeleteFunc(jobs, func(j *job) bool { return j.severity() != highest }))
	a.SetPlace("", "")
	switch {
	case highest == alert.Critical && a.Severity != highest:
		a.Severity, u.News = highest, theirRoutes
	case len(a.Labels) > 0 && u.News == "" && !inc.State.Hold.Holds():
		u.News, u.Repeats = theirRoutes, inc.State.Version
	case len(a.Labels) > 0:
		u.News = theirRoutes
	}
}

// mayHaveFailedUnseen reports whether nothing has been heard of a job's run since, and its failure would have been told.
func (w *Watch) mayHaveFailedUnseen(j *job, now time.Time) bool {
	for _, inst := range j.instances {
		isRunning := slices.ContainsFunc(inst.Open, func(r run) bool { return !r.Began.Before(inst.Unwatched) })
		failure := inst.occurrence(alert.TypeFailed, "", alert.Alert{Status: alert.Firing}).Alert
		if !inst.Unwatched.IsZero() && !isRunning && !j.Paused && !w.console.Silences(now, now).Hold(failure).Holds() {
			return true
		}
	}
	return false
}

// resolution leaves out the routes that a downtime has yet to take, since they have heard nothing of it.
func (inc *incident) resolution() alert.Alert {
	a := inc.alert(alert.Resolved)
	if a.Type == alert.TypeDowntime {
		a.Severity, a.Labels, a.Host, a.Environment = cmp.Or(inc.State.ToldSeverity, a.Severity), inc.Unwatched.ToldLabels, "", ""
		a.SetPlace("", "")
	}
	return a
}

func (j *job) severity() alert.Severity { return cmp.Or(j.Spec.Severity, alert.Error) }

func compareUrgency(a, b *job) int {
	return cmp.Or(b.severity().Compare(a.severity()), strings.Compare(a.Spec.Name, b.Spec.Name), strings.Compare(a.Spec.Game, b.Spec.Game))
}

func sharedLabels(jobs []*job) map[string]string {
	shared := maps.Clone(jobs[0].Spec.Labels)
	for _, j := range jobs[1:] {
		maps.DeleteFunc(shared, func(name, value string) bool { return j.Spec.Labels[name] != value })
	}
	return shared
}

func downtimeAlert(down clock.Gap, jobs []*job, since map[string]time.Time) alert.Alert {
	how := map[clock.Cause]string{
		clock.Stop: "a clean stop", clock.Crash: "a crash or a kill", clock.Stall: "a storage failure, a full queue, a freeze or a step of the clock",
	}[down.Cause]
	a := alert.Alert{
		Type: alert.TypeDowntime, Severity: alert.Warning, Event: string(down.Cause),
		Summary:     fmt.Sprintf("jobwatch was down for %v after %s", down.Duration().Round(time.Second), how),
		LatestError: fmt.Sprintf("down from %s to %s", timeText(down.From), timeText(down.To)),
	}
	if len(jobs) == 0 {
		return a
	}
	a.Summary += ", and could not watch " + alert.Plural(len(jobs), "job")
	for _, j := range jobs[:min(len(jobs), namedJobs)] {
		a.LatestError += fmt.Sprintf("\n%s, from its run of %s", strings.TrimSuffix(j.Spec.Name+" on "+j.Spec.Game, " on "), timeText(since[j.key]))
	}
	if len(jobs) > namedJobs {
		a.LatestError += fmt.Sprintf("\nand %d more", len(jobs)-namedJobs)
	}
	a.LatestError = redact.Cut(a.LatestError, redact.MaxText)
	return a
}
