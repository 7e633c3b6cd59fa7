package incidentprocessor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/incident"
	"github.com/jobwatch/jobwatch/internal/plumbing/metrics"
)

// farewell is how long a stopping agent waits for the gateway to take what it holds.
const farewell = 5 * time.Second

type incidentProcessor struct {
	settings    processor.Settings
	config      *Config
	engine      *incident.Engine
	runner      *runner.Runner
	queue       *pending.Queue[incident.Message]
	next        consumer.Logs
	stopMetrics func() error
	// running has the ids of the factory's started processors.
	running *sync.Map

	warnUndecided func()
}

func newProcessor(settings processor.Settings, config *Config, next consumer.Logs, running *sync.Map) (_ *incidentProcessor, err error) {
	p := &incidentProcessor{
		settings: settings, config: config, running: running,
		runner: runner.New(runner.Component{Kind: component.KindProcessor, ID: settings.ID, Telemetry: settings.TelemetrySettings, Build: settings.BuildInfo, Storage: config.Storage}),
		queue:  pending.NewQueue[incident.Message](), next: next, stopMetrics: func() error { return nil },
		warnUndecided: sync.OnceFunc(func() {
			settings.Logger.Warn("A rule's condition could not be evaluated on a record, so its severity decided; otelcol_incident_undecided counts these")
		}),
	}
	engineConfig := config.Settings
	if engineConfig.Role == incident.Agent && engineConfig.Node == "" {
		if engineConfig.Node, err = os.Hostname(); err != nil {
			return nil, fmt.Errorf("node is not set, and the host name is unknown: %w", err)
		}
	}
	p.engine, err = incident.New(engineConfig, p.queue, p.runner.Console.Silences)
	return p, err
}

func (p *incidentProcessor) Start(ctx context.Context, host component.Host) error {
	id := p.settings.ID
	if _, twice := p.running.LoadOrStore(id, p); twice {
		return fmt.Errorf("%s is in two pipelines, which cannot share its store; list all the receivers in one, or name the second %s/2", id, id.Type())
	}
	stats := &p.engine.Stats
	err := p.runner.Start(ctx, host, runner.Plan{
		Queue: p.queue, Next: p.next, TimesDowntime: true,
		Layout: store.Layout{Version: incident.Version, Parts: p.engine.Parts()},
		Core:   p.engine,
		Source: p,
	})
	if err != nil {
		return err
	}
	p.stopMetrics, err = metrics.Export(p.settings.TelemetrySettings, component.KindProcessor, id, p.runner.View, []metrics.Reading{
		{Name: "pending", Description: "Messages that the next component has yet to accept.", Gauge: true, Read: func() int64 { return int64(p.queue.Len()) }},
		{Name: "records", Description: "Records examined, here or by an agent.", Read: func() int64 { return stats.Records }},
		{Name: "duplicates", Description: "Records and agents' reports that were repeats.", Read: func() int64 { return stats.Duplicates }},
		{Name: "undecided", Description: "Conditions that could not be evaluated.", Read: func() int64 { return stats.Undecided }},
		{Name: "alerts", Description: "Alerts emitted.", Read: func() int64 { return stats.Alerts }},
		{Name: "open", Description: "Open incidents.", Gauge: true, Read: func() int64 { return stats.Open }},
	}...)
	return err
}

func (p *incidentProcessor) Shutdown(ctx context.Context) (err error) {
	if p.running.CompareAndDelete(p.settings.ID, p) && p.config.Settings.Role == incident.Agent {
		err = p.runner.Drain(ctx, farewell, p.engine.Leave)
	}
	return errors.Join(err, p.stopMetrics(), p.runner.Shutdown(ctx))
}

func (*incidentProcessor) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (p *incidentProcessor) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return p.runner.Accept(ctx, func(now time.Time) {
		if p.engine.Consume(ctx, logs, now); p.engine.Stats.Undecided > 0 {
			p.warnUndecided()
		}
	})
}

// Incidents implements [console.IncidentSource].
func (p *incidentProcessor) Incidents(query console.Query) (list console.List[console.Incident]) {
	p.runner.View(func() { list = p.engine.Incidents(query, time.Now()) })
	return list
}
