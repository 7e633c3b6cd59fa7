package incident

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/retention"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

const (
	// A failure outlives its resolve, for errors that are polled late. One that never resolves, because
	// its heartbeat was removed, must still not hold incidents open for ever.
	resolvedFailureLife = 24 * time.Hour
	openFailureLife     = 100 * 24 * time.Hour

	jobRecovered = "its job has run well since its last error"
)

// failedRuns makes one incident of a failed run and the last group of errors that it logged,
// whichever of them comes first.
type failedRuns struct {
	enabled   bool
	limit     int
	retention time.Duration
	clock     *clock.Clock
	incidents *incidents

	failures *retention.Table[failure]    // by heartbeat's incident key
	byJob    map[string]map[*failure]bool // by folded name
}

func newFailedRuns(config Config, incidents *incidents, c *clock.Clock, parts map[string]store.Part) *failedRuns {
	r := &failedRuns{
		enabled: config.MergeJobFailures, limit: config.Counting.MaxGroups, retention: config.Retention, clock: c, incidents: incidents,
		failures: retention.NewTable(retention.Policy[failure]{Since: func(f *failure) time.Time { return f.ForgetAt.Time() }}),
		byJob:    map[string]map[*failure]bool{},
	}
	parts["failures"], incidents.onResolve = r.failures, r.keepEnded
	return r
}

func (r *failedRuns) load() {
	for _, f := range r.failures.All() {
		r.index(f)
	}
}

func (r *failedRuns) index(f *failure) {
	name := job.Fold(f.Alert.Job)
	if r.byJob[name] == nil {
		r.byJob[name] = map[*failure]bool{}
	}
	r.byJob[name][f] = true
}

func (r *failedRuns) save(f *failure) { r.failures.Put(f.Alert.IncidentKey, f) }

// take passes on an alert that was made upstream, as part of an incident here if it is of a failed run.
func (r *failedRuns) take(a alert.Alert, now time.Time) {
	if a.Status == alert.Resolved && a.ResolvedAt.IsZero() {
		a.ResolvedAt = now.UTC()
	}
	f := r.failures.Get(a.IncidentKey)
	if f != nil && a.Version < f.Alert.Version {
		r.incidents.emit(a) // It was overtaken on its way, and must not undo what came after it.
		return
	}
	if f == nil {
		aboutRuns := a.Job != "" && (a.Type == alert.TypeFailed || a.Type == alert.TypeMissedFinish)
		if !r.enabled || !aboutRuns || a.Status == alert.Resolved || a.IsAcknowledgement() || r.failures.Len() >= r.limit ||
			r.incidents.isRelayed(a.IncidentKey) {
			r.incidents.relay(a, now)
			return
		}
		f = &failure{Alert: a}
		r.index(f)
	}
	// The index is by the job's name, which another program might change between versions.
	a.Job, a.Repeats = f.Alert.Job, 0
	a.LatestSeen = time.Unix(0, counting.EventTime(a.LatestSeen.UnixNano(), now)).UTC()
	former := *f
	action, plain := lifecycle.ActionIn(a)
	f.Alert, f.Arrived, f.ForgetAt = plain, now, r.clock.Awake(now).Add(openFailureLife)
	f.Acknowledged = a.IsAcknowledgement()
	if !f.isOpen() {
		f.ForgetAt = r.clock.Awake(now).Add(min(resolvedFailureLife, r.retention))
	}
	r.save(f)

	if a.Type != alert.TypeFailed {
		r.incidents.relay(a, now)
	}
	if action.Verb != "" {
		r.act(f, action, now)
	}
	switch {
	case action.Verb == alert.Resolve:
		r.visitErrors(f, now) // No run has gone well, so its other errors stay until they are quiet.
	case !f.isOpen():
		r.recover(f, now)
	case a.Type == alert.TypeFailed && !f.Acknowledged:
		r.fail(f, &former, now)
	}
}

// fail makes the latest failed run part of an incident.
func (r *failedRuns) fail(f, former *failure, now time.Time) {
	inc := r.incidentFor(f, former)
	a := inc.withUntold(f.Alert)
	switch {
	case inc.Failure == nil || inc.Failure.IncidentKey != a.IncidentKey:
		inc.Failure, inc.FailureTold = &a, 0
		if inc.group != nil {
			r.joinFailure(inc, now)
		}
	case !cause.Repeats(a.LatestError, inc.Failure.LatestError) || a.Severity.Compare(inc.Failure.Severity) > 0:
		inc.FailureTold = 0
		r.incidents.lifecycle.EndAcknowledgement(&inc.State, "its job has failed in another way", now)
	case former.Acknowledged:
		r.incidents.followEndOfAcknowledgement(inc, now)
	default:
		inc.takeReminder(now.Sub(former.Arrived), now)
	}
	inc.Failure = &a
	r.incidents.lifecycle.Faults.Adopt(&inc.State.Verdict, a, now)
	f.Incidents = append(slices.DeleteFunc(f.Incidents, func(key string) bool {
		return key == inc.State.Key || !r.incidents.rows.Has(key)
	}), inc.State.Key)
	r.incidents.save(inc)
	r.markApart(f)
	r.incidents.review(inc, now)
	r.incidents.remindOfFailure(inc, now)
}

// takeReminder takes heartbeat's reminder, which has come that long after its last alert. The errors
// have reminders of their own, and one soon after another is noise. Heartbeat counts its next from
// this one, and that may be too late for those who did not get it.
func (inc *incident) takeReminder(period time.Duration, now time.Time) {
	inc.Reminded = inc.group == nil || now.Sub(inc.State.ToldAt) >= period/2
	if !inc.Reminded {
		inc.ReminderPutOff = inc.State.ToldAt.Add(max(period, lifecycle.BrokenReminder))
	}
}

// joinFailure notes that an incident of errors has been given a failure.
func (r *failedRuns) joinFailure(inc *incident, now time.Time) {
	inc.ErrorsAreOlder = inc.group.Tally().First < job.FailedRun(*inc.Failure).From.UnixNano() && !inc.ledUpTo(inc.Failure)
	r.incidents.lifecycle.Note(&inc.State, lifecycle.Joined, "the run that logged these errors has failed", now)
	if !inc.failureQuotesErrors() {
		r.incidents.lifecycle.EndAcknowledgement(&inc.State, "its errors are not known to explain the failed run", now)
	}
}

// markApart keeps the console from taking one incident of a failure for another that was told by itself.
func (r *failedRuns) markApart(f *failure) {
	own := f.Alert.IncidentKey
	for _, key := range f.Incidents {
		inc := r.incidents.get(key)
		if apart := key != own && slices.Contains(f.Incidents, own); apart != inc.FailureApart {
			inc.FailureApart = apart
			r.incidents.save(inc)
		}
	}
}

// incidentFor returns the incident of the last errors that the run logged, else the one that told of
// the same cause in the run before, else one under heartbeat's own key. A cause that has an incident
// does not move to the errors of an earlier run, nor to an acknowledged incident, which it would tell
// again with no news.
func (r *failedRuns) incidentFor(f, former *failure) *incident {
	a := f.Alert
	logged, latest := r.lastLogged(f), r.incidents.get(f.latestKey())
	canJoin := logged != nil && (!logged.jobIsBroken() || logged.Failure.IncidentKey == a.IncidentKey)
	canStay := latest != nil && cause.Repeats(a.LatestError, former.Alert.LatestError)
	switch {
	case canStay && (!canJoin || !f.logged(logged.group) || logged.State.IsAcknowledged()):
		return latest
	case canJoin:
		return logged
	}
	if inc := r.incidents.get(a.IncidentKey); inc != nil {
		return inc
	}
	inc := &incident{State: lifecycle.Incident{Key: a.IncidentKey}}
	f.Opener = new(job.FailedRun(a))
	if len(f.Incidents) == 0 {
		inc.State.Version = a.Version - 1 // Earlier versions may have gone another way.
	}
	if ended := f.ended(a.IncidentKey); ended != nil {
		inc.State.Version = max(inc.State.Version, ended.State.Version) // It was resolved by hand, here alone.
	}
	return inc
}

func (r *failedRuns) lastLogged(f *failure) *incident {
	var last *incident
	for inc := range r.peekAtErrors(f) {
		isItsOwn := f.logged(inc.group) || inc.Failure == nil && inc.ledUpTo(&f.Alert)
		if isItsOwn && (last == nil || byLastError(inc.group, last.group) > 0) {
			last = inc
		}
	}
	if last == nil {
		return nil
	}
	return r.incidents.get(last.State.Key)
}

func byLastError(a, b *counting.Group) int {
	return cmp.Or(cmp.Compare(a.Tally().Last, b.Tally().Last), a.Config().Severity.Compare(b.Config().Severity), cmp.Compare(a.Key(), b.Key()))
}

// peekAtErrors yields the open incidents of a job's errors, to be read and not changed.
func (r *failedRuns) peekAtErrors(f *failure) iter.Seq[*incident] {
	return func(yield func(*incident) bool) {
		for _, key := range slices.Sorted(r.incidents.keysOf(r.incidents.byJob.of(jobRef(f.Alert.Job)))) {
			if inc := r.incidents.peek(key); f.concerns(inc.group) && !yield(inc) {
				return
			}
		}
	}
}

// incidentsOf yields the open incidents that the failure's runs are part of.
func (r *failedRuns) incidentsOf(f *failure) iter.Seq[*incident] {
	return func(yield func(*incident) bool) {
		for _, key := range f.Incidents {
			inc := r.incidents.get(key)
			if inc != nil && inc.Failure != nil && inc.Failure.IncidentKey == f.Alert.IncidentKey && !yield(inc) {
				return
			}
		}
	}
}

// visitErrors has the incidents of a job's errors looked at, now that its failure no longer keeps them open.
func (r *failedRuns) visitErrors(f *failure, now time.Time) {
	for inc := range r.peekAtErrors(f) {
		r.incidents.agenda.Advance(inc.ref(), now)
	}
}

// recover ends what was open for the job's sake, now that it has run well.
func (r *failedRuns) recover(f *failure, now time.Time) {
	a := f.Alert
	for inc := range r.incidentsOf(f) {
		ended := a
		if inc.State.Key != f.latestKey() {
			ended.Summary, ended.LatestError = inc.Failure.Summary, inc.Failure.LatestError // Later runs failed in another way, which is another incident.
		}
		ended = inc.withUntold(ended)
		inc.Failure, inc.Reminded = &ended, false
		inc.FailureWaited = inc.FailureWaited && inc.State.AwaitsCause() // A later wait of its errors must not revive it.
		r.incidents.save(inc)
		if inc.group == nil {
			r.incidents.resolve(inc, jobRecovered, now)
		}
	}
	for inc := range r.peekAtErrors(f) {
		if inc.group.Tally().Last <= min(r.lastFailed(inc.group), now.UnixNano()) && !r.isBroken(inc.group) {
			r.incidents.resolve(r.incidents.get(inc.State.Key), jobRecovered, now)
		} else {
			r.incidents.agenda.Advance(inc.ref(), now)
		}
	}
}

// lastFailed returns when the last failed run of a group's job ended, in Unix nanoseconds, or 0. A job
// that has also hung recovers twice, in either order.
func (r *failedRuns) lastFailed(g *counting.Group) (end int64) {
	for f := range r.byJob[job.Fold(g.Names.Job)] {
		if f.Alert.Type == alert.TypeFailed && f.concerns(g) {
			end = max(end, job.FailedRun(f.Alert).To.UnixNano())
		}
	}
	return end
}

// isBroken reports whether the job of a group is failing, which keeps the group's incident open.
func (r *failedRuns) isBroken(g *counting.Group) bool {
	for f := range r.byJob[job.Fold(g.Names.Job)] {
		if r.enabled && f.isOpen() && f.concerns(g) {
			return true
		}
	}
	return false
}

func (r *failedRuns) next() time.Time {
	if next := r.failures.Next(); !next.IsZero() {
		return r.clock.Wall(clock.Awake(next.UnixNano()))
	}
	return time.Time{}
}

func (r *failedRuns) expire(now time.Time) {
	r.failures.Expire(r.clock.Awake(now).Time(), func(_ string, f *failure) {
		name := job.Fold(f.Alert.Job)
		delete(r.byJob[name], f)
		if len(r.byJob[name]) == 0 {
			delete(r.byJob, name)
		}
		if f.isOpen() {
			r.abandon(f, now)
		}
	})
}

// abandon lets go of a failure of which nothing has been heard for long. It is not known to be over,
// so an incident that it has alone ends without a resolve.
func (r *failedRuns) abandon(f *failure, now time.Time) {
	for inc := range r.incidentsOf(f) {
		if inc.group == nil {
			r.incidents.remove(inc)
			continue
		}
		inc.Failure, inc.FailureTold, inc.Reminded = nil, 0, false
		r.incidents.save(inc)
	}
	r.visitErrors(f, now)
}
