package logpollreceiver

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/rows"
	"github.com/jobwatch/jobwatch/receiver/logpollreceiver/internal/metadata"
)

// pollReceiver runs the poller on its timetable, one poll at a time, and reports each.
type pollReceiver struct {
	settings  receiver.Settings
	config    *Config
	timetable timetable
	poller    *poller
	state     *state
	redactor  redact.Redactor
	checkIns  checkIns
	telemetry *metadata.TelemetryBuilder
	runner    *runner.Runner
	loop      *loop.Loop

	announced bool // belongs to the loop
	asked     chan struct{}
	shutdown  sync.Once

	mu  sync.Mutex
	due time.Time
	// retrying and pausedUntil describe the poll that is under way.
	retrying    *console.Retry
	pausedUntil time.Time
}

var _ console.PollSource = (*pollReceiver)(nil)

func newReceiver(settings receiver.Settings, config *Config, next consumer.Logs) (*pollReceiver, error) {
	timetable, timetableErr := newTimetable(config)
	requester, requesterErr := newRequester(config)
	report, reportErr := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{
		ReceiverID: settings.ID, Transport: "http", ReceiverCreateSettings: settings,
	})
	telemetry, telemetryErr := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	if err := errors.Join(timetableErr, requesterErr, reportErr, telemetryErr); err != nil {
		return nil, err
	}
	source, secrets := identify(config, requester.endpoint)
	decoder, err := rows.NewDecoder(config.Mapping, source)
	if err != nil {
		return nil, err
	}

	self := runner.Component{
		Kind: component.KindReceiver, ID: settings.ID, Telemetry: settings.TelemetrySettings, Build: settings.BuildInfo,
		Scope: metadata.ScopeName, Storage: config.Storage,
	}
	state := newState(runner.New(self), settings.Logger)
	decoder.MaxSize, decoder.Announce = maxReplySize, state.seen.Prefetch
	poller := &poller{
		config: config, logger: settings.Logger, source: source, windows: windowRules{config.Overlap, config.Lookback, config.RecheckAfter}, state: state,
		reader: &reader{
			requester: requester, decoder: decoder, failIf: config.FailIf,
			policy: retry.Policy{BackOffConfig: config.Retry, MaxHint: maxHint},
			emitter: &emitter{
				source: source, name: settings.ID.String(), origin: self.Origin(), next: next, report: report,
				state: state, overlap: config.Overlap, inBatch: map[seen.ID]struct{}{},
			},
		},
	}
	if requester.dependsOn(moveEnd) {
		poller.span, poller.recheckSpan = config.MaxWindow, config.MaxWindow
	}
	r := &pollReceiver{
		settings: settings, config: config, timetable: timetable, poller: poller, state: state, runner: state.runner,
		redactor: redact.New(config.Redaction).Knowing(secrets...).Knowing(redact.RandomParts(config.Body)...), checkIns: checkIns{next: next, origin: self.Origin()},
		telemetry: telemetry, loop: loop.New(), asked: make(chan struct{}, 1),
	}
	poller.reader.asked, poller.reader.onWait = r.asked, r.noteWait
	return r, nil
}

// Start implements [component.Component].
func (r *pollReceiver) Start(ctx context.Context, host component.Host) (err error) {
	console.ShareRedaction(host, r.redactor, sharedSecrets(r.config))
	if r.poller.reader.client, err = httpclient.New(ctx, r.config.Client, host, r.settings.TelemetrySettings); err != nil {
		return err
	}
	if r.config.CredentialsFile != "" {
		if r.poller.reader.account, err = newServiceAccount(ctx, r.config, host, r.settings.TelemetrySettings); err != nil {
			return err
		}
	}
	r.setNextPoll(r.timetable.resume(time.Now()))
	if err := r.runner.Start(ctx, host, runner.Plan{Layout: r.state.layout(), Core: r.state, Source: r}); err != nil {
		return err
	}
	if err := r.startMetrics(ctx); err != nil {
		return err
	}
	r.runner.View(r.restorePause)
	r.checkIns.start(r.settings, r.config, r.poller.source, r.runner.Health)
	r.loop.Start(r.step)
	return nil
}

// restorePause takes up the wait that the API asked of the last run, if it is still the same API.
func (r *pollReceiver) restorePause() {
	switch r.state.cursor.Get().Source {
	case "": // This is the first start.
	case r.poller.source:
		// No wait that is obeyed is this long, so a later end was stored under a clock that was ahead.
		if end := r.state.status.Get().PausedUntil; time.Until(end) < 2*maxHint {
			r.poller.reader.pausedUntil = end
		}
	default:
		r.settings.Logger.Info("The endpoint or the query has changed, so reading starts again from the lookback")
	}
}

// Shutdown implements [component.Component].
func (r *pollReceiver) Shutdown(ctx context.Context) (err error) {
	r.shutdown.Do(func() {
		r.loop.Stop()
		if r.announced {
			r.checkIns.sendStatus(ctx, checkin.Stop)
		}
		if client := r.poller.reader.client; client != nil {
			client.CloseIdleConnections()
		}
		if account := r.poller.reader.account; account != nil {
			account.client.CloseIdleConnections()
		}
		r.telemetry.Shutdown()
		err = r.runner.Shutdown(ctx)
	})
	return err
}

// Poller implements [console.PollSource].
func (r *pollReceiver) Poller() console.Poller {
	r.mu.Lock()
	view := console.Poller{Name: r.settings.ID.String(), NextPoll: r.due, Retrying: r.retrying}
	if r.pausedUntil.After(time.Now()) {
		view.PausedUntil = r.pausedUntil
	}
	r.mu.Unlock()
	r.runner.View(func() {
		view.Cursor, view.Polls = r.state.cursor.Get().At, r.state.recentPolls()
		if late := r.state.status.Get().Late; late.isCurrent(r.config.Overlap, time.Now()) {
			view.Late = late.view()
		}
	})
	return view
}

// PollNow implements [console.PollSource]. A poll that is backing off tries again, and any other
// that is under way ends first.
func (r *pollReceiver) PollNow() {
	select {
	case r.asked <- struct{}{}:
	default:
	}
	r.loop.Wake()
}

// noteWait keeps the reader's wait for the console.
func (r *pollReceiver) noteWait(w wait) {
	var retrying *console.Retry
	if w.err != nil {
		text := r.redactor.Knowing(r.poller.reader.credential).Head(w.err.Error(), redact.MaxText)
		retrying = &console.Retry{Failures: w.failures, Error: text, NextTry: w.until.UTC()}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.retrying, r.pausedUntil = retrying, r.poller.reader.pausedUntil.UTC()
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
		r.checkIns.sendStatus(ctx, checkin.Log)
	}
	now := time.Now()
	// No poll is due later than the next slot from now, whatever the clock said when it was planned.
	due := earlier(r.nextPoll(), r.timetable.after(now))
	r.setNextPoll(due)
	select {
	case <-r.asked:
	default:
		if now.Before(due) {
			return due
		}
	}
	run := &run{Poll: console.Poll{RunID: uuid.NewString(), At: now.UTC()}}
	run.scheduled, run.deadline = r.timetable.slot(due, now)
	r.setNextPoll(run.deadline)

	r.checkIns.sendStart(ctx, run)
	err := r.poller.poll(ctx, run)
	// A poll that shutdown cuts short has not failed.
	if err == nil || ctx.Err() == nil {
		run.Seconds = time.Since(now).Seconds()
		r.finish(context.WithoutCancel(ctx), run, err)
	}
	if now := time.Now(); now.After(run.deadline) {
		r.setNextPoll(r.timetable.resume(now))
	}
	return r.nextPoll()
}

// finish stores and reports the outcome of a poll.
func (r *pollReceiver) finish(ctx context.Context, run *run, err error) {
	run.Cursor = r.state.storedCursor
	result := succeeded
	if err != nil {
		result = failed
		f, redactor := asPollError(err), r.redactor.Knowing(r.poller.reader.credential)
		run.Class, run.Error, run.Answer = string(f.class), redactor.Head(f.Error(), redact.MaxText), redactor.Head(f.answer, maxAnswer)
		err = errors.New(run.Error)
	}
	if run.RowsUndated > 0 {
		r.settings.Logger.Warn("Rows whose time cannot be read were stamped with their arrival",
			zap.Int64("rows", run.RowsUndated), zap.Error(run.timeErr))
	}
	if run.RowsLate > 0 {
		r.settings.Logger.Warn("Rows came later than `overlap`, and were found by `recheck_after`",
			zap.Int64("rows", run.RowsLate), zap.Any("so far", r.Poller().Late))
	}
	r.settings.Logger.Debug("Polled", zap.Any("poll", run.Poll))
	// The cursor is stored already, and the store reports its own failure.
	_ = r.state.update(ctx, func(now time.Time) { r.state.addPoll(run.Poll, r.poller.reader.pausedUntil, now) })
	r.runner.Health.Set("poll", err)
	r.countPolls(ctx, result, 1)
	r.checkIns.sendFinish(ctx, run)
}
