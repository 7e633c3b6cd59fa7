package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// Send is one request to make. Its [Result] must be given to [Outbox.Record].
type Send struct {
	Alert alert.Alert
	// Unannounced marks a resolve that also stands for its firing, which was never delivered.
	Unannounced bool
	// Standing is the incident's last delivered firing, if the destination needs it refreshed.
	Standing *alert.Alert
	// Refresh, in place of Alert, has alerts that were delivered and are still firing.
	Refresh []alert.Alert

	generation uint64 // the outbox's, when the request started
}

// Work is what the outbox needs done.
type Work struct {
	Sends []Send
	// Wanted names blobs to read and give to [Outbox.Supply], before dispatching again.
	Wanted []string
	// Next is when to dispatch again, unless an alert or a result comes first. Zero means never.
	Next time.Time

	wanted []*row // whose alerts Wanted names
}

// Dispatch does what is due, and returns the requests that may start now.
func (o *Outbox) Dispatch(silences silence.List, now time.Time) (work Work) {
	o.expire(now)
	o.updateDigests(now)
	o.lanes.wake(now)
	wait := o.fill(&work, silences, now)
	work.Next = agenda.Earliest(wait, o.lanes.delayed.Next(), o.updates.Next(), o.nextExpiry())
	return work
}

// fill adds requests to work for as long as they may go, and returns when another may.
func (o *Outbox) fill(work *Work, silences silence.List, now time.Time) time.Time {
	for {
		opens, known := o.opens(now)
		if !known {
			return time.Time{}
		}
		if opens.After(now) {
			return opens
		}
		o.advanceRefresh(now)
		if len(o.refresh.incidents) > 0 {
			// A refresh goes alone, or it could overtake a resolve and undo it.
			if o.inFlight > 0 {
				return time.Time{}
			}
			o.start(work, Send{Refresh: o.takeRefresh()})
			continue
		}
		s, wait := o.choose(now)
		if s == nil {
			return agenda.Earliest(wait, o.refresh.next)
		}
		r := s.pending[0]
		a, held := o.bodies[r.key]
		if !held {
			o.want(work, s)
			return now
		}
		switch {
		case o.silenced(r, a, silences):
			o.silence(r, a, now)
		case o.superseded(s):
			o.merge(s, a, now)
		default:
			s.inFlight = true
			o.lanes.place(s)
			o.start(work, Send{Alert: a, Unannounced: r.Unannounced, Standing: o.standing(a.IncidentKey)})
		}
	}
}

func (o *Outbox) start(work *Work, send Send) {
	o.inFlight++
	send.generation = o.generation
	work.Sends = append(work.Sends, send)
}

// choose returns the stream whose turn it is, or else when the backoff lets more through.
func (o *Outbox) choose(now time.Time) (s *stream, wait time.Time) {
	b := o.backoff.Get()
	fresh, retries := !b.FreshAt.After(now), !b.RetriesAt.After(now)
	if b.Failures <= 1 {
		s = o.lanes.first(fresh, retries)
	} else if s = o.lanes.first(fresh, false); s == nil && retries {
		// Retries take turns, so that an alert on which the destination always fails blocks no other.
		s = o.lanes.longestWaiting()
	}
	if !fresh {
		wait = b.FreshAt
	}
	if !retries {
		wait = agenda.Earliest(wait, b.RetriesAt)
	}
	return s, wait
}

// superseded reports whether the stream's next message is for a chat, and a newer one waits behind it.
func (o *Outbox) superseded(s *stream) bool {
	return o.settings.Digest != nil && o.settings.Digest.Chat && len(s.pending) > 1
}

// merge folds the stream's next message, whose alert is a, into the one behind it.
func (o *Outbox) merge(s *stream, a alert.Alert, now time.Time) {
	r, next := s.pending[0], s.pending[1]
	if r.Status == alert.Firing {
		e := o.withdraw(r, now)
		if !e.Heard && next.Status == alert.Resolved {
			// The resolve is now the incident's only message, so no earlier silence may hold it back.
			next.Unannounced, next.Forced = true, true
		}
	}
	if next.Status == alert.Firing {
		// If each reminder began with no attempts spent, the alert would never fail and go to the fallback.
		next.Spent, next.FirstAttempt = r.Spent, r.FirstAttempt
	}
	o.rows.Put(next.key, next)
	o.fold(r, a, a.IncidentKey, now)
}
