package outbox

import (
	"maps"
	"slices"
	"time"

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
	timed    agenda.Agenda[*row]
	silenced map[*row]struct{}
	// silences has the details of the silenced rows' holds.
	silences map[string]struct{}
}

func (w *awaiting) add(r *row) {
	if !r.ReviewAt.IsZero() {
		w.timed.Set(r, r.ReviewAt)
		return
	}
	w.silenced[r], w.silences[r.Hold.Detail] = struct{}{}, struct{}{}
}

func (w *awaiting) remove(r *row) {
	w.timed.Remove(r)
	delete(w.silenced, r)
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
	maps.DeleteFunc(w.silences, func(detail string, _ struct{}) bool { return !silences.Has(detail) })
	if len(w.silences) == watched {
		return
	}
	for r := range w.silenced {
		if _, holds := w.silences[r.Hold.Detail]; !holds {
			r.ReviewAt = now.Add(sourceGrace)
			o.setState(r, r.State)
		}
	}
}

func (o *Outbox) releaseDue(now time.Time) {
	var due []*row
	for r, ok := o.awaiting.timed.PopDue(now); ok; r, ok = o.awaiting.timed.PopDue(now) {
		due = append(due, r)
	}
	slices.SortFunc(due, bySequence)
	for _, r := range due {
		o.release(r, now)
	}
}

// releaseEarlier does not let a new firing overtake those of its incident whose silence has ended.
func (o *Outbox) releaseEarlier(r *row, silences silence.List, now time.Time) {
	if !o.episodes.Get(r.incident()).Withheld {
		return
	}
	for _, earlier := range o.streams[r.incident()].before(r) {
		if earlier.Awaiting && earlier.State == Silenced && !silences.Has(earlier.Hold.Detail) {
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

// released returns [row.Released] of the last delivery that waits in the stream.
func (s *stream) released() hold.Reason {
	if len(s.pending) == 0 {
		return ""
	}
	return s.pending[len(s.pending)-1].Released
}

// owed reports whether a firing's incident is still open, and no later version stands for it.
func (o *Outbox) owed(r *row) bool {
	ends := func(later *row) bool { return later.Status == alert.Resolved || o.standsFor(later, r) }
	return o.episodes.Get(r.incident()) != nil && !slices.ContainsFunc(o.streams[r.incident()].after(r), ends)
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
