package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// Replay queues again the failed deliveries with these keys, or with nil all, and the other failed
// ones of their incidents. It returns how many there were. Later versions that were delivered are
// queued again too, so that an old firing does not reopen what has resolved.
func (o *Outbox) Replay(keys []string, now time.Time) int {
	failed := o.failed(keys)
	for r := range o.rows.inSequence(failed) {
		if r.State == Pending { // It was queued with an earlier version.
			continue
		}
		o.replay(r, now)
		for later := range o.streamOf(r).after(r).all() {
			if later.State == Failed || later.State == Delivered ||
				later.Status == alert.Resolved && later.State != Pending {
				o.replay(later, now)
			}
		}
	}
	return len(failed)
}

func (o *Outbox) replay(r *row, now time.Time) {
	// An acknowledgement must still not go where its failure has not.
	r.Forced, r.Replayed = !r.acknowledges(), true
	o.requeue(r, now)
}

// Discard gives up the failed deliveries with these keys, or with nil all, and the other failed ones
// of their incidents. It returns how many there were. They stay listed, so that a repeat is still
// known as one. If the destination has heard nothing of an incident, it does not get the resolve either.
func (o *Outbox) Discard(keys []string) int {
	failed := o.failed(keys)
	for r := range o.rows.inSequence(failed) {
		overflowed := r.overflowed()
		r.Hold = &hold.Hold{Reason: hold.Discarded, Detail: "someone discarded all that had failed of its incident"}
		o.setState(r, Discarded)
		e := o.episodes.Get(r.incident())
		if r.tells() && e != nil {
			e.Told, e.Withheld = e.Heard, true
			o.episodes.Put(r.incident(), e)
		} else if overflowed && !r.acknowledges() {
			o.closeEpisode(r) // Any other resolve did so as it failed.
		}
	}
	return len(failed)
}

// failed returns every failed row of the incidents in which one of these keys has
// failed, or with nil of all.
func (o *Outbox) failed(keys []string) (rows []numbered) {
	if keys == nil {
		return slices.Collect(o.rows.inState(Failed))
	}
	incidents := map[string]bool{}
	for _, key := range keys {
		if r := o.rows.peek(key); r != nil && r.State == Failed {
			incidents[r.incident()] = true
		}
	}
	for incident := range incidents {
		for _, key := range o.rows.stream(incident).in(Failed).keys() {
			rows = append(rows, o.rows.number(store.RefOf(key)))
		}
	}
	return rows
}
