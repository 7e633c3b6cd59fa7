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
	// Replaced has the delivered firings that this alert ends, if the destination needs them refreshed.
	Replaced []alert.Alert
	// Page, where [Settings.Pages] is set, is 0 for an incident's first page. A firing with another
	// cause or a higher severity opens a further one, named by its version. A resolve is sent to each.
	Page int64
	// Thread is set where [Settings.Threads] is.
	Thread Thread
	// Recipients has those whom earlier attempts have settled. It must not be changed.
	Recipients Recipients
	// Followed means that a later message of the incident waits behind this one.
	Followed bool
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

	wanted []string // the keys of the rows whose alerts Wanted names
}

// Dispatch does what is due, and returns the requests that may start now.
func (o *Outbox) Dispatch(silences silence.List, now time.Time) (work Work) {
	o.rows.packIfMany()
	o.noteEndedSilences(silences, now)
	o.releaseDue(now)
	o.expire(now)
	o.refill(now)
	probe := o.resend(now)
	o.updateDigests(now)
	o.lanes.wake(now)
	wait := o.fill(&work, silences, now)
	work.Next = agenda.Earliest(wait, probe, o.lanes.delayed.Next(), o.updates.Next(), o.awaiting.next(now), o.nextExpiry())
	if o.overflowing.Len() > 0 && !o.full() {
		work.Next = now // Holds have made room.
	}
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
		l, wait := o.choose(now)
		if l == nil {
			return agenda.Earliest(wait, o.refresh.next)
		}
		a, loaded := o.bodies[l.key(0)]
		if !loaded {
			o.want(work, l)
			return now
		}
		o.advance(work, l, a, silences, now)
	}
}

func (o *Outbox) start(work *Work, send Send) {
	o.inFlight++
	send.generation = o.generation
	work.Sends = append(work.Sends, send)
}

// choose returns the line whose turn it is, or else when the backoff lets more through.
func (o *Outbox) choose(now time.Time) (l *line, wait time.Time) {
	b := o.backoff.Get()
	fresh, retries := !b.FreshAt.After(now), !b.RetriesAt.After(now)
	if b.Failures <= 1 {
		l = o.lanes.first(fresh, retries)
	} else if l = o.lanes.first(fresh, false); l == nil && retries {
		// Retries take turns, so that an alert on which the destination always fails blocks no other.
		l = o.lanes.longestWaiting()
	}
	if !fresh {
		wait = b.FreshAt
	}
	if !retries {
		wait = agenda.Earliest(wait, b.RetriesAt)
	}
	return l, wait
}

// advance holds, folds or starts the line's next delivery, whose alert is a.
func (o *Outbox) advance(work *Work, l *line, a alert.Alert, silences silence.List, now time.Time) {
	r := l.at(0)
	if h := o.firstHold(review{row: r, alert: a, silences: silences, now: now}); h.Holds() {
		o.hold(r, a, h, now)
		return
	}
	if r.Released != "" {
		digested := o.offerToDigest(r, a, now)
		r.Released = ""
		o.rows.put(r)
		if digested {
			return
		}
	}
	if o.superseded(l) {
		o.merge(l, a, now)
		return
	}
	l.inFlight = true
	o.lanes.place(l)
	o.start(work, Send{
		Alert: a, Unannounced: r.Unannounced, Replaced: o.replacedBy(a), Page: o.page(r, a, now),
		Thread: o.thread(r, a, now), Recipients: r.Recipients, Followed: l.len() > 1,
	})
}
