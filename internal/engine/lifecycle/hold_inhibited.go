package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

const awaitingCause = "it waits for an incident that would explain it"

// inhibit is the last hold, and is asked only when an alert is due. So a new cause need not look for
// the open incidents that it explains. Unlike the others it notes its answer, for the cause to count.
func (l *Lifecycle) inhibit(r *review) hold.Hold {
	inhibitor, inc := l.settings.Inhibitor, r.incident
	if inhibitor == nil {
		return hold.Hold{}
	}
	found := inhibitor.Find(inc.Key, r.alerts(), r.facts.Severity)
	if found.Cause != "" {
		inhibitor.Hold(inc.Key, found.Cause)
		return hold.Hold{Reason: hold.Inhibited, Detail: fmt.Sprintf("%s explains it (%s)", found.Cause, found.Summary), Cause: found.Cause}
	}
	until := inc.endOfWait(r.now.Add(found.Wait))
	if !r.now.Before(until) {
		return hold.Hold{}
	}
	inhibitor.Await(inc.Key, r.alerts(), r.facts.Severity)
	return hold.Hold{Reason: hold.Inhibited, Detail: awaitingCause, Until: until}
}

// endOfWait returns until when the incident waits for a cause, given the end of a wait that began
// now. It waits only before its first alert, and not again once a cause has held it.
func (inc *Incident) endOfWait(fresh time.Time) time.Time {
	switch {
	case inc.AwaitsCause():
		return agenda.Earliest(inc.Hold.Until, fresh)
	case inc.WasTold() || inc.IsInhibited():
		return time.Time{}
	}
	return fresh
}

// IsInhibited reports whether a cause holds the incident, or it waits for one.
func (inc *Incident) IsInhibited() bool { return inc.Hold.Reason == hold.Inhibited }

// AwaitsCause reports whether the incident is held only for a rule's `wait`.
func (inc *Incident) AwaitsCause() bool { return inc.Hold.Detail == awaitingCause }

// StopWaiting has the next review tell an incident that no cause has come to explain. Call both before
// resolving one that [Incident.AwaitsCause], or a short failure would reach no one.
func (inc *Incident) StopWaiting(now time.Time) { inc.Hold.Until = now }

// offerAsCause is called as an incident is told.
func (l *Lifecycle) offerAsCause(r *review) {
	inhibitor, inc := l.settings.Inhibitor, r.incident
	if inhibitor == nil {
		return
	}
	alerts := r.described
	if r.facts.Whole != nil {
		alerts = inc.stampAll(r.facts.Whole())
	} else if alerts == nil {
		alerts = inc.stampAll(r.facts.Alerts())
	}
	inhibitor.Offer(inc.Key, alerts, inc.heardSeverity())
}

// heardSeverity is how severe a cause the incident is: one that was told as a warning explains no error.
func (inc *Incident) heardSeverity() alert.Severity {
	return cmp.Or(inc.HeardSeverity, inc.ToldSeverity)
}

// noteHeard takes the severity of a firing alert, and that of the whole incident.
func (inc *Incident) noteHeard(told, whole alert.Severity) {
	if earlier := inc.heardSeverity(); earlier.Compare(told) > 0 {
		told = earlier
	}
	inc.HeardSeverity = ""
	if told.Compare(whole) < 0 {
		inc.HeardSeverity = told
	}
}

func (inc *Incident) stampAll(alerts []alert.Alert) []alert.Alert {
	for i, a := range alerts {
		alerts[i] = inc.Stamp(a, alert.Firing)
	}
	return alerts
}

// reviewInhibition ends each review. It returns when the incident stops being fit to be a cause by
// itself, or the zero time.
func (l *Lifecycle) reviewInhibition(r *review) time.Time {
	inhibitor, inc := l.settings.Inhibitor, r.incident
	if inhibitor != nil && !inc.IsInhibited() {
		inhibitor.Release(inc.Key)
	}
	if !inhibitor.MayExplain(inc.Key) {
		return time.Time{}
	}
	staleAt := r.staleAt()
	// The silences are asked even about an incident that has passed them upstream, since its source
	// says nothing when one begins.
	silenced := inc.Hold.Reason == hold.Silenced || holdWhileSilenced(r).Holds() || r.pausedAt(r.now)
	if silenced || !staleAt.IsZero() && !r.now.Before(staleAt) {
		inhibitor.Withdraw(inc.Key)
		return time.Time{}
	}
	if !inhibitor.IsCause(inc.Key) {
		l.offerAsCause(r)
	}
	return staleAt
}

// causeLife is a little more than the time between the reminders of a broken job.
const causeLife = 26 * time.Hour

// staleAt returns when an incident that another component must resolve has gone unmentioned for so long
// that it may have been lost there. It then explains nothing. For any other, it returns the zero time.
func (r *review) staleAt() time.Time {
	inc := r.incident
	switch {
	case !r.facts.EndsElsewhere:
		return time.Time{}
	case inc.IsAcknowledged():
		return agenda.Latest(inc.ToldAt.Add(causeLife), inc.Action.Until)
	}
	return inc.ToldAt.Add(causeLife)
}

// RestoreCause takes up a stored incident that has been told. Call it for all before reviewing any.
func (l *Lifecycle) RestoreCause(inc *Incident, facts Facts, now time.Time) {
	if l.settings.Inhibitor != nil && !inc.ToldAt.IsZero() {
		r := &review{console: l.settings.Console, incident: inc, facts: facts, now: now}
		// The incident must stay as it is stored, so a fault that is yet to be judged waits for a review.
		r.described = inc.stampAll(facts.Alerts())
		l.offerAsCause(r)
		l.reviewInhibition(r)
	}
}
