// Package runner is the shell around a core that makes alerts. It owns the store, the clock, the
// timer and the goroutines, so that the core needs none of them.
package runner

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
	"github.com/jobwatch/jobwatch/internal/plumbing/metrics"
)

const (
	retryWait = 500 * time.Millisecond
	drainPoll = 10 * time.Millisecond

	// The core is called at least once a pulse. A gap of stall or more is downtime.
	pulse = 10 * time.Second
	stall = 30 * time.Second
)

// A Core has work that time makes due.
type Core interface {
	Tick(now time.Time)
	// Next returns when Tick is next due, or the zero time.
	Next() time.Time
	// Skip tells of a stall, or of a clock set back.
	Skip(clock.Downtime)
}

// Plan says what to run.
type Plan struct {
	// Owner's Health, and Layout's parts "pending" and "uptime", are filled in.
	Owner  store.Owner
	Layout store.Layout
	Core   Core
	// Resume is called once the layout is loaded.
	Resume func(clock.Downtime)
	// Source is shown in the console.
	Source  any
	Metrics []metrics.Reading
}

// Runner runs one core, and emits the messages that it adds to Queue.
type Runner[M pending.Message] struct {
	Queue   *pending.Queue[M]
	Console console.Link

	telemetry   component.TelemetrySettings
	next        consumer.Logs
	core        Core
	state       *store.Store
	uptime      clock.Tracker
	ticks       *loop.Loop
	stopMetrics func() error

	wakeAt, calledAt time.Time // guarded by state
}

// New returns a runner that emits to next.
func New[M pending.Message](telemetry component.TelemetrySettings, next consumer.Logs) *Runner[M] {
	return &Runner[M]{Queue: pending.NewQueue[M](), telemetry: telemetry, next: next, ticks: loop.New()}
}

// Start loads the core's state and runs it.
func (r *Runner[M]) Start(ctx context.Context, host component.Host, plan Plan) (err error) {
	r.core, r.Console = plan.Core, console.Find(host)
	plan.Owner.Health = health.NewReporter(host, r.telemetry.Logger)
	plan.Layout.Parts["pending"], plan.Layout.Parts["uptime"] = r.Queue, &r.uptime
	if r.state, err = store.Open(ctx, host, plan.Owner, plan.Layout); err != nil {
		return err
	}
	if err := r.uptime.Start(ctx, r.state, plan.Resume); err != nil {
		return err
	}
	r.Queue.Start(r.state, r.next, plan.Owner.Health)
	r.ticks.Start(r.tick)
	r.Console.Attach(plan.Source)
	r.stopMetrics, err = metrics.Export(r.telemetry, plan.Owner.Kind, plan.Owner.ID, r.View, append(plan.Metrics, metrics.Reading{
		Name: "pending", Description: "Messages that the next component has yet to accept.", Gauge: true,
		Read: func() int64 { return int64(r.Queue.Len()) },
	})...)
	return err
}

func (r *Runner[M]) tick(ctx context.Context) (next time.Time) {
	if r.state.Update(ctx, func() error {
		// While input is refused the core is blind, and silence must not be taken for anything.
		if r.Queue.Full() {
			return pending.ErrFull
		}
		now := r.now()
		r.core.Tick(now)
		r.wakeAt = agenda.Earliest(r.core.Next(), now.Add(pulse))
		next = r.wakeAt
		return nil
	}) != nil {
		return time.Now().Add(retryWait) // The store or the queue has reported it.
	}
	return next
}

// now returns the time for a call of the core. It has no monotonic reading, so that it compares
// with a stored time as it does with any other.
func (r *Runner[M]) now() time.Time {
	now := time.Now().Round(0)
	if gap := now.Sub(r.calledAt); !r.calledAt.IsZero() && (gap >= stall || gap <= -time.Second) {
		r.core.Skip(clock.Downtime{From: r.calledAt, To: now, Cause: clock.Stall})
	}
	r.calledAt = now
	return now
}

// Update runs change on the core, and returns once its effects and messages are stored.
func (r *Runner[M]) Update(ctx context.Context, change func(now time.Time) error) error {
	return r.state.Update(ctx, func() error { return r.apply(change) })
}

func (r *Runner[M]) apply(change func(now time.Time) error) error {
	err := change(r.now())
	if next := r.core.Next(); !next.IsZero() && (r.wakeAt.IsZero() || next.Before(r.wakeAt)) {
		r.wakeAt = next
		r.ticks.Wake()
	}
	return err
}

// Accept is [Runner.Update] for input, which is refused while the queue is full.
func (r *Runner[M]) Accept(ctx context.Context, change func(now time.Time) error) error {
	return r.state.Update(ctx, func() error {
		if r.Queue.Full() {
			return pending.ErrFull
		}
		return r.apply(change)
	})
}

// View runs read with the core locked.
func (r *Runner[M]) View(read func()) { r.state.View(read) }

// Drain stops the timer, runs a last change and waits a limited time for the queue to empty. What
// is left stays stored for the next start.
func (r *Runner[M]) Drain(ctx context.Context, limit time.Duration, last func(now time.Time)) error {
	if r.stopMetrics == nil {
		return nil // It never ran.
	}
	r.ticks.Stop()
	err := r.Update(ctx, func(now time.Time) error { last(now); return nil })
	for end, left := time.Now().Add(limit), 1; err == nil && left > 0 && ctx.Err() == nil && time.Now().Before(end); {
		time.Sleep(drainPoll)
		r.View(func() { left = r.Queue.Len() })
	}
	return err
}

// Shutdown is safe without Start, and when called twice.
func (r *Runner[M]) Shutdown(ctx context.Context) (err error) {
	r.Console.Detach()
	if r.stopMetrics != nil {
		err, r.stopMetrics = r.stopMetrics(), nil
	}
	r.ticks.Stop()
	r.Queue.Stop()
	return errors.Join(err, r.uptime.Stop(ctx), r.state.Close(ctx))
}
