// Package runner is the shell around a component's stored state. It owns the store, the clock, the
// timer, health and the tie to the console, so that the core which decides needs none of them.
package runner

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
)

const (
	retryWait = 500 * time.Millisecond
	drainPoll = 10 * time.Millisecond

	// The core is called at least once a pulse, so that a longer gap shows.
	pulse = 10 * time.Second
	// An idle component stores the time this often, and a crash can seem to begin that much earlier.
	markPrecisely = 5 * time.Second
	markRoughly   = time.Hour
)

// A Core is the state that a runner guards. Its methods are called one at a time, and what they
// change is stored in one batch. Stored times have been moved if a gap set the clock back.
type Core interface {
	// Resume takes up the loaded state, after the gap since the last run.
	Resume(clock.Gap)
	// Skip handles a gap within this run.
	Skip(clock.Gap)
	// Tick does what is due. It is called at least every ten seconds.
	Tick(now time.Time)
	// Next returns when Tick is next due, or the zero time.
	Next() time.Time
}

// Idle is a [Core] that does nothing, for embedding in one that needs only some of the methods.
type Idle struct{}

// Resume implements [Core].
func (Idle) Resume(clock.Gap) {}

// Skip implements [Core].
func (Idle) Skip(clock.Gap) {}

// Tick implements [Core].
func (Idle) Tick(time.Time) {}

// Next implements [Core].
func (Idle) Next() time.Time { return time.Time{} }

// A Queue is a [pending.Queue] of any kind of message.
type Queue interface {
	store.Part
	Len() int
	Full() bool
	Start(*store.Store, record.Origin, consumer.Logs, *health.Reporter, *zap.Logger)
	Stop()
}

// Component says whose state a runner guards.
type Component struct {
	Kind      component.Kind
	ID        component.ID
	Telemetry component.TelemetrySettings
	Build     component.BuildInfo
	// Scope is the component's instrumentation scope.
	Scope string
	// Storage is the component's `storage` key. Nil means the only storage extension.
	Storage *component.ID
}

// Origin returns the resource and scope of the records that the component makes.
func (c Component) Origin() record.Origin {
	return record.Origin{Scope: c.Scope, Version: c.Build.Version, Collector: c.Telemetry.Resource.Attributes().AsRaw()}
}

// Plan says what to run.
type Plan struct {
	// Layout gains the parts of the clock and the queue.
	Layout store.Layout
	Core   Core
	// Queue, if there is one, is emitted to Next.
	Queue Queue
	Next  consumer.Logs
	// Source, if there is one, is shown in the console.
	Source any
	// TimesDowntime is for a core that must know to within seconds when a crash began.
	TimesDowntime bool
	// Check, if there is one, sees the loaded state before the core resumes. Its error refuses the start.
	Check func() error
	// TellLoss, if there is one, is called like a method of the core, and raises an alert about lost state.
	TellLoss func(what string, now time.Time)
}

// Runner runs one core.
type Runner struct {
	// Clock is guarded by the runner, like the core.
	Clock clock.Clock
	// Start sets these.
	Console console.Link
	Health  *health.Reporter

	component Component
	plan      Plan
	state     *store.Store
	ticks     *loop.Loop
	running   bool
	// lossEndsAt is when health stops showing that rows were unreadable.
	lossEndsAt time.Time

	wakeAt, markAt time.Time // guarded by state
}

// New returns a runner that does not run yet.
func New(c Component) *Runner { return &Runner{component: c, ticks: loop.New()} }

// Start loads the core's state and runs it.
func (r *Runner) Start(ctx context.Context, host component.Host, plan Plan) (err error) {
	c := r.component
	parts := map[string]store.Part{clock.Part: &r.Clock}
	if plan.Queue != nil {
		parts["pending"] = plan.Queue
	}
	maps.Copy(parts, plan.Layout.Parts)
	plan.Layout.Parts, plan.Layout.Stamp = parts, clock.Part
	r.plan, r.Console, r.Health = plan, console.Find(host), health.NewReporter(host, c.Telemetry.Logger)
	r.state, err = store.Open(ctx, host, store.Owner{Kind: c.Kind, ID: c.ID, Storage: c.Storage, Health: r.Health}, plan.Layout)
	if err != nil {
		return err
	}
	if plan.Check != nil {
		if err := plan.Check(); err != nil {
			return err
		}
	}
	// What the core makes of the gap is stored with the new reading, so no gap is handled twice.
	err = r.state.Record(ctx, func() { plan.Core.Resume(r.moveTimes(r.Clock.Resume(wallTime()))) })
	if err != nil {
		return err
	}
	err = r.watchLosses(ctx)
	if err != nil {
		return err
	}
	r.running = true
	if plan.Queue != nil {
		plan.Queue.Start(r.state, c.Origin(), r.Console.AddURLs(r.Console.WatchRoutes(c.ID, plan.Next)), r.Health, c.Telemetry.Logger)
	}
	r.ticks.Start(r.tick)
	if plan.Source != nil {
		r.Console.Attach(plan.Source)
	}
	return nil
}

// wallTime has no monotonic reading, which would hide a step of the clock.
func wallTime() time.Time { return time.Now().Round(0) }

func (r *Runner) moveTimes(gap clock.Gap) clock.Gap {
	for _, part := range r.plan.Layout.Parts {
		if mapper, ok := part.(store.TimeMapper); ok && gap.SetBack() {
			mapper.MapTimes(gap.Move)
		}
	}
	return gap
}

// readClock returns the time for a call of the core, and first has it skip any gap. While input is
// refused it takes no reading, so that the whole of that time shows as a stall.
func (r *Runner) readClock() time.Time {
	now := wallTime()
	if r.full() || r.state.Failing() {
		return now
	}
	if gap, found := r.Clock.Read(now); found {
		r.markAt = now
		r.plan.Core.Skip(r.moveTimes(gap))
		r.ticks.Wake()
	}
	return now
}

// tick also retries a write that storage refused, so that health recovers without new input.
func (r *Runner) tick(ctx context.Context) (next time.Time) {
	r.endLoss()
	err := r.state.Update(ctx, func() error {
		// A full queue refuses input, so a tick would take the missing check-ins and errors for real.
		if r.full() {
			return pending.ErrFull
		}
		now := r.readClock()
		r.plan.Core.Tick(now)
		r.markIfDue(now)
		r.wakeAt = agenda.Earliest(r.plan.Core.Next(), r.markAt, now.Add(pulse))
		next = r.wakeAt
		return nil
	})
	if err != nil {
		return time.Now().Add(retryWait) // The store or the queue has reported it.
	}
	return next
}

func (r *Runner) markIfDue(now time.Time) {
	if now.Before(r.markAt) {
		return
	}
	r.Clock.Mark()
	r.markAt = now.Add(markRoughly)
	if r.plan.TimesDowntime {
		r.markAt = now.Add(markPrecisely)
	}
}

func (r *Runner) full() bool { return r.plan.Queue != nil && r.plan.Queue.Full() }

// Update runs change on the core, and returns once its effects and messages are stored.
func (r *Runner) Update(ctx context.Context, change func(now time.Time) error) error {
	return r.state.Update(ctx, func() error { return r.apply(change) })
}

// Accept is [Runner.Update] for input, which is refused while the queue is full.
func (r *Runner) Accept(ctx context.Context, change func(now time.Time)) error {
	return r.state.Update(ctx, func() error {
		if r.full() {
			return pending.ErrFull
		}
		return r.apply(infallible(change))
	})
}

// Record is [store.Store.Record] on the core: change runs even while storage is failing.
func (r *Runner) Record(ctx context.Context, change func(now time.Time)) error {
	return r.state.Record(ctx, func() { _ = r.apply(infallible(change)) })
}

func infallible(change func(now time.Time)) func(time.Time) error {
	return func(now time.Time) error {
		change(now)
		return nil
	}
}

func (r *Runner) apply(change func(now time.Time) error) error {
	err := change(r.readClock())
	if next := r.plan.Core.Next(); !next.IsZero() && (r.wakeAt.IsZero() || next.Before(r.wakeAt)) {
		r.wakeAt = next
		r.ticks.Wake()
	}
	return err
}

// View runs read, which must change nothing, with the core locked.
func (r *Runner) View(read func()) { r.state.View(read) }

// Scan is [store.Store.Scan].
func (r *Runner) Scan(read func(giveWay func())) { r.state.Scan(read) }

// ReadBlobs is [store.Store.ReadBlobs].
func (r *Runner) ReadBlobs(ctx context.Context, keys ...string) ([][]byte, error) {
	return r.state.ReadBlobs(ctx, keys...)
}

// Observe returns a metric's callback that reads a number of the core's. Register it after Start.
func (r *Runner) Observe(read func() int64) metric.Int64Callback {
	owner := metric.WithAttributes(attribute.String(strings.ToLower(r.component.Kind.String()), r.component.ID.String()))
	return func(_ context.Context, observer metric.Int64Observer) error {
		r.View(func() { observer.Observe(read(), owner) })
		return nil
	}
}

// Drain stops the timer, runs a last change and waits a limited time for the queue to empty. What
// is left stays stored for the next start.
func (r *Runner) Drain(ctx context.Context, limit time.Duration, last func(now time.Time)) error {
	if !r.running {
		return nil
	}
	r.ticks.Stop()
	err := r.Update(ctx, infallible(last))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for ctx.Err() == nil && r.queued() > 0 {
		time.Sleep(drainPoll)
	}
	return nil
}

func (r *Runner) queued() (n int) {
	if r.plan.Queue != nil {
		r.View(func() { n = r.plan.Queue.Len() })
	}
	return n
}

// Shutdown is safe without Start, and when called twice.
func (r *Runner) Shutdown(ctx context.Context) (err error) {
	r.Console.Detach()
	r.ticks.Stop()
	if r.running {
		r.running = false
		if r.plan.Queue != nil {
			r.plan.Queue.Stop()
		}
		err = r.Record(ctx, func(time.Time) { r.Clock.Stop() })
	}
	return errors.Join(err, r.state.Close(ctx))
}
