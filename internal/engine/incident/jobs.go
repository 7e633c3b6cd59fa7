package incident

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const (
	// runSlack allows for errors that are dated a little after the failure that they belong to.
	runSlack = 5 * time.Second
	// A job_failed alert does not say when its run began. Errors that ended longer than runReach before
	// it are taken for another fault: at worst a long run pages twice.
	runReach = time.Hour
	// A trouble outlives its resolve for errors that are polled late. One that never resolves, because
	// its heartbeat was removed, must still not hold incidents open for ever.
	resolvedTroubleLife = 24 * time.Hour
	openTroubleLife     = 40 * 24 * time.Hour
)

// trouble is heartbeat's word that a job is broken: a job_failed or job_missed_finish incident.
type trouble struct {
	Alert alert.Alert `cbor:"alert"`
	// Merged means that a rule's incident stood for it, so none of its alerts were passed on.
	Merged bool `cbor:"merged,omitempty"`
	// Until is the event time up to which the job's errors belong to its failed runs.
	Until    int64 `cbor:"until"`
	ForgetAt int64 `cbor:"forgetAt"`
}

// job joins the open incidents and the troubles of the jobs of one name.
type job struct {
	groups   map[*group]bool
	troubles map[*trouble]bool
}

// jobKey ignores letter case, as heartbeat does.
func jobKey(name string) string { return strings.ToLower(name) }

func (e *Engine) job(name string) *job {
	j := e.jobs[jobKey(name)]
	if j == nil {
		j = &job{groups: map[*group]bool{}, troubles: map[*trouble]bool{}}
		e.jobs[jobKey(name)] = j
	}
	return j
}

func (e *Engine) leaveJob(name string, g *group) {
	if j := e.jobs[jobKey(name)]; j != nil {
		if delete(j.groups, g); len(j.groups)+len(j.troubles) == 0 {
			delete(e.jobs, jobKey(name))
		}
	}
}

func (t *trouble) concerns(g *group) bool {
	return strings.EqualFold(t.Alert.Game, g.Names.Game) || t.Alert.Game == "" || g.Names.Game == ""
}

// spans reports whether an error of that event time belongs to the failed runs.
func (t *trouble) spans(at int64) bool {
	return at <= t.Until && t.Alert.FirstSeen.Sub(time.Unix(0, at)) <= runReach
}

func (t *trouble) open() bool { return t.Alert.Status == alert.Firing }

// takeAlert passes on an alert that was made upstream.
func (e *Engine) takeAlert(a alert.Alert, now time.Time) {
	if !e.seen.Add(seen.IDOf(a.IdempotencyKey())) {
		return
	}
	a = a.Redacted(e.redactor)
	aboutRuns := a.Job != "" && (a.Type == alert.TypeFailed || a.Type == alert.TypeMissedFinish)
	if !aboutRuns || e.config.Role == Agent || !e.noteTrouble(a, now) {
		e.emit(a)
	}
}

// noteTrouble reports whether a rule's incident already stands for the alert.
func (e *Engine) noteTrouble(a alert.Alert, now time.Time) (merged bool) {
	t := e.troubles.Get(a.IncidentKey)
	if t == nil {
		if a.Status == alert.Resolved || e.troubles.Len() >= e.config.MaxGroups {
			return false
		}
		// If its first message was not seen here, someone may have been told, and must hear the rest.
		t = &trouble{Merged: a.Type == alert.TypeFailed && a.Version == 1}
		e.job(a.Job).troubles[t] = true
	}
	a.Job = cmp.Or(t.Alert.Job, a.Job)
	t.Alert, t.Until = a, e.intake.date(a.LatestSeen.UnixNano())+int64(runSlack)
	e.troubles.Put(a.IncidentKey, t)
	if t.open() {
		t.ForgetAt = e.awake(now) + int64(openTroubleLife)
		t.Merged = t.Merged && e.toldByIncident(t, now)
		return t.Merged
	}

	e.sweepAfterRetention(now)
	t.ForgetAt, t.Until = e.awake(now)+int64(min(resolvedTroubleLife, e.config.Retention)), min(t.Until, now.UnixNano())
	for g := range e.jobs[jobKey(a.Job)].groups {
		if !t.concerns(g) {
			continue
		}
		if a.Type == alert.TypeFailed && g.tally.Last <= t.Until && e.holdForJob(g) == 0 {
			e.close(g, now) // The job has run well since its last error.
		} else {
			e.visitAt(g, now.UnixNano())
		}
	}
	return t.Merged
}

// speaksFor reports whether telling one alert makes another, of that severity, needless.
func (e *Engine) speaksFor(told alert.Alert, severity alert.Severity, now time.Time) bool {
	return e.config.MergeJobFailures && told.Severity.Number() >= severity.Number() && !e.silences(now, now).Cover(told)
}

func (e *Engine) toldByIncident(t *trouble, now time.Time) bool {
	for g := range e.jobs[jobKey(t.Alert.Job)].groups {
		if t.concerns(g) && g.Version > 0 && e.speaksFor(g.alert(alert.Firing), t.Alert.Severity, now) && !e.silenceLifted(g, now) {
			return true
		}
	}
	return false
}

// tellOrphans passes on the job's merged failures that no incident stands for any more.
func (e *Engine) tellOrphans(name string) {
	j := e.jobs[jobKey(name)]
	if j == nil {
		return
	}
	for t := range j.troubles {
		if t.open() && t.Merged && !j.hasTold(t) {
			t.Merged = false
			e.troubles.Put(t.Alert.IncidentKey, t)
			e.emit(t.Alert)
		}
	}
}

func (j *job) hasTold(t *trouble) bool {
	for g := range j.groups {
		if t.concerns(g) && g.Version > 0 {
			return true
		}
	}
	return false
}

// coverByJobFailure reports whether a job_failed alert has told of the runs that an untold incident
// is about, as it has when their errors are polled afterwards.
func (e *Engine) coverByJobFailure(g *group, now time.Time) bool {
	j := e.jobs[jobKey(g.Names.Job)]
	if j == nil {
		return false
	}
	for t := range j.troubles {
		told := t.Alert.Type == alert.TypeFailed && (!t.Merged || !t.open())
		sameRuns := t.spans(g.tally.Last) || g.Covered && t.open()
		if told && sameRuns && t.concerns(g) && e.speaksFor(t.Alert, g.Severity, now) {
			if !g.Covered {
				g.Covered = true
				e.groups.Put(g.key, g)
			}
			return true
		}
	}
	return false
}

// holdForJob keeps a quiet incident open, with no end, while its job is broken. Otherwise it returns 0.
func (e *Engine) holdForJob(g *group) int64 {
	if j := e.jobs[jobKey(g.Names.Job)]; j != nil && g.open() {
		for t := range j.troubles {
			if t.open() && t.concerns(g) {
				return math.MaxInt64
			}
		}
	}
	return 0
}

func (e *Engine) forgetTrouble(t *trouble, now time.Time) {
	e.troubles.Delete(t.Alert.IncidentKey)
	j := e.jobs[jobKey(t.Alert.Job)]
	delete(j.troubles, t)
	for g := range j.groups {
		if t.open() {
			e.visitAt(g, now.UnixNano())
		} else if g.Covered && g.tally.Last <= t.Until && t.concerns(g) {
			e.close(g, now)
		}
	}
	e.leaveJob(t.Alert.Job, nil)
}
