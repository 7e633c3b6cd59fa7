package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/silence"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// Send is one request to make. Its [Result] must be given to [Outbox.Settle].
type Send struct {
	Alert alert.Alert
	// Unannounced marks a resolve that also stands for its firing, which was never delivered.
	Unannounced bool
	// Standing is the incident's last delivered firing, if the destination needs it refreshed.
	Standing *alert.Alert
	// Refresh, in place of Alert, has alerts that were delivered and are still firing.
	Refresh []alert.Alert

	setbacks uint64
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
	o.keepTime(now)
	o.tidy(now)
	o.updateDigests(now)
	o.lanes.wake(now)
	wait := o.fill(&work, silences, now)
	work.Next = agenda.Earliest(wait, o.lanes.resting.Next(), o.updates.Next(), o.nextTidy())
	return work
}

// fill adds requests to work for as long as they may go, and returns when another may.
func (o *Outbox) fill(work *Work, silences silence.List, now time.Time) time.Time {
	for {
		opens, known := o.opens(now)
		switch {
		case !known:
			return time.Time{}
		case opens.After(now):
			return opens
		case o.refreshDue(now):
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
		if !o.silence(r, a, silences, now) && !o.merge(s, a, now) {
			s.inFlight = true
			o.lanes.place(s)
			o.start(work, Send{Alert: a, Unannounced: r.Unannounced, Standing: o.standing(a.IncidentKey)})
		}
	}
}

func (o *Outbox) start(work *Work, send Send) {
	o.inFlight++
	send.setbacks = o.setbacks
	work.Sends = append(work.Sends, send)
}

// choose returns the stream whose turn it is, or else when the gate lets more through.
func (o *Outbox) choose(now time.Time) (s *stream, wait time.Time) {
	g := o.gate.Get()
	fresh, retries := !g.FreshAt.After(now), !g.RetriesAt.After(now)
	if g.Failures <= 1 {
		s = o.lanes.first(fresh, retries)
	} else if s = o.lanes.first(fresh, false); s == nil && retries {
		// Probes rotate, so that no alert which the destination chokes on blocks the others.
		s = o.lanes.longestWaiting()
	}
	if !fresh {
		wait = g.FreshAt
	}
	if !retries {
		wait = agenda.Earliest(wait, g.RetriesAt)
	}
	return s, wait
}

// merge folds a chat message, whose alert is a, into a newer one about the same incident.
func (o *Outbox) merge(s *stream, a alert.Alert, now time.Time) bool {
	if policy := o.settings.Digest; policy == nil || !policy.Chat || len(s.pending) < 2 {
		return false
	}
	r, next := s.pending[0], s.pending[1]
	if r.Status == alert.Firing && !o.withdraw(r, now).Heard && next.Status == alert.Resolved {
		// It is the only word of the incident, so no earlier silence may hold it back.
		next.Unannounced, next.Forced = true, true
	}
	if next.Status == alert.Firing {
		// Or reminders would keep it from ever failing, and so from the fallback.
		next.Failures, next.FirstAttempt = r.Failures, r.FirstAttempt
	}
	o.rows.Put(next.key, next)
	o.fold(r, a, a.IncidentKey, now)
	return true
}
