package incident

import (
	"cmp"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// This file decides how far an incident's errors speak for its failed run.

const jobStillBroken = "its job is still broken, and a reminder is due"

// failureFacts is for telling the failure, and returns the text that it would be told with.
func (inc *incident) failureFacts() (facts lifecycle.Facts, text string) {
	facts, failure := inc.wholeFacts(), *inc.Failure
	facts.News, facts.Whole = "its job has failed", facts.Alerts
	if inc.Relayed {
		facts.News = "its source has raised it"
	}
	facts.Alerts = func() []alert.Alert { return []alert.Alert{failure} }
	facts.PassedHolds, facts.Waited = true, inc.FailureWaited
	if !inc.failureHasCauseOfErrors() {
		return facts, failure.LatestError
	}
	errors := inc.errorsAlert()
	failure.Summary = inc.failureHeadline()
	failure.LatestError, failure.Runbook = cmp.Or(failure.LatestError, errors.LatestError), cmp.Or(failure.Runbook, errors.Runbook)
	if inc.failureQuotesErrors() {
		facts.Alerts = func() []alert.Alert { return []alert.Alert{failure, asCauseOf(failure, errors)} }
		facts.PassedHolds = false
	}
	// A destination that heard of an acknowledgement must hear that it has ended.
	isNews := inc.State.Hold.Reason == hold.Acknowledged || failure.Severity.Compare(errors.Severity) > 0 || inc.owesFlapping()
	if inc.ErrorsTold > 0 && !isNews {
		facts.News, facts.Repeats = "its job's failure is for whoever has not heard of the errors", inc.ErrorsTold
	}
	return facts, failure.LatestError
}

// asCauseOf lets a hold on the errors' fault cover the failed run, and no hold on what the run is not,
// such as all that is below critical or not its team's.
func asCauseOf(failure, errors alert.Alert) alert.Alert {
	errors.Type, errors.Severity = failure.Type, failure.Severity
	return withBothSides(errors, failure, errors)
}

// failureHasCauseOfErrors reports whether the errors, as they were or will be told, explain the
// failure. Those that good runs log too do not, even if they are the last that a failed one prints.
func (inc *incident) failureHasCauseOfErrors() bool {
	return inc.group != nil && inc.Failure != nil && !inc.ErrorsAreOlder &&
		cause.EndsIn(inc.Failure.LatestError, cmp.Or(inc.group.Annex().Read(inc.ToldError), inc.group.LatestError()))
}

// failureQuotesErrors reports whether the run's own output says that they explain it. Without output
// that is a guess: enough to tell nobody twice, but not to let what holds the errors hold the run.
func (inc *incident) failureQuotesErrors() bool {
	return inc.failureHasCauseOfErrors() && !cause.IsSilent(inc.Failure.LatestError)
}

// remindOfFailure passes on a reminder that a hold on the errors has kept back, unless that holds the
// failure too. A silence on the whole that began after the job broke was meant to.
func (s *incidents) remindOfFailure(inc *incident, now time.Time) {
	isKeptBack := inc.State.Hold.Reason == hold.Silenced || inc.State.IsInhibited()
	if !inc.Reminded || !isKeptBack || inc.group == nil || inc.owesFailure() {
		return
	}
	for silence := range s.console.Silences(now, now).Covering(inc.wholeAlert()) {
		if silence.Start.After(inc.Failure.FirstSeen) {
			return
		}
	}
	facts, _ := inc.failureFacts()
	facts.News, facts.Repeats = jobStillBroken, 0
	if s.decide(inc, facts, now) {
		inc.FailureTold = inc.State.Version
	}
}
