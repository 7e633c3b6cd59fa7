package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

func (o *Outbox) full() bool { return o.pending.Len() >= o.settings.Capacity }

func (r *row) overflowed() bool {
	return r.State == Failed && r.Hold != nil && r.Hold.Reason == hold.QueueFull
}

// overflows reports whether a new row finds no room, or must not overtake one that found none.
func (o *Outbox) overflows(r *row) bool {
	if r.Forced {
		return false
	}
	behind := o.overflowing.Len() > 0 && o.streamOf(r).before(r).in(Failed).has((*row).overflowed)
	return behind || o.full() && r.Severity != alert.Critical
}

// overflow fails a delivery for now, so that the fallback gets it and its source is not held up.
func (o *Outbox) overflow(r *row, a alert.Alert, now time.Time) {
	r.Hold = &hold.Hold{Reason: hold.QueueFull, Detail: "the destination's queue is full, and it is sent when there is room"}
	r.EndedAt = now
	o.setState(r, Failed)
	o.settings.OnEnd(Ending{Alert: a, At: now, State: Failed, OneOff: r.OneOff, Overflowed: true})
}

// refill queues what has overflowed, oldest incident first, while there is room.
func (o *Outbox) refill(now time.Time) {
	for o.overflowing.Len() > 0 && !o.full() {
		o.rows.packIfMany()
		oldest, _ := o.overflowing.PopDue(o.overflowing.Next())
		for r := range o.streamOf(o.rows.byRef(oldest)).in(Failed).all() {
			if r.overflowed() {
				r.Replayed = true
				o.requeue(r, now)
			}
		}
	}
}
