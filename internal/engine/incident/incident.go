package incident

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// An incident has one or both of two sides: a group of errors, and a job's failure that heartbeat
// has raised. Each side is told once as it would have been alone, so that it reaches the same
// destinations, but under the incident's one key. Reminders and the resolve describe the whole.
type incident struct {
	State lifecycle.Incident `cbor:"1,keyasint"`
	// Group is the key of its group, and stays when that is forgotten.
	Group string `cbor:"2,keyasint,omitempty"`
	// Failure is heartbeat's latest alert, under heartbeat's key.
	Failure *alert.Alert `cbor:"3,keyasint,omitempty"`

	Chart history.Chart `cbor:"10,keyasint,omitempty"`

	// These are the versions that told each side, or 0 while that is owed.
	ErrorsTold  int64 `cbor:"4,keyasint,omitempty"`
	FailureTold int64 `cbor:"5,keyasint,omitempty"`
	// FailureWaited means that the failure which is owed has been held here.
	FailureWaited bool `cbor:"15,keyasint,omitempty"`
	// ToldError is the text that was last told of a job's errors, to compare its output with.
	ToldError annex.Text `cbor:"6,keyasint,omitzero"`
	// Reminded means that heartbeat has sent a reminder, which is yet to be passed on.
	Reminded bool `cbor:"7,keyasint,omitempty"`
	// ReminderPutOff is when to pass on a reminder that came too soon after another alert.
	ReminderPutOff time.Time `cbor:"14,keyasint,omitzero"`

	// Listed means that a message has listed it among the errors that a silence left untold.
	Listed bool `cbor:"8,keyasint,omitempty"`
	// CarriedOver means that its group was made before an upgrade, and has had no record since.
	CarriedOver bool `cbor:"9,keyasint,omitempty"`
	// GroupEnded means that Group was forgotten while the job was still broken.
	GroupEnded bool `cbor:"11,keyasint,omitempty"`
	// FailureApart means that other runs of its failure are an incident under heartbeat's own key.
	FailureApart bool `cbor:"12,keyasint,omitempty"`
	// ErrorsAreOlder means that its errors began before the failed run that joined them.
	ErrorsAreOlder bool `cbor:"13,keyasint,omitempty"`
	// OfBadRuns means that its errors were held as those of bad runs that fail_after tolerated.
	OfBadRuns bool `cbor:"24,keyasint,omitempty"`
	// StartsFlapping means that the alert about its errors says that their job is flapping.
	StartsFlapping bool `cbor:"23,keyasint,omitempty"`

	// Relayed means that Failure is any alert from upstream, which is followed only for inhibition.
	// RelayedAcknowledged means that the latest was an acknowledgement.
	Relayed             bool `cbor:"30,keyasint,omitempty"`
	RelayedAcknowledged bool `cbor:"31,keyasint,omitempty"`

	// remindAt, in Unix seconds, is set while a reminder is on the agenda and nothing holds the incident.
	remindAt uint32

	group *counting.Group
	job   store.Ref // under which it is indexed, or 0
}

func (inc *incident) ref() store.Ref { return store.RefOf(inc.State.Key) }

func (inc *incident) jobIsBroken() bool {
	return inc.Failure != nil && inc.Failure.Status == alert.Firing
}

// isUnheardOf reports whether it is errors of a job that have only ever been held.
func (inc *incident) isUnheardOf() bool {
	return inc.job != 0 && inc.Failure == nil && inc.State.Version == 0
}

func (inc *incident) owesErrors() bool { return inc.group != nil && inc.ErrorsTold == 0 }

// hasUntoldErrors reports whether it has or had errors that were never told. The severity that the
// lifecycle takes for told is then partly theirs.
func (inc *incident) hasUntoldErrors() bool { return inc.Group != "" && inc.ErrorsTold == 0 }

// owesFailure reports whether the failure is yet to be told. One that has ended under a hold is not,
// unless it only waited for a cause.
func (inc *incident) owesFailure() bool {
	return inc.Failure != nil && inc.FailureTold == 0 && (inc.jobIsBroken() || inc.FailureWaited && inc.State.AwaitsCause())
}

// withUntold returns the next alert about its failure, with what the last one said if that is still held
// here. Heartbeat takes that for told. Only a silence on its errors has been asked to hide it.
func (inc *incident) withUntold(a alert.Alert) alert.Alert {
	isHidden := inc.State.Hold.Reason == hold.Silenced && inc.failureQuotesErrors()
	if inc.owesFailure() && a.Type == alert.TypeFailed && !isHidden {
		a.LatestError = cause.UntoldIn(inc.Failure.LatestError).Before(a.ErrorClass, a.LatestError)
	}
	return a
}

// errorsAlert describes the group alone.
func (inc *incident) errorsAlert() alert.Alert {
	a := inc.State.Stamp(inc.group.Alert(), alert.Firing)
	a.Runbook = inc.group.Runbook(a)
	switch a.Type {
	case alert.TypeOverflow, alert.TypeSentryLost, alert.TypeSentryRefused:
		a.FaultKey = a.IncidentKey // Any fault may be among these errors, so they are never known.
	}
	return a
}

// wholeAlert describes both sides, in the terms of the one that opened the incident.
func (inc *incident) wholeAlert() alert.Alert {
	switch {
	case inc.group == nil:
		return *inc.Failure
	case inc.Failure == nil:
		return inc.errorsAlert()
	}
	errors, failure := inc.errorsAlert(), *inc.Failure
	a := errors
	if inc.State.Key == failure.IncidentKey {
		a = failure
		a.Summary = inc.failureHeadline()
	}
	a.Severity, a.Runbook, a.ErrorClass = inc.severity(), cmp.Or(failure.Runbook, errors.Runbook), cmp.Or(a.ErrorClass, errors.ErrorClass)
	a.FaultKey = novelty.KeyOf(failure) // The errors alone have not reached this severity.
	// Output that only quotes the logged error is the noisier of the two.
	a.LatestError = failure.LatestError
	if cause.EndsIn(failure.LatestError, errors.LatestError) {
		a.LatestError = cmp.Or(errors.LatestError, failure.LatestError)
	}
	return withBothSides(a, failure, errors)
}

// withBothSides gives an alert the place and the labels that either side has.
func withBothSides(a, failure, errors alert.Alert) alert.Alert {
	a.Game = cmp.Or(a.Game, failure.Game, errors.Game)
	a.Host, a.Environment = cmp.Or(a.Host, failure.Host, errors.Host), cmp.Or(a.Environment, failure.Environment, errors.Environment)
	a.Labels = map[string]string{}
	maps.Copy(a.Labels, errors.Labels)
	maps.Copy(a.Labels, failure.Labels)
	return a
}

// toldAlert leaves out a side that is still held, whose routes would lead to people who have heard nothing.
func (inc *incident) toldAlert() alert.Alert {
	switch {
	case inc.owesErrors() && inc.FailureTold > 0:
		return *inc.Failure
	case inc.group != nil && inc.ErrorsTold > 0 && inc.FailureTold == 0:
		return inc.errorsAlert()
	}
	return inc.wholeAlert()
}

// failureHeadline lets the errors that a run logged say why it failed, where its output does not.
func (inc *incident) failureHeadline() string {
	saysWhy := cause.Why(*inc.Failure) != "" || strings.HasSuffix(inc.Failure.Summary, ": "+inc.group.Why)
	if inc.ErrorsAreOlder || inc.Failure.Type != alert.TypeFailed || saysWhy {
		return inc.Failure.Summary
	}
	return cause.Headline(inc.Failure.Summary, inc.group.Why)
}

func (inc *incident) severity() (severity alert.Severity) {
	if inc.group != nil {
		severity = inc.group.Config().Severity
	}
	if inc.Failure != nil && inc.Failure.Severity.Compare(severity) > 0 {
		severity = inc.Failure.Severity
	}
	return severity
}

// wholeFacts is for reminders, and is what the facts of either side begin from.
func (inc *incident) wholeFacts() lifecycle.Facts {
	facts := lifecycle.Facts{Severity: inc.severity(), Alerts: inc.wholeAlerts, EndsElsewhere: inc.jobIsBroken()}
	if inc.Reminded {
		facts.News = jobStillBroken
	}
	g := inc.group
	if g == nil {
		facts.Count, facts.PassedHolds, facts.Waited = inc.Failure.Count, true, inc.State.Hold.Holds()
		return facts
	}
	t := g.Tally()
	facts.Game, facts.Job, facts.Remind = g.Names.Game, g.Names.Job, g.Config().RepeatInterval
	facts.Count, facts.First, facts.Last = t.Count, time.Unix(0, t.First), time.Unix(0, t.Last)
	facts.Flapping = inc.jobIsBroken() && inc.Failure.Flapping
	facts.MayHavePassed = !t.Fatal && !inc.jobIsBroken()
	if inc.jobIsBroken() {
		facts.RemindAt = inc.ReminderPutOff
	}
	return facts
}

// wholeAlerts lets a silence on either side hold the whole.
func (inc *incident) wholeAlerts() []alert.Alert {
	if inc.group == nil || inc.Failure == nil {
		return []alert.Alert{inc.wholeAlert()}
	}
	return []alert.Alert{inc.wholeAlert(), inc.errorsAlert(), *inc.Failure}
}

// errorsFacts is for telling the errors. heard is the text that the failure was told with.
func (inc *incident) errorsFacts(heard string) lifecycle.Facts {
	facts := inc.wholeFacts()
	if inc.Failure != nil {
		facts.Whole = facts.Alerts
	}
	facts.News, facts.Alerts = "", func() []alert.Alert { return []alert.Alert{inc.firstErrorsAlert()} }
	switch {
	case inc.State.Version == 0:
	case inc.FailureTold == 0:
		facts.News = "its errors have not been told"
	case inc.group.Config().Severity.Compare(inc.Failure.Severity) > 0:
		facts.News = "the failed run's errors are more severe"
	case inc.errorsSayMoreThan(heard):
		facts.News = "the failed run's errors say more than its output"
	default:
		facts.News, facts.Repeats = "the failed run's errors are for whoever has not heard of it", inc.FailureTold
	}
	return facts
}

func (inc *incident) errorsSayMoreThan(output string) bool {
	logged := inc.group.LatestError()
	return !cause.Repeats(logged, output) && !cause.DiedOf(output, logged)
}
