package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// joinLateErrors makes a group part of the incident of the run that logged it, if that has come first
// and has no errors yet. It reports whether it did. The batch's other new groups may be that run's last.
func (r *failedRuns) joinLateErrors(g *counting.Group, others []*counting.Group, now time.Time) (joined bool) {
	f := r.failureThatLogged(g)
	if f == nil {
		return false
	}
	key := f.incidentThatLogged(g)
	if slices.ContainsFunc(others, func(other *counting.Group) bool {
		return f.incidentThatLogged(other) == key && byLastError(other, g) > 0
	}) {
		return false
	}
	inc := cmp.Or(r.incidents.get(key), f.ended(key))
	hasEnded := inc != nil && !r.incidents.isOpen(inc)
	switch {
	case inc == nil:
		return false
	case hasEnded && inc.State.IsResolvedByHand():
		return false // No run has gone well, and whoever resolved it did not know of these errors.
	case hasEnded && inc.Group == g.Key() && inc.ErrorsTold > 0:
		r.incidents.release(g)
		r.incidents.counter.Forget(g) // These are more of the errors that were told, of a run that is over.
		return true
	case inc.Group != "":
		return false
	}
	r.incidents.lifecycle.Note(&inc.State, lifecycle.Joined, "the errors that the failed run logged have arrived", now)
	r.incidents.release(g)
	r.incidents.attach(inc, g)
	if inc.errorsSayMoreThan(inc.Failure.LatestError) {
		r.incidents.lifecycle.EndAcknowledgement(&inc.State, "the failed run's errors say more than its output", now)
	}
	if hasEnded {
		r.incidents.review(inc, now)
		r.incidents.resolve(inc, jobRecovered, now)
	}
	return true
}

func (r *failedRuns) failureThatLogged(g *counting.Group) (latest *failure) {
	for f := range r.byJob[job.Fold(g.Names.Job)] {
		if r.enabled && f.incidentThatLogged(g) != "" && (latest == nil || f.Arrived.After(latest.Arrived)) {
			latest = f
		}
	}
	// An error from after the job's recovery is no part of the failure, however soon after it.
	if latest != nil && !latest.isOpen() && g.Tally().Last > latest.Arrived.UnixNano() {
		return nil
	}
	return latest
}

// keepEnded keeps a resolved incident with its failure, if it was that of the opener or the latest run.
func (r *failedRuns) keepEnded(inc *incident) {
	if inc.Failure == nil || inc.Relayed {
		return
	}
	f, key := r.failures.Get(inc.Failure.IncidentKey), inc.State.Key
	if f == nil || key != f.latestKey() && key != f.Alert.IncidentKey {
		return
	}
	inc.State.Hold = hold.Hold{}
	f.Ended = append(slices.DeleteFunc(f.Ended, func(kept *incident) bool { return kept.State.Key == key }), inc)
	r.save(f)
}
