package heartbeatconnector

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/otel/metric"

	"github.com/jobwatch/jobwatch/connector/heartbeatconnector/internal/metadata"
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/engine/heartbeat"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/engine/runlog"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
)

type heartbeatConnector struct {
	novelty.Source

	id         component.ID
	config     *Config
	next       consumer.Logs
	telemetry  *metadata.TelemetryBuilder
	meter      metric.Meter
	jobMetrics metric.Registration

	runner *runner.Runner // guards watch and queue
	watch  *heartbeat.Watch
	queue  *pending.Queue[alert.Alert]

	archive runlog.Archive
	filing  *loop.Loop // the only user of filedAt and fileErr
	filedAt time.Time
	fileErr error

	rereads *loop.Loop // the only user of file, once started
	file    jobsFile
}

func newConnector(settings connector.Settings, config *Config, next consumer.Logs) (*heartbeatConnector, error) {
	telemetry, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	self := runner.Component{
		Kind: component.KindConnector, ID: settings.ID, Telemetry: settings.TelemetrySettings,
		Build: settings.BuildInfo, Scope: metadata.ScopeName, Storage: config.Storage,
	}
	r, queue := runner.New(self), pending.NewQueue[alert.Alert]()
	watch := heartbeat.New(config.Settings, &r.Clock, &r.Console, queue.Add, lifecycle.DebugLog(settings.Logger))
	watch.Origin = self.Origin()
	return &heartbeatConnector{
		id: settings.ID, config: config, next: next, telemetry: telemetry, meter: metadata.Meter(settings.TelemetrySettings),
		runner: r, watch: watch, queue: queue, Source: novelty.NewSource(r, watch.Faults()),
		archive: runlog.NewArchive(r, watch.Runs()), filing: loop.New(),
		rereads: loop.New(), file: jobsFile{path: config.JobsFile},
	}, nil
}

// core is the watch as a [runner.Core]. It resumes under the lists that were read at the start, so
// that the report of the downtime leaves out the jobs that have since been removed.
type core struct {
	*heartbeat.Watch
	lists heartbeat.Lists
}

func (c *core) Resume(down clock.Gap) {
	c.Watch.Resume(down, c.lists)
	c.lists = heartbeat.Lists{} // The watch has its own copy of what may be a long list.
}

func (h *heartbeatConnector) Start(ctx context.Context, host component.Host) error {
	console.ShareRedaction(host, h.watch.Redactor(), nil)
	lists := h.readLists()
	fileErr := check.Key("jobs_file", lists.FileError)
	err := h.runner.Start(ctx, host, runner.Plan{
		Layout: h.watch.Layout(), Core: &core{Watch: h.watch, lists: lists},
		Queue: h.queue, Next: h.next, Source: h, TimesDowntime: true, TellLoss: h.watch.TellLoss,
		Check: func() error {
			if fileErr == nil || h.watch.CanDoWithoutFile() {
				return nil
			}
			return fileErr
		},
	})
	if err != nil {
		return err
	}
	if err := h.addNewJobs(ctx); err != nil {
		return err
	}
	if h.config.JobsFile != "" {
		h.rereads.Start(h.reread)
	}
	h.filing.Start(h.fileRuns)
	return h.registerMetrics()
}

func (h *heartbeatConnector) readLists() heartbeat.Lists {
	lists := heartbeat.Lists{Config: h.config.Jobs}
	if h.config.JobsFile != "" {
		lists.File, lists.FileError = h.file.read()
	}
	return lists
}

func (h *heartbeatConnector) reread(ctx context.Context) time.Time {
	h.file.poll()
	if h.file.changed() {
		lists := h.readLists()
		err := h.runner.Update(ctx, func(now time.Time) error {
			h.watch.Configure(lists, now)
			return nil
		})
		if err == nil {
			err = h.addNewJobs(ctx)
		}
		if err != nil {
			h.file.forget() // The store has reported its failure, and the next poll tries again.
		}
	}
	return time.Now().Add(filePoll)
}

// addNewJobs finishes applying the jobs file. After a kill, the next start adds the rest.
func (h *heartbeatConnector) addNewJobs(ctx context.Context) (err error) {
	var hasMore bool
	h.runner.View(func() { hasMore = h.watch.HasMore() })
	for hasMore && err == nil {
		err = h.runner.Update(ctx, func(now time.Time) error {
			h.watch.AddMore(now)
			hasMore = h.watch.HasMore()
			return nil
		})
	}
	return err
}

func (h *heartbeatConnector) Shutdown(ctx context.Context) error {
	h.rereads.Stop()
	h.filing.Stop()
	return errors.Join(h.unregisterMetrics(), h.runner.Shutdown(ctx))
}

func (*heartbeatConnector) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (h *heartbeatConnector) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	for r := range record.All(logs) {
		// A batch of ordinary records never waits for the store.
		if checkin.Is(r) {
			return h.runner.Accept(ctx, func(now time.Time) {
				h.watch.Consume(logs, now)
				if h.watch.Runs().IsDue() {
					h.filing.Wake()
				}
			})
		}
	}
	return nil
}

// ID implements [console.IncidentSource].
func (h *heartbeatConnector) ID() component.ID { return h.id }

// Incidents implements [console.IncidentSource].
func (h *heartbeatConnector) Incidents(query console.Query) (list console.List[console.Incident]) {
	h.runner.Scan(func(giveWay func()) {
		query.GiveWay = giveWay
		list = h.watch.Incidents(query, time.Now())
	})
	return list
}

// VisitHeld implements [console.IncidentSource].
func (h *heartbeatConnector) VisitHeld(visit func(console.Held)) {
	h.runner.Scan(func(giveWay func()) { h.watch.VisitHeld(visit, giveWay) })
}

// Jobs implements [console.JobSource].
func (h *heartbeatConnector) Jobs(query console.Query) (list console.List[console.Job]) {
	h.runner.Scan(func(giveWay func()) {
		query.GiveWay = giveWay
		list = h.watch.Jobs(query, time.Now())
	})
	return list
}

// PauseJob implements [console.JobSource].
func (h *heartbeatConnector) PauseJob(ctx context.Context, game, name string, paused bool) error {
	return h.runner.Update(ctx, func(now time.Time) error { return h.watch.Pause(game, name, paused, now) })
}

// Act implements [console.Actor].
func (h *heartbeatConnector) Act(ctx context.Context, keys []string, action alert.Action) error {
	return h.runner.Update(ctx, func(now time.Time) error {
		h.watch.Act(keys, action, now)
		return nil
	})
}
