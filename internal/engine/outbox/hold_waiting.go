package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// holdUntilEscalated holds a firing until its incident has been open and unacknowledged for long
// enough. A digest's members have done their waiting.
func holdUntilEscalated(r review) hold.Hold {
	if !r.row.tells() || r.row.Cause == digestCause {
		return hold.Hold{}
	}
	return r.settings.waitHold(r.episode, r.now)
}

// waitHold returns what keeps an incident from being escalated. A nil episode is one that opens now.
func (s *Settings) waitHold(e *episode, now time.Time) hold.Hold {
	if s.EscalateAfter == 0 {
		return hold.Hold{}
	}
	if e == nil {
		e = &episode{Since: now}
	}
	due, lapses := e.Since.Add(s.EscalateAfter), e.AcknowledgedUntil.Add(sourceGrace)
	switch {
	case lapses.After(now) && lapses.After(due):
		return hold.Hold{Reason: hold.Waiting, Detail: "someone has acknowledged it, so it is not escalated", Until: lapses}
	case e.Told || e.Digest != "":
	case due.After(now):
		return hold.Hold{Reason: hold.Waiting, Detail: "escalate_after has not passed", Until: due}
	}
	return hold.Hold{}
}

// reviewWaiting looks again at those of the rows that wait to be escalated.
func (o *Outbox) reviewWaiting(rows stream, now time.Time) {
	if o.counts.waiting == 0 {
		return
	}
	for r := range rows.in(Waiting).all() {
		o.release(r, now)
	}
}

func (o *Outbox) reviewAllWaiting(now time.Time) {
	for r := range o.rowsInSequence(Waiting) {
		o.release(r, now)
	}
}

// keepWaiting gives a waiting row its present hold, and reports whether there is one.
func (o *Outbox) keepWaiting(r *row, now time.Time) bool {
	h := o.settings.waitHold(o.episodes.Get(r.incident()), now)
	if !h.Holds() {
		return false
	}
	if !h.Equal(*r.Hold) || !h.Until.Equal(r.ReviewAt) {
		r.Hold, r.ReviewAt = &h, h.Until
		o.setState(r, Waiting)
	}
	return true
}

// skip ends a waiting row that is no longer owed.
func (o *Outbox) skip(r *row, now time.Time) {
	detail := "a later alert stands for it"
	switch {
	case o.streamOf(r).after(r).has(func(later *row) bool { return later.Status == alert.Resolved }):
		detail = "its incident resolved before it was escalated"
	case o.episodes.Get(r.incident()) == nil:
		detail = "its incident is no longer remembered"
	}
	r.Hold, r.EndedAt = &hold.Hold{Reason: hold.Waiting, Detail: detail}, now
	r.Awaiting, r.ReviewAt = false, time.Time{}
	o.setState(r, Skipped)
}
