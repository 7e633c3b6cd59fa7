package lifecycle

import (
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Act applies someone's action to an open incident, which a describes. The engine must then store and
// review the incident or, if it is to be resolved, resolve it for the reason that [Describe] gives.
func (l *Lifecycle) Act(inc *Incident, a alert.Alert, action alert.Action, now time.Time) {
	switch action.Verb {
	case alert.Ack:
		l.acknowledge(inc, a, action, now)
	case alert.Unack:
		if inc.IsAcknowledged() {
			inc.Action = &action
			l.Note(inc, Unacknowledged, Describe(action), now)
		}
	case alert.Resolve:
		inc.Action = &action
	}
}

func (l *Lifecycle) acknowledge(inc *Incident, a alert.Alert, action alert.Action, now time.Time) {
	isRepeat := inc.IsAcknowledged() && inc.Action.Until.Equal(action.Until)
	if isRepeat || !action.Until.After(now) {
		return
	}
	inc.Action, inc.AcknowledgedSeverity = &action, a.Severity
	inc.Hold = inc.acknowledgedHold()
	if inc.WasTold() {
		l.emit(inc, a, alert.Firing)
	}
	l.Note(inc, Acknowledged, Describe(action), now)
}

// EndAcknowledgement ends the incident's acknowledgement, if it has one, since whoever took it did
// not know of something. The engine must then store and review the incident.
func (l *Lifecycle) EndAcknowledgement(inc *Incident, why string, now time.Time) {
	if inc.IsAcknowledged() {
		inc.Action = nil
		l.Note(inc, Unacknowledged, why, now)
	}
}

// expireAcknowledgement ends an acknowledgement that time or a higher severity has overtaken.
func (l *Lifecycle) expireAcknowledgement(inc *Incident, severity alert.Severity, now time.Time) (expired bool) {
	switch {
	case !inc.IsAcknowledged():
		return false
	case !now.Before(inc.Action.Until):
		l.EndAcknowledgement(inc, "its acknowledgement has run out", now)
	case severity.Compare(inc.AcknowledgedSeverity) > 0:
		l.EndAcknowledgement(inc, "its severity has risen", now)
	}
	return !inc.IsAcknowledged()
}

// IsAcknowledged reports whether someone has the incident.
func (inc *Incident) IsAcknowledged() bool { return inc.lastActionIs(alert.Ack) }

// IsResolvedByHand reports whether someone has asked for the incident's resolve.
func (inc *Incident) IsResolvedByHand() bool { return inc.lastActionIs(alert.Resolve) }

func (inc *Incident) lastActionIs(verb alert.Verb) bool {
	return inc.Action != nil && inc.Action.Verb == verb
}

// sign adds to an alert who has acted on its incident, and why.
func (inc *Incident) sign(a alert.Alert) alert.Alert {
	if action := inc.Action; action != nil {
		a.AcknowledgedUntil, a.By, a.Comment = action.Until.UTC(), action.By, action.Comment
	}
	return a
}

// ActionIn returns the action that another component's alert reports, and the alert without it.
func ActionIn(a alert.Alert) (action alert.Action, rest alert.Alert) {
	action = alert.Action{By: a.By, Comment: a.Comment}
	switch {
	case a.IsAcknowledgement():
		action.Verb, action.Until = alert.Ack, a.AcknowledgedUntil
	case a.By == "":
	case a.Status == alert.Resolved:
		action.Verb = alert.Resolve
	default:
		action.Verb = alert.Unack
	}
	a.AcknowledgedUntil, a.By, a.Comment, a.ResolvedAt = time.Time{}, "", "", time.Time{}
	return action, a
}

// Describe says in plain words who has done what, and why.
func Describe(action alert.Action) string {
	what := "resolved it"
	switch action.Verb {
	case alert.Ack:
		what = "acknowledged it until " + action.Until.UTC().Format(time.RFC3339)
	case alert.Unack:
		what = "let go of it"
	}
	return signed(action, what)
}

func signed(action alert.Action, what string) string {
	return strings.TrimSuffix(action.By+" "+what+": "+action.Comment, ": ")
}

// WithFix returns the timeline of a resolved incident with the note that someone has marked it fixed.
func (t Timeline) WithFix(action alert.Action, version int64, now time.Time) Timeline {
	return t.with(Decision{At: now.UnixMilli(), Kind: Fixed, Version: version, Why: signed(action, "marked it fixed")})
}
