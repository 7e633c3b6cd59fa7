// Package loop runs a component's timed work on one goroutine that has an owner.
package loop

import (
	"context"
	"sync"
	"time"
)

// maxSleep bounds how long a step of the wall clock can delay work, since timers ignore such steps.
const maxSleep = 10 * time.Second

// Loop calls a step at start, when woken, and at the time that the last step asked for.
type Loop struct {
	wake    chan struct{}
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// New returns a loop that can be woken and stopped, but does not run yet.
func New() *Loop {
	return &Loop{wake: make(chan struct{}, 1), cancel: func() {}}
}

// Start runs the loop. A step returns when it next has work, or the zero time for never. It may be
// called before that time, so it decides for itself what is due.
func (l *Loop) Start(step func(context.Context) time.Time) {
	ctx, cancel := context.WithCancel(context.Background())
	l.cancel = cancel
	l.running.Go(func() {
		for ctx.Err() == nil {
			var due <-chan time.Time
			if next := step(ctx); !next.IsZero() {
				wait := time.Until(next)
				if wait <= 0 {
					continue // Timers that are due at once can crash the race detector under synctest.
				}
				due = time.After(min(wait, maxSleep))
			}
			select {
			case <-ctx.Done():
			case <-l.wake:
			case <-due:
			}
		}
	})
}

// Wake asks for a step soon. It never blocks.
func (l *Loop) Wake() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Stop cancels the step's context and waits for it. It is safe without Start, and when called twice.
func (l *Loop) Stop() {
	l.cancel()
	l.running.Wait()
}
