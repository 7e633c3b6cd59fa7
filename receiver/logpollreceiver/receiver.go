package logpollreceiver

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/rows"
)

// pollReceiver runs the poller on its timetable, one poll at a time, and tells of each.
type pollReceiver struct {
	settings  receiver.Settings
	config    *Config
	timetable timetable
	poller    *poller
	state     *state
	redactor  redact.Redactor
	checkIns  checkIns
	metrics   metrics
	health    *health.Reporter
	console   console.Link
	loop      *loop.Loop

	announced bool // belongs to the loop
	asked     atomic.Bool
	shutdown  sync.Once

	mu  sync.Mutex
	due time.Time
}

var _ console.PollSource = (*pollReceiver)(nil)

func newReceiver(settings receiver.Settings, config *Config, next consumer.Logs) (*pollReceiver, error) {
	timetable, timetableErr := newTimetable(config)
	requester, requesterErr := newRequester(config)
	report, reportErr := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{
		ReceiverID: settings.ID, Transport: "http", ReceiverCreateSettings: settings,
	})
	if err := errors.Join(timetableErr, requesterErr, reportErr); err != nil {
		return nil, err
	}
	source, secrets := identify(config, requester.endpoint)
	decoder, err := rows.NewDecoder(config.Mapping, source)
	if err != nil {
		return nil, err
	}
	decoder.MaxSize = maxReplySize

	state := &state{}
	poller := &poller{
		config: config, logger: settings.Logger, source: source, reach: reach{config.Overlap, config.Lookback}, state: state,
		reader: &reader{
			requester: requester, decoder: decoder, failIf: config.FailIf,
			policy:  retry.Policy{BackOffConfig: config.Retry, MaxHint: maxHint},
			emitter: &emitter{name: settings.ID.String(), next: next, report: report, state: state, ids: map[seen.ID]struct{}{}},
		},
	}
	if requester.dependsOn(moveEnd) {
		poller.span = config.MaxWindow
	}
	return &pollReceiver{
		settings: settings, config: config, timetable: timetable, poller: poller, state: state,
		redactor: redact.Redactor{}.Knowing(secrets...), checkIns: checkIns{next: next}, loop: loop.New(),
	}, nil
}

// Start implements [component.Component].
func (r *pollReceiver) Start(ctx context.Context, host component.Host) (err error) {
	r.health = health.NewReporter(host, r.settings.Logger)
	if r.poller.reader.client, err = httpclient.New(ctx, r.config.Client, host, r.settings.TelemetrySettings); err != nil {
		return err
	}
	owner := store.Owner{Kind: component.KindReceiver, ID: r.settings.ID, Storage: r.config.Storage, Health: r.health}
	if err := r.state.open(ctx, host, owner); err != nil {
		return err
	}
	now, status := time.Now(), r.state.status.Get()
	if err := r.metrics.start(ctx, r.settings, status.LastGood); err != nil {
		return err
	}
	if stored := r.state.cursor.Get().Source; stored == r.poller.source {
		// No wait that is obeyed is this long, so a later end was stored under a clock that was ahead.
		if status.PausedUntil.Before(now.Add(2 * maxHint)) {
			r.poller.reader.pausedUntil = status.PausedUntil
		}
	} else if stored != "" {
		r.settings.Logger.Info("The endpoint or the query has changed, so reading starts again from the lookback")
	}
	r.checkIns.start(r.settings, r.config, r.health)
	r.due = r.timetable.resume(now)
	r.console = console.Find(host)
	r.console.Attach(r)
	r.loop.Start(r.step)
	return nil
}

// Shutdown implements [component.Component].
func (r *pollReceiver) Shutdown(ctx context.Context) (err error) {
	r.shutdown.Do(func() {
		r.console.Detach()
		r.loop.Stop()
		if r.announced {
			r.checkIns.tell(ctx, checkin.Stop)
		}
		if client := r.poller.reader.client; client != nil {
			client.CloseIdleConnections()
		}
		err = errors.Join(r.metrics.stop(), r.state.store.Close(ctx))
	})
	return err
}

// Poller implements [console.PollSource].
func (r *pollReceiver) Poller() console.Poller {
	view := console.Poller{Name: r.settings.ID.String(), NextPoll: r.nextPoll()}
	r.state.store.View(func() { view.Cursor, view.Polls = r.state.cursor.Get().At, r.state.recent() })
	return view
}

// PollNow implements [console.PollSource]. A poll that is under way ends first.
func (r *pollReceiver) PollNow() {
	r.asked.Store(true)
	r.loop.Wake()
}

func (r *pollReceiver) nextPoll() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.due
}

func (r *pollReceiver) setNextPoll(due time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.due = due
}

func (r *pollReceiver) step(ctx context.Context) time.Time {
	if !r.announced {
		r.announced = true
		r.checkIns.tell(ctx, checkin.Log)
	}
	now := time.Now()
	due := earlier(r.nextPoll(), r.timetable.after(now)) // The clock may have been set back.
	r.setNextPoll(due)
	if asked := r.asked.Swap(false); !asked && now.Before(due) {
		return due
	}
	run := &run{Poll: console.Poll{RunID: uuid.NewString(), At: now.UTC()}}
	run.scheduled, run.deadline = r.timetable.slot(due, now)
	r.setNextPoll(run.deadline)

	r.checkIns.tellStart(ctx, run)
	// A poll that shutdown cuts short has not failed.
	if err := r.poller.poll(ctx, run); err == nil || ctx.Err() == nil {
		run.Seconds = time.Since(now).Seconds()
		r.finish(context.WithoutCancel(ctx), run, err)
	}
	if now := time.Now(); now.After(run.deadline) {
		r.setNextPoll(r.timetable.resume(now))
	}
	return r.nextPoll()
}

// finish keeps and tells the outcome of a poll.
func (r *pollReceiver) finish(ctx context.Context, run *run, err error) {
	run.Cursor = r.state.storedCursor
	status := r.state.status.Get()
	status.PausedUntil = r.poller.reader.pausedUntil
	if err == nil {
		status.LastGood = run.At
	} else {
		f, redactor := asFailure(err), r.redactor.Knowing(r.poller.reader.credential)
		run.Class, run.Error, run.Answer = string(f.class), redactor.Head(f.Error(), redact.MaxText), redactor.Head(f.answer, maxAnswer)
		err = errors.New(run.Error)
	}
	if run.RowsUndated > 0 {
		r.settings.Logger.Warn("Rows whose time cannot be read were stamped with their arrival",
			zap.Int64("rows", run.RowsUndated), zap.Error(run.timeErr))
	}
	r.settings.Logger.Debug("Polled", zap.Any("poll", run.Poll))
	// The cursor is stored already, and the store reports its own failure.
	_ = r.state.update(ctx, func() {
		r.state.keep(run.Poll)
		r.state.status.Set(status)
	})
	r.health.Set("poll", err)
	r.metrics.count(ctx, run)
	r.checkIns.tellFinish(ctx, run)
}
