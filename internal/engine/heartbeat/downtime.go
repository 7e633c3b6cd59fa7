package heartbeat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	// downtimeLife is how long the incident stays open, so that a crash loop is one incident.
	downtimeLife = 15 * time.Minute
	namedJobs    = 20
)

// unwatched is the jobs that the downtimes of one incident have kept from view.
type unwatched struct {
	// Since has the first such run of each, by the job's key.
	Since map[string]time.Time `cbor:"1,keyasint,omitempty" clock:"fixed"`
	// IsNews means that some have not been told.
	IsNews bool `cbor:"2,keyasint,omitempty"`
	// ToldFully means that an alert has had their labels and severity.
	ToldFully bool `cbor:"3,keyasint,omitempty"`
}

// raiseDowntime names the jobs of the incident's earlier downtimes too, since its alert replaces theirs.
func (w *Watch) raiseDowntime(down clock.Gap, unseen map[*job]time.Time) {
	former := cmp.Or(w.incidents.Get(keyOf(alert.TypeDowntime, "")), &incident{})
	since := map[string]time.Time{}
	var earlier, added []*job
	for key, at := range former.Unwatched.Since {
		if j := w.jobs.Get(key); j != nil {
			since[key], earlier = at, append(earlier, j)
		}
	}
	for j, at := range unseen {
		if _, known := since[j.key]; !known {
			since[j.key], added = at, append(added, j)
		}
	}
	// The list may be cut, so what matters most comes first.
	slices.SortFunc(added, compareUrgency)
	slices.SortFunc(earlier, compareUrgency)
	a := downtimeAlert(down, slices.Concat(added, earlier), since)
	a.Labels = former.Alert.Labels
	if len(added) > 0 {
		a.Labels = sharedLabels(added) // Whoever took an earlier alert gets this one whatever its labels.
	}
	a.SetPlace("", "")
	w.raise(occurrence{
		Alert: a, repeat: time.Minute, life: downtimeLife,
		unwatched: unwatched{Since: since, IsNews: former.Unwatched.IsNews || len(added) > 0, ToldFully: former.Unwatched.ToldFully && len(added) == 0},
	}, down.To)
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
	if slices.ContainsFunc(jobs, func(j *job) bool { return j.severity() == alert.Critical }) {
		a.Severity = alert.Critical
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

// tellPlainly first tells a downtime without what its jobs add, and returns the facts for the full alert.
// A downtime concerns more than those jobs, and their labels or severity could keep it from a default
// or a route with `not`, or put it under one team's silence.
func (w *Watch) tellPlainly(inc *incident, facts lifecycle.Facts, now time.Time) lifecycle.Facts {
	severity := inc.plainSeverity()
	rises := facts.Severity.Compare(severity) > 0
	if facts.Count == inc.State.ToldCount || len(inc.Alert.Labels) == 0 && !rises {
		return facts
	}
	plain := facts
	plain.Severity, plain.Alerts = severity, func() []alert.Alert { return []alert.Alert{inc.plainAlert(alert.Firing)} }
	if w.lifecycle.Review(&inc.State, plain, now).Told {
		inc.markTold()
		facts.News = "it also takes the routes of the jobs that it names"
		if !rises {
			facts.Repeats = inc.State.Version
		}
	}
	w.incidents.Put(inc.key, inc)
	return facts
}

func (inc *incident) plainSeverity() alert.Severity {
	return cmp.Or(inc.State.ToldSeverity, alert.Warning)
}

func (inc *incident) plainAlert(status alert.Status) alert.Alert {
	a := inc.alert(status)
	a.Severity, a.Labels, a.Host, a.Environment = inc.plainSeverity(), nil, "", ""
	return a
}

// resolution is plain while a downtime's full alert is held, or it would go to routes that have heard nothing.
func (inc *incident) resolution() alert.Alert {
	if inc.Alert.Type == alert.TypeDowntime && !inc.Unwatched.ToldFully {
		return inc.plainAlert(alert.Resolved)
	}
	return inc.alert(alert.Resolved)
}
