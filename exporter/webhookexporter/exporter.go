package webhookexporter

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/metadata"
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// webhookExporter joins a destination and its fallback to one store, so that an alert passes from
// one to the other in a single batch.
type webhookExporter struct {
	settings exporter.Settings
	config   *Config
	redactor redact.Redactor
	layout   store.Layout
	runner   *runner.Runner
	// names has the ids of the factory's exporters, all of which are created before the first starts.
	names *sync.Map
	last  *lastBatch

	primary      *destination
	fallback     fallback
	destinations []*destination
}

// core passes the runner's gaps to the outboxes. It needs no ticks: each destination has a loop of
// its own, because it reads blobs and starts requests outside the store's lock.
type core struct {
	runner.Idle
	destinations []*destination
}

func (c core) Resume(gap clock.Gap) {
	for _, d := range c.destinations {
		d.outbox.Resume(gap)
	}
}

func (c core) Skip(gap clock.Gap) {
	for _, d := range c.destinations {
		d.outbox.Skip(gap)
		d.loop.Wake()
	}
}

func newExporter(settings exporter.Settings, config *Config, names *sync.Map, last *lastBatch) (*webhookExporter, error) {
	e := &webhookExporter{
		settings: settings, config: config, redactor: redact.New(config.Redaction),
		layout: newLayout(), names: names, last: last,
		runner: runner.New(runner.Component{
			Kind: component.KindExporter, ID: settings.ID, Telemetry: settings.TelemetrySettings, Build: settings.BuildInfo,
			Scope: metadata.ScopeName, Storage: cmp.Or(config.Storage, config.Queue.StorageID),
		}),
	}
	names.Store(settings.ID.String(), e)
	var err error
	if e.primary, err = newDestination(e, &config.Destination, config.route(), ""); err != nil {
		return nil, err
	}
	e.destinations = []*destination{e.primary}

	// The fallback's parts are loaded even if there is none, so that taking it out of the
	// configuration and putting it back loses nothing.
	e.layout.Parts["outage"] = &e.fallback.outage
	if !config.Fallback.HasValue() {
		new(destination).addParts(outbox.Settings{}, fallbackName, e.layout)
		return e, nil
	}
	if e.fallback.destination, err = newDestination(e, config.Fallback.Get(), config.Fallback.Get().route(), fallbackName); err != nil {
		return nil, err
	}
	e.destinations = append(e.destinations, e.fallback.destination)
	e.primary.fallback = &e.fallback
	return e, nil
}

func (*webhookExporter) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (e *webhookExporter) Start(ctx context.Context, host component.Host) error {
	console.ShareRedaction(host, e.redactor, redact.SecretsOf(e.config))
	e.nameFallback()
	if err := e.runner.Start(ctx, host, runner.Plan{Layout: e.layout, Core: core{destinations: e.destinations}}); err != nil {
		return err
	}
	if err := e.findNeighbors(); err != nil {
		return err
	}
	for _, d := range e.destinations {
		if err := d.open(ctx, host); err != nil {
			return err
		}
	}
	for _, d := range e.destinations {
		d.loop.Start(d.step)
		e.runner.Console.Attach(d)
		d.attached.Store(true)
	}
	return nil
}

// nameFallback gives way to an exporter whose id is the fallback's usual name. No id can have a tilde.
func (e *webhookExporter) nameFallback() {
	d := e.fallback.destination
	if d == nil {
		return
	}
	if _, taken := e.names.Load(d.name); taken {
		d.setName(e.settings.ID.String() + "~" + fallbackName)
	}
}

func (e *webhookExporter) Shutdown(ctx context.Context) error {
	e.names.CompareAndDelete(e.settings.ID.String(), e)
	e.runner.Console.Detach()
	errs := make([]error, len(e.destinations))
	var closing sync.WaitGroup
	for i, d := range e.destinations {
		closing.Go(func() { errs[i] = d.close(ctx) })
	}
	closing.Wait()
	return errors.Join(append(errs, e.runner.Shutdown(ctx))...)
}

// ConsumeLogs returns nil once every alert is stored. After an error the sender repeats the batch,
// of which those that were stored count as repeats.
func (e *webhookExporter) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	entries := e.readBatch(logs)
	arrivals := make([]outbox.Arrival, len(entries))
	for i := range entries {
		arrivals[i] = entries[i].arrival
		arrivals[i].Unwanted = !e.primary.wants(ctx, routing.Subject{Alert: &arrivals[i].Alert, Record: entries[i].record})
	}
	return e.primary.accept(ctx, arrivals...)
}
