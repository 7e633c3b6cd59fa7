// Package clock tells a starting component how long it was blind.
package clock

import (
	"cmp"
	"context"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
)

// Resolution is how often a running component notes that it is alive, and so how much earlier than
// a crash its downtime can seem to begin.
const Resolution = 5 * time.Second

// Cause says why a component was blind.
type Cause string

// The causes of downtime.
const (
	Stop  Cause = "stop"
	Crash Cause = "crash"
	// A Stall is a gap within one run: storage failed, the process was frozen or the clock stepped.
	Stall Cause = "stall"
)

// Downtime is a gap in a component's work.
type Downtime struct {
	From, To time.Time
	Cause    Cause
}

// Duration returns the length of the gap, which is negative if the clock was set back.
func (d Downtime) Duration() time.Duration { return d.To.Sub(d.From) }

type mark struct {
	Alive   time.Time `cbor:"alive"`
	Stopped bool      `cbor:"stopped"`
}

// Tracker is a [store.Part] that holds when its component was last alive. The zero value is ready.
type Tracker struct {
	store.Cell[mark]

	state *store.Store
	ticks *loop.Loop
}

// Start calls resume with the downtime that has just ended, which on a first start is clean and of
// no length. What resume changes is stored with the new mark, so no downtime is handled twice.
func (t *Tracker) Start(ctx context.Context, state *store.Store, resume func(Downtime)) error {
	err := state.Update(ctx, func() error {
		now, last := time.Now().Round(0), t.Get()
		downtime := Downtime{From: cmp.Or(last.Alive, now), To: now, Cause: Crash}
		if last.Stopped || last.Alive.IsZero() {
			downtime.Cause = Stop
		}
		resume(downtime)
		t.Set(mark{Alive: now})
		return nil
	})
	if err != nil {
		return err
	}
	t.state, t.ticks = state, loop.New()
	next := time.Now().Add(Resolution)
	t.ticks.Start(func(ctx context.Context) time.Time {
		if now := time.Now(); !now.Before(next) {
			// The store reports its own failure, and a missed mark only lengthens the next downtime.
			_ = t.mark(ctx, false)
			next = now.Add(Resolution)
		}
		return next
	})
	return nil
}

// Stop records a clean stop. It is safe without Start, and when called twice.
func (t *Tracker) Stop(ctx context.Context) error {
	if t.ticks == nil {
		return nil
	}
	t.ticks.Stop()
	t.ticks = nil
	return t.mark(ctx, true)
}

func (t *Tracker) mark(ctx context.Context, stopped bool) error {
	return t.state.Update(ctx, func() error {
		t.Set(mark{Alive: time.Now(), Stopped: stopped})
		return nil
	})
}
