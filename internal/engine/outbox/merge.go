package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

var merged = folded("the next version tells the same cause")

// gaveWay reports whether a row was folded into the next of its incident.
func (r *row) gaveWay() bool { return r.Hold != nil && *r.Hold == merged }

// superseded reports whether the line's next message is for a chat, and the one behind it tells the same.
func (o *Outbox) superseded(l *line) bool {
	if o.settings.Digest == nil || !o.settings.Digest.Chat || l.len() < 2 {
		return false
	}
	r, next := l.at(0), l.at(1)
	// A repeat is folded in its turn, and would take this message with it.
	same := r.Cause != 0 && r.Cause == next.Cause && next.Repeats == 0
	return same && (next.Status == alert.Resolved || next.Severity.Compare(r.Severity) >= 0)
}

// merge folds the line's next message, whose alert is a, into the one behind it.
func (o *Outbox) merge(l *line, a alert.Alert, now time.Time) {
	r, next := l.at(0), l.at(1)
	if r.Status == alert.Firing {
		e := o.withdraw(r, now)
		// Each message of a digest may name new members.
		toldItsCause := func(earlier *row) bool {
			return earlier.State == Delivered && earlier.Cause == r.Cause && r.Cause != digestCause
		}
		if next.Status == alert.Resolved && (!e.Heard || !o.streamOf(r).before(r).has(toldItsCause)) {
			// The resolve is now the only message about this cause, so no earlier silence may hold it back.
			next.Unannounced, next.Forced = true, true
		}
	}
	if next.Status == alert.Firing && !r.Probe {
		// If each reminder began with no attempts spent, the alert would never fail and go to the fallback.
		next.Spent, next.FirstAttempt = r.Spent, r.FirstAttempt
	}
	o.rows.put(next)
	o.endHeld(r, a, merged, a.IncidentKey, now)
}
