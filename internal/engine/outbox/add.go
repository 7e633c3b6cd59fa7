package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

// Arrival is a redacted alert, and how to treat it.
type Arrival struct {
	Alert alert.Alert
	// Unwanted means that it does not meet the destination's conditions. It is still taken if it
	// resolves an incident whose firing was taken.
	Unwanted bool
	// Forced takes it past silences, digests and a full queue.
	Forced bool
	// OneOff means that no resolve will follow.
	OneOff bool
}

// Add takes an alert, unless it is a repeat. It returns false if the queue has no room for it.
func (o *Outbox) Add(arrival Arrival, silences silence.List, now time.Time) bool {
	a := arrival.Alert
	closes := a.Status == alert.Resolved && o.episodes.Get(a.IncidentKey) != nil
	if arrival.Unwanted && !closes || o.rows.Get(a.IdempotencyKey()) != nil {
		return true
	}
	room := o.settings.Capacity
	if closes {
		// A fallback is offered each resolve only once, so every open incident has room for its own.
		room += o.episodes.Len()
	}
	if o.pending.Len() >= room && !arrival.Forced {
		return false
	}
	r := o.newRow(arrival, now)
	s := o.streams[a.IncidentKey]
	if newest := s.rows[len(s.rows)-1]; newest != r && newest.Status == alert.Resolved {
		// A firing that comes after its resolve would reopen the incident for good.
		o.fold(r, a, a.IncidentKey, now)
		return true
	}
	if a.Status == alert.Firing {
		o.renew(r, now)
	}
	// Whether a resolve is silenced depends on its firing, so behind a waiting one Dispatch decides.
	if (a.Status == alert.Firing || len(s.pending) == 0) && o.silenced(r, a, silences) {
		o.silence(r, a, now)
		return true
	}
	if into := o.digestFor(r, a, now); into != "" {
		o.fold(r, a, into, now)
	} else {
		o.queue(r, a)
	}
	return true
}

func (o *Outbox) queue(r *row, a alert.Alert) {
	if len(o.bodies) < maxBodies {
		o.bodies[r.key] = a
	}
	o.setState(r, Pending)
}

func (o *Outbox) fold(r *row, a alert.Alert, into string, now time.Time) {
	r.Into = into
	o.end(r, a, Folded, now)
}
