package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/pace"
)

const (
	// minRewind is the least step back that is worth a pass over every row.
	minRewind = time.Second
	// An outbox that holds anything notes the time each noteInterval. So a gap longer than leap was
	// downtime or a wrong clock, and nothing expires for as long again.
	noteInterval = time.Hour
	leap         = 24 * time.Hour
)

// clock guards the stored times against steps of the wall clock.
type clock struct {
	// Seen is no earlier than the start of any wait.
	Seen      time.Time `cbor:"1,keyasint"`
	KeepUntil time.Time `cbor:"2,keyasint,omitzero"`
}

// note must be called before a wait is counted from now.
func (o *Outbox) note(now time.Time) {
	c := o.clock.Get()
	if !now.After(c.Seen) {
		return
	}
	if now.Sub(c.Seen) > leap && o.rows.Len()+o.episodes.Len() > 0 {
		c.KeepUntil = now.Add(leap)
	}
	c.Seen = now.Round(0) // A monotonic reading would hide the steps.
	o.clock.Set(c)
}

func (o *Outbox) keepTime(now time.Time) {
	switch step := now.Sub(o.clock.Get().Seen); {
	case step >= noteInterval:
		o.note(now)
	case step <= -minRewind:
		o.rewind(now.Round(0))
	}
}

// rewind follows a clock that was set back: each wait keeps the length that it had left, and nothing
// has happened in the future.
func (o *Outbox) rewind(now time.Time) {
	c := o.clock.Get()
	shift := func(deadlines ...*time.Time) {
		for _, t := range deadlines {
			if t.After(now) {
				*t = now.Add(t.Sub(c.Seen))
			}
		}
	}
	clamp := func(events ...*time.Time) {
		for _, t := range events {
			if t.After(now) {
				*t = now
			}
		}
	}

	g := o.gate.Get()
	shift(&g.PausedUntil, &g.RetriesAt, &g.FreshAt, &c.KeepUntil)
	clamp(&g.FailingSince)
	o.gate.Set(g)
	for _, r := range o.rowsInSequence() {
		before := *r
		shift(&r.RetryAt)
		if clamp(&r.QueuedAt, &r.FirstAttempt, &r.EndedAt); *r != before {
			o.setState(r, r.State)
		}
	}
	for key, g := range o.groups.All() {
		shift(&g.Closes)
		o.putGroup(key, g)
	}
	for _, d := range o.digests.All() {
		shift(&d.QuietUntil)
		o.putDigest(d)
	}
	o.learner, o.refresh.next = pace.Learner{}, time.Time{}
	c.Seen = now
	o.clock.Set(c)
}
