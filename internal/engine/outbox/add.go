package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

// Arrival is a redacted alert, and how to treat it.
type Arrival struct {
	Alert alert.Alert
	// Unwanted means that it does not meet the destination's route. It is still taken if an
	// earlier version of its incident was.
	Unwanted bool
	// Forced takes it past holds and a full queue.
	Forced bool
	// OneOff means that no resolve will follow.
	OneOff bool
	// Refusable means that a full queue refuses it. Any other alert overflows instead, since its
	// source serves other destinations too.
	Refusable bool
	// Members, if the alert is a digest, has what it stands for.
	Members matcher.Profile
}

// Add takes an alert, unless it is a repeat. It returns false if it refuses the alert for lack of room.
func (o *Outbox) Add(arrival Arrival, silences silence.List, now time.Time) bool {
	o.rows.packIfMany()
	a := arrival.Alert
	if o.needsEarlier(arrival) && (!o.Follows(a) || o.precedesAll(a)) || o.rows.table.Has(a.IdempotencyKey()) {
		return true
	}
	if arrival.Refusable && o.full() {
		return false
	}
	r := o.newRow(arrival, now)
	o.noteAcknowledgement(r, a, now)
	if o.settings.EscalateAfter > 0 {
		o.reviewWaiting(o.streamOf(r).before(r), now)
	}
	h := o.firstHold(review{row: r, alert: a, silences: silences, now: now, arriving: true})
	if h.Holds() {
		o.hold(r, a, h, now)
		return true
	}
	if r.tells() {
		o.renew(r, now)
		o.releaseEarlier(r, silences, now)
	}
	// Behind a released firing it meets the digests in its turn, or a resolve could end before that firing.
	r.Released = o.released(a.IncidentKey)
	if r.Released == "" && o.offerToDigest(r, a, now) {
		return true
	}
	if o.overflows(r) {
		o.overflow(r, a, now)
	} else {
		o.queue(r, a)
	}
	return true
}

// needsEarlier reports whether an alert is only for a destination that has taken an earlier one of its incident.
func (o *Outbox) needsEarlier(arrival Arrival) bool {
	a := arrival.Alert
	return arrival.Unwanted || a.IsAcknowledgement() || a.Status == alert.Resolved && o.settings.EscalateAfter > 0
}

// precedesAll reports whether an alert is older than all that the destination has of its incident, as
// one is that was refused here and is offered again for another exporter's sake.
func (o *Outbox) precedesAll(a alert.Alert) bool {
	s := o.rows.stream(a.IncidentKey)
	return s.len() > 0 && a.Version < s.versions[0]
}

// Follows reports whether the destination has taken the incident that this alert goes on with.
func (o *Outbox) Follows(a alert.Alert) bool {
	open := o.episodes.Has(a.IncidentKey)
	// An incident that has resolved can open again under its key.
	return open || a.Status == alert.Firing && o.rows.stream(a.IncidentKey).len() > 0
}

func (o *Outbox) queue(r *row, a alert.Alert) {
	if len(o.bodies) < maxBodies {
		o.bodies[r.key] = a
	}
	o.setState(r, Pending)
}

// requeue makes a row that has ended pending again, with all its attempts.
func (o *Outbox) requeue(r *row, now time.Time) {
	r.startOver()
	r.QueuedAt, r.EndedAt, r.Into = now, time.Time{}, ""
	r.Hold, r.Awaiting, r.ReviewAt, r.Probe = nil, false, time.Time{}, false
	o.setState(r, Pending)
}
