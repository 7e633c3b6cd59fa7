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
	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/engine/incident"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/processor/incidentprocessor/internal/metadata"
)

// drainTimeout is how long a stopping agent waits for the gateway to take what it holds.
const drainTimeout = 5 * time.Second

type incidentProcessor struct {
	novelty.Source

	id        component.ID
	role      string
	next      consumer.Logs
	telemetry *metadata.TelemetryBuilder
	// running has the ids of the factory's started processors.
	running       *sync.Map
	warnUndecided func()
	secrets       []string

	runner *runner.Runner // guards engine and queue
	engine *incident.Engine
	queue  *pending.Queue[fleet.Message]
}

func newProcessor(settings processor.Settings, config *Config, next consumer.Logs, running *sync.Map) (_ *incidentProcessor, err error) {
	p := &incidentProcessor{
		id: settings.ID, role: config.Settings.Role, next: next, running: running, queue: pending.NewQueue[fleet.Message](),
		secrets: redact.SecretsOf(config),
		runner: runner.New(runner.Component{
			Kind: component.KindProcessor, ID: settings.ID, Telemetry: settings.TelemetrySettings,
			Build: settings.BuildInfo, Scope: metadata.ScopeName, Storage: config.Storage,
		}),
		warnUndecided: sync.OnceFunc(func() {
			settings.Logger.Warn("A rule's condition could not be evaluated on a record, so its severity decided; otelcol_incident_undecided counts these")
		}),
	}
	if p.telemetry, err = metadata.NewTelemetryBuilder(settings.TelemetrySettings); err != nil {
		return nil, err
	}
	engineConfig := config.Settings
	if engineConfig.Role == incident.Agent {
		p.queue.NeverGiveUp()
	}
	if engineConfig.Role == incident.Agent && engineConfig.Node == "" {
		if engineConfig.Node, err = os.Hostname(); err != nil {
			return nil, fmt.Errorf("node is not set, and the host name is unknown: %w", err)
		}
	}
	p.engine, err = incident.New(engineConfig, incident.Surroundings{
		Out: p.queue, Clock: &p.runner.Clock, Console: &p.runner.Console, Log: lifecycle.DebugLog(settings.Logger),
	})
	if err != nil {
		return nil, err
	}
	p.queue.KeepTextsIn(p.engine.Texts())
	p.Source = novelty.NewSource(p.runner, p.engine.Faults())
	return p, nil
}

func (p *incidentProcessor) Start(ctx context.Context, host component.Host) error {
	console.ShareRedaction(host, p.engine.Redactor(), p.secrets)
	if _, twice := p.running.LoadOrStore(p.id, p); twice {
		return fmt.Errorf("%s is in two pipelines, which cannot share its store; list all the receivers in one, or name the second %s/2", p.id, p.id.Type())
	}
	err := p.runner.Start(ctx, host, runner.Plan{
		Layout: p.engine.Layout(), Core: p.engine, Queue: p.queue, Next: p.next, Source: p, TimesDowntime: true, TellLoss: p.engine.TellLoss,
	})
	if err != nil {
		return err
	}
	return p.registerMetrics()
}

func (p *incidentProcessor) registerMetrics() error {
	observe, stats := p.runner.Observe, p.engine.Stats
	return errors.Join(
		p.telemetry.RegisterIncidentAlertsCallback(observe(func() int64 { return stats().Alerts })),
		p.telemetry.RegisterIncidentDuplicatesCallback(observe(func() int64 { return stats().Duplicates })),
		p.telemetry.RegisterIncidentOpenCallback(observe(func() int64 { return stats().Open })),
		p.telemetry.RegisterIncidentPendingCallback(observe(func() int64 { return int64(p.queue.Len()) })),
		p.telemetry.RegisterIncidentRecordsCallback(observe(func() int64 { return stats().Records })),
		p.telemetry.RegisterIncidentUndecidedCallback(observe(func() int64 { return stats().Undecided })),
	)
}

func (p *incidentProcessor) Shutdown(ctx context.Context) (err error) {
	p.telemetry.Shutdown()
	wasRunning := p.running.CompareAndDelete(p.id, p)
	if wasRunning && p.role == incident.Agent {
		err = p.runner.Drain(ctx, drainTimeout, p.engine.Leave)
	}
	return errors.Join(err, p.runner.Shutdown(ctx))
}

func (*incidentProcessor) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (p *incidentProcessor) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return p.runner.Accept(ctx, func(now time.Time) {
		p.engine.Consume(ctx, logs, now)
		if p.engine.Stats().Undecided > 0 {
			p.warnUndecided()
		}
	})
}

// ID implements [console.IncidentSource].
func (p *incidentProcessor) ID() component.ID { return p.id }

// Joins implements [console.Joiner].
func (p *incidentProcessor) Joins() (joins []console.Join) {
	p.runner.Scan(func(giveWay func()) { joins = p.engine.Joins(giveWay) })
	return joins
}

// Incidents implements [console.IncidentSource].
func (p *incidentProcessor) Incidents(query console.Query) (list console.List[console.Incident]) {
	p.runner.Scan(func(giveWay func()) {
		query.GiveWay = giveWay
		list = p.engine.Incidents(query, time.Now())
	})
	return list
}

// VisitHeld implements [console.IncidentSource].
func (p *incidentProcessor) VisitHeld(visit func(console.Held)) {
	p.runner.Scan(func(giveWay func()) { p.engine.VisitHeld(visit, giveWay) })
}

// Relayed implements [console.Relay].
func (p *incidentProcessor) Relayed(keys []string) (views map[string]console.Incident) {
	p.runner.View(func() { views = p.engine.Relayed(keys) })
	return views
}

// Groups implements [console.GroupSource].
func (p *incidentProcessor) Groups(query console.Query) (list console.List[console.Group]) {
	p.runner.Scan(func(giveWay func()) {
		query.GiveWay = giveWay
		list = p.engine.Groups(query)
	})
	return list
}

// Act implements [console.Actor].
func (p *incidentProcessor) Act(ctx context.Context, keys []string, action alert.Action) error {
	return p.runner.Update(ctx, func(now time.Time) error {
		p.engine.Act(keys, action, now)
		return nil
	})
}
