package outbox

import (
	"maps"
	"math"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

const (
	// silencePoll is how soon a silence is seen to have ended, since it can be cancelled at any time.
	silencePoll = 2 * time.Second
	// sourceGrace leaves the source, which also sees a silence or an acknowledgement end, time to send a newer version.
	sourceGrace = 5 * time.Second
)

// awaiting indexes the firings that are released when their hold ends.
type awaiting struct {
	// timed has those with a ReviewAt, and silenced the rest.
	timed    agenda.Agenda[store.Ref]
	silenced map[store.Ref]store.Ref // to one of silences
	// silences has the details of the silenced rows' holds, by their refs.
	silences map[store.Ref]string
}

func (w *awaiting) add(r *row) {
	if !r.ReviewAt.IsZero() {
		w.timed.Set(r.ref(), r.ReviewAt)
		return
	}
	detail := store.RefOf(r.Hold.Detail)
	w.silenced[r.ref()], w.silences[detail] = detail, r.Hold.Detail
}

func (w *awaiting) remove(r *row) {
	w.timed.Remove(r.ref())
	delete(w.silenced, r.ref())
}

func (w *awaiting) next(now time.Time) time.Time {
	if len(w.silenced) == 0 {
		return w.timed.Next()
	}
	return agenda.Earliest(w.timed.Next(), now.Add(silencePoll))
}

// awaitEnd marks a firing for release, if its hold has an end.
func (r *row) awaitEnd(h hold.Hold) {
	switch {
	case !r.tells():
	case h.Reason == hold.Silenced:
		// A plain record is over once it is logged. As at the source, only a critical one is told late.
		r.Awaiting = !r.OneOff || r.Severity == alert.Critical
	default:
		r.Awaiting, r.ReviewAt = !h.Until.IsZero(), h.Until
	}
}

// noteEndedSilences sets the time of release for what was held by silences that are now gone.
func (o *Outbox) noteEndedSilences(silences silence.List, now time.Time) {
	w := &o.awaiting
	watched := len(w.silences)
	maps.DeleteFunc(w.silences, func(_ store.Ref, detail string) bool { return !silences.Has(detail) })
	if len(w.silences) == watched {
		return
	}
	for ref, detail := range w.silenced {
		if _, holds := w.silences[detail]; !holds {
			o.rows.packIfMany()
			r := o.rows.byRef(ref)
			r.ReviewAt = now.Add(sourceGrace)
			o.setState(r, r.State)
		}
	}
}

func (o *Outbox) releaseDue(now time.Time) {
	var due []numbered
	for ref := range o.awaiting.timed.Due(now, math.MaxInt) {
		due = append(due, o.rows.number(ref))
	}
	for r := range o.rows.inSequence(due) {
		o.release(r, now)
	}
}

// releaseEarlier does not let a new firing overtake those of its incident whose silence has ended.
func (o *Outbox) releaseEarlier(r *row, silences silence.List, now time.Time) {
	if !o.episodes.Get(r.incident()).Withheld {
		return
	}
	for earlier := range o.streamOf(r).before(r).in(Silenced).all() {
		if earlier.Awaiting && !silences.Has(earlier.Hold.Detail) {
			o.release(earlier, now)
		}
	}
}

// release queues a firing whose hold has ended, if it is still owed. Holds are asked again before it goes.
func (o *Outbox) release(r *row, now time.Time) {
	e, into := o.episodes.Get(r.incident()), r.Into
	// Whoever has acknowledged a member of a flood has seen it.
	owed := o.owed(r) && (r.State != Folded || !e.AcknowledgedUntil.After(now))
	if !owed && r.State == Waiting {
		o.skip(r, now)
		return
	}
	if !owed {
		r.Awaiting, r.ReviewAt = false, time.Time{}
		o.setState(r, r.State)
		return
	}
	if r.State == Waiting && o.keepWaiting(r, now) {
		return
	}
	r.Released = r.Hold.Reason
	o.requeue(r, now)
	if into != "" && e.Digest == into {
		o.leave(e, r.incident(), now)
	}
}

// released returns [row.Released] of the last delivery that waits in an incident's line.
func (o *Outbox) released(incident string) hold.Reason {
	l := o.lanes.lineOf(incident)
	if l == nil || l.len() == 0 {
		return ""
	}
	return l.newest().Released
}

// owed reports whether a firing's incident is still open, and no later version stands for it.
func (o *Outbox) owed(r *row) bool {
	ends := func(later *row) bool { return later.Status == alert.Resolved || o.standsFor(later, r) }
	return o.episodes.Get(r.incident()) != nil && !o.streamOf(r).after(r).has(ends)
}

// standsFor reports whether a later firing says the same, and has reached the destination or still may.
func (o *Outbox) standsFor(later, r *row) bool {
	if later.acknowledges() {
		return false
	}
	if later.Repeats > 0 && o.settings.EveryVersion {
		return false // It has other labels, and may reach other people.
	}
	// The errors that repeat a run's output may be only a part of it.
	same := r.Cause == 0 || later.Cause == r.Cause || later.Repeats == r.Version && !r.IsOutput
	lost := later.State == Failed || later.State == Discarded || later.State == Skipped ||
		later.State == Folded && later.Into == later.incident()
	return same && !lost && later.Severity.Compare(r.Severity) >= 0
}
