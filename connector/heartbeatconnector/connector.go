package heartbeatconnector

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/heartbeat"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
	"github.com/jobwatch/jobwatch/internal/plumbing/metrics"
)

type heartbeatConnector struct {
	id          component.ID
	config      *Config
	watch       *heartbeat.Watch
	runner      *runner.Runner
	queue       *pending.Queue[alert.Alert]
	next        consumer.Logs
	telemetry   component.TelemetrySettings
	stopMetrics func() error
	file        jobsFile
	rereads     *loop.Loop
}

func newConnector(settings connector.Settings, config *Config, next consumer.Logs) *heartbeatConnector {
	r := runner.New(runner.Component{Kind: component.KindConnector, ID: settings.ID, Telemetry: settings.TelemetrySettings, Build: settings.BuildInfo, Storage: config.Storage})
	queue := pending.NewQueue[alert.Alert]()
	return &heartbeatConnector{
		id: settings.ID, config: config, runner: r, watch: heartbeat.New(config.Settings, queue.Add, r.Console.Silences),
		file: jobsFile{path: config.JobsFile}, rereads: loop.New(), queue: queue, next: next, telemetry: settings.TelemetrySettings, stopMetrics: func() error { return nil },
	}
}

func (h *heartbeatConnector) Start(ctx context.Context, host component.Host) error {
	h.watch.Lists = h.readLists()
	err := h.runner.Start(ctx, host, runner.Plan{
		Queue: h.queue, Next: h.next, TimesDowntime: true,
		Layout: store.Layout{Version: heartbeat.Version, Parts: h.watch.Parts()},
		Core:   h.watch,
		Source: h,
	})
	if err != nil {
		return err
	}
	h.stopMetrics, err = metrics.Export(h.telemetry, component.KindConnector, h.id, h.runner.View, []metrics.Reading{
		{Name: "pending", Description: "Messages that the next component has yet to accept.", Gauge: true, Read: func() int64 { return int64(h.queue.Len()) }},
		{Name: "checkins", Description: "Check-ins taken, without repeats.", Read: func() int64 { return h.watch.Stats.CheckIns }},
		{Name: "alerts", Description: "Alerts emitted.", Read: func() int64 { return h.watch.Stats.Alerts }},
		{Name: "jobs", Description: "Jobs watched.", Gauge: true, Read: h.watch.JobCount},
		{Name: "open", Description: "Open incidents.", Gauge: true, Read: h.watch.OpenCount},
	}...)
	if err == nil && h.config.JobsFile != "" {
		h.rereads.Start(h.reread)
	}
	return err
}

func (h *heartbeatConnector) readLists() heartbeat.Lists {
	lists := heartbeat.Lists{Config: h.config.Jobs}
	if h.config.JobsFile != "" {
		lists.File, lists.FileError = h.file.read()
	}
	return lists
}

func (h *heartbeatConnector) reread(ctx context.Context) time.Time {
	if h.file.changed() {
		lists := h.readLists()
		if h.runner.Update(ctx, func(now time.Time) error { h.watch.Configure(lists, now); return nil }) != nil {
			h.file.forget() // The store has reported its failure.
		}
	}
	return time.Now().Add(filePoll)
}

func (h *heartbeatConnector) Shutdown(ctx context.Context) error {
	h.rereads.Stop()
	return errors.Join(h.stopMetrics(), h.runner.Shutdown(ctx))
}

func (*heartbeatConnector) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (h *heartbeatConnector) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	for r := range record.All(logs) {
		// A batch of ordinary records never waits for the store.
		if checkin.Is(r) {
			return h.runner.Accept(ctx, func(now time.Time) { h.watch.Consume(logs, now) })
		}
	}
	return nil
}

// Incidents implements [console.IncidentSource].
func (h *heartbeatConnector) Incidents(query console.Query) (list console.List[console.Incident]) {
	h.runner.View(func() { list = h.watch.Incidents(query, time.Now()) })
	return list
}

// Jobs implements [console.JobSource].
func (h *heartbeatConnector) Jobs(query console.Query) (list console.List[console.Job]) {
	h.runner.View(func() { list = h.watch.Jobs(query) })
	return list
}

// PauseJob implements [console.JobSource].
func (h *heartbeatConnector) PauseJob(ctx context.Context, game, name string, paused bool) error {
	return h.runner.Update(ctx, func(now time.Time) error { return h.watch.Pause(game, name, paused, now) })
}
