package logtailreceiver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/metadata"
)

const (
	// Offsets are stored at most this often. What is read again after a kill has the same ids.
	savePeriod = time.Second
	retryWait  = 500 * time.Millisecond
	// newsGap lets a burst of notifications be taken together.
	newsGap = 20 * time.Millisecond
	// drainTimeout is how long a stopping receiver goes on reading.
	drainTimeout = 2 * time.Second
)

// tailReceiver scans, reads, emits and stores in turn, on one goroutine.
type tailReceiver struct {
	novelty.Source

	settings  receiver.Settings
	config    *Config
	next      consumer.Logs
	telemetry *metadata.TelemetryBuilder
	shutdown  sync.Once
	started   bool

	runner    *runner.Runner // guards state, queue and incidents
	state     state
	queue     *pending.Queue[alert.Alert]
	incidents *incidents
	layout    store.Layout

	// pollOnly goes without notifications, as on a file system that gives none.
	pollOnly bool

	loop *loop.Loop // the only user of the fields below, once started

	tailer  *tailer
	summary summary
	checks  checks
	watcher watcher
	view    view

	newsAt, saveAt, retryAt time.Time
}

var (
	_ console.TailSource     = (*tailReceiver)(nil)
	_ console.IncidentSource = (*tailReceiver)(nil)
	_ console.Actor          = (*tailReceiver)(nil)
)

func newReceiver(settings receiver.Settings, config *Config, next consumer.Logs) (*tailReceiver, error) {
	parser, parserErr := config.parser()
	resource, resourceErr := withHost(config.Resource)
	report, reportErr := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: settings.ID, ReceiverCreateSettings: settings})
	telemetry, telemetryErr := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	if err := errors.Join(parserErr, resourceErr, reportErr, telemetryErr); err != nil {
		return nil, err
	}
	self := runner.Component{
		Kind: component.KindReceiver, ID: settings.ID, Telemetry: settings.TelemetrySettings, Build: settings.BuildInfo,
		Scope: metadata.ScopeName, Storage: config.Storage,
	}
	redactor := redact.New(config.Redaction)
	r := &tailReceiver{
		settings: settings, config: config, next: next, telemetry: telemetry,
		runner: runner.New(self), queue: pending.NewQueue[alert.Alert](), loop: loop.New(),
		tailer: newTailer(parser, &emitter{origin: self.Origin(), resource: resource, next: next, report: report}),
		checks: checks{receiver: settings.ID.String(), resource: resource, silentAfter: config.SilentAfter, redactor: redactor},
		view:   view{receiver: settings.ID.String(), logger: settings.Logger, redactor: redactor},
	}
	r.layout = store.Layout{Version: 2, Steps: map[int]store.Step{1: store.AddsParts}, Parts: r.state.parts()}
	r.incidents = newIncidents(lifecycle.Settings{Console: &r.runner.Console, Emit: r.queue.Add, Log: lifecycle.DebugLog(settings.Logger)}, r.layout.Parts)
	r.Source = novelty.NewSource(r.runner, &r.incidents.lifecycle.Faults)
	return r, nil
}

func withHost(configured map[string]string) (map[string]string, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("find the host's name: %w", err)
	}
	resource := map[string]string{record.Host: host}
	for key, value := range configured {
		if value != "" { // as a variable that is not set gives
			resource[key] = value
		}
	}
	return resource, nil
}

// Start implements [component.Component]. It scans, so that a file which is made afterwards is new.
func (r *tailReceiver) Start(ctx context.Context, host component.Host) error {
	console.ShareRedaction(host, r.view.redactor, nil)
	err := r.runner.Start(ctx, host, runner.Plan{Layout: r.layout, Core: r.incidents, Queue: r.queue, Next: r.next, Source: r})
	if err != nil {
		return err
	}
	r.tailer.out.health = r.runner.Health
	if !r.pollOnly {
		r.watcher.start(r.loop.Wake)
	}
	now := time.Now()
	r.runner.View(func() { r.tailer.files, r.summary = r.state.restore(r.config, r.tailer, now) })
	r.started = true
	r.scan(ctx, now)
	err = errors.Join(r.save(ctx),
		r.telemetry.RegisterLogTailFilesCallback(r.runner.Observe(r.view.fileCount)),
		r.telemetry.RegisterLogTailBehindBytesCallback(r.runner.Observe(r.view.behind)))
	r.loop.Start(r.step)
	return err
}

// Shutdown implements [component.Component].
func (r *tailReceiver) Shutdown(ctx context.Context) (err error) {
	r.shutdown.Do(func() {
		r.loop.Stop()
		r.watcher.stop()
		if r.started {
			r.drain(ctx)
			r.tailer.files.Close()
		}
		r.telemetry.Shutdown()
		err = r.runner.Shutdown(ctx)
	})
	return err
}

// drain reads what has just been written, since a server's last words often come as its node stops.
func (r *tailReceiver) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	r.tailer.files.Scan(time.Now())
	for r.commit(ctx) && ctx.Err() == nil && r.readingIsDue() {
		r.tailer.round()
	}
	r.tailer.flushRecords()
	r.saveAt = time.Time{}
	r.commit(ctx)
}

func (r *tailReceiver) step(ctx context.Context) time.Time {
	now, t := time.Now(), r.tailer
	if !now.Before(r.newsAt) {
		r.takeNews(now)
	}
	if !now.Before(t.files.NextScan()) {
		r.scan(ctx, now)
	}
	// While the pipeline or the store refuses, the files are followed but not read.
	reads := !now.Before(r.retryAt) && r.commit(ctx) && r.readingIsDue()
	if reads {
		t.round()
		r.commit(ctx)
	}
	r.view.refresh(t, r.watcher.err, reads, time.Now())
	return r.nextStep(now)
}

func (r *tailReceiver) nextStep(last time.Time) time.Time {
	t := r.tailer
	work := t.turns.Next()
	if len(t.changed) > 0 && t.files.Settled() {
		work = agenda.Earliest(work, r.saveAt)
	}
	if r.retryAt.After(last) {
		work = r.retryAt
	}
	next := agenda.Earliest(work, t.files.NextScan(), r.view.due)
	if r.newsAt.After(last) {
		return agenda.Earliest(next, r.newsAt)
	}
	return next
}

func (r *tailReceiver) takeNews(now time.Time) {
	news := r.watcher.take()
	if news.renamed {
		r.tailer.files.ScanSoon()
	}
	for name := range news.written {
		if f := r.watcher.files[name]; f != nil {
			r.tailer.wake(f, now)
		}
	}
	if news.any() {
		r.newsAt = now.Add(newsGap)
	}
}

func (r *tailReceiver) scan(ctx context.Context, now time.Time) {
	files := r.tailer.files
	files.Scan(now)
	r.watcher.follow(files)
	r.view.publish(r.tailer, r.watcher.err)
	failures, changed := r.checks.run(files, r.grewAt(), now)
	resolvedByHand := r.incidents.resolvedByHand.Swap(false)
	if changed || resolvedByHand {
		// The store reports its own failure, and writes the change once it can.
		_ = r.runner.Record(ctx, func(now time.Time) { r.incidents.set(failures, now) })
	}
}

// commit offers the records that were read and then, if it is time, stores the offsets after them.
// It reports whether reading may go on.
func (r *tailReceiver) commit(ctx context.Context) bool {
	// A kill between the two has the records read again. Their ids are the same, so they count once.
	if r.tailer.out.flush(ctx) && (!r.savingIsDue() || r.save(ctx) == nil) {
		return true
	}
	r.retryAt = time.Now().Add(retryWait)
	return false
}

func (r *tailReceiver) readingIsDue() bool {
	next := r.tailer.turns.Next()
	return !next.IsZero() && !next.After(time.Now())
}

func (r *tailReceiver) savingIsDue() bool {
	t := r.tailer
	return len(t.changed) > 0 && t.files.Settled() && (t.unstored || !time.Now().Before(r.saveAt))
}

func (r *tailReceiver) save(ctx context.Context) error {
	t := r.tailer
	r.summary.Horizon, r.summary.GrewAt = t.files.Horizon, r.grewAt()
	err := r.runner.Record(ctx, func(time.Time) {
		r.state.put(t.changed)
		r.state.summary.Set(r.summary)
	})
	if err != nil {
		return err
	}
	now := time.Now()
	t.stored(now)
	r.saveAt = now.Add(savePeriod)
	return nil
}

func (r *tailReceiver) grewAt() time.Time {
	if at := r.tailer.files.GrewAt; !at.IsZero() {
		return at
	}
	return r.summary.GrewAt
}

// Tails implements [console.TailSource].
func (r *tailReceiver) Tails() []console.Tail { return r.view.tails() }

// ID implements [console.IncidentSource].
func (r *tailReceiver) ID() component.ID { return r.settings.ID }

// Incidents implements [console.IncidentSource].
func (r *tailReceiver) Incidents(query console.Query) (list console.List[console.Incident]) {
	r.runner.View(func() { list = r.incidents.list(query) })
	return list
}

// VisitHeld implements [console.IncidentSource].
func (r *tailReceiver) VisitHeld(visit func(console.Held)) {
	r.runner.View(func() { r.incidents.visitHeld(visit) })
}

// Act implements [console.Actor].
func (r *tailReceiver) Act(ctx context.Context, keys []string, action alert.Action) error {
	return r.runner.Update(ctx, func(now time.Time) error {
		r.incidents.act(keys, action, now)
		return nil
	})
}
