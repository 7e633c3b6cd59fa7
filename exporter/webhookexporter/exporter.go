package webhookexporter

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// storeVersion is the format of all that the exporter stores.
const storeVersion = 1

// webhookExporter joins a destination and its fallback to one store, so that an alert passes from
// one to the other in a single batch.
type webhookExporter struct {
	settings exporter.Settings
	config   *Config
	redactor redact.Redactor
	layout   store.Layout

	primary      *destination
	fallback     fallback
	destinations []*destination

	// Start sets these.
	state  *store.Store
	health *health.Reporter
	link   console.Link
}

func newExporter(settings exporter.Settings, config *Config) (*webhookExporter, error) {
	e := &webhookExporter{
		settings: settings, config: config, redactor: redact.New(config.Redaction),
		layout: store.Layout{Version: storeVersion, Parts: map[string]store.Part{}, Blobs: &store.Blobs{}},
	}
	var err error
	if e.primary, err = newDestination(e, &config.Destination, ""); err != nil {
		return nil, err
	}
	e.destinations = []*destination{e.primary}

	// Its parts are loaded even if there is none, so that taking it out of the configuration and
	// putting it back loses nothing.
	e.layout.Parts["outage"] = &e.fallback.outage
	if !config.Fallback.HasValue() {
		new(destination).addParts(outbox.Settings{}, fallbackName, e.layout)
		return e, nil
	}
	if e.fallback.destination, err = newDestination(e, config.Fallback.Get(), fallbackName); err != nil {
		return nil, err
	}
	e.destinations = append(e.destinations, e.fallback.destination)
	e.primary.fallback = &e.fallback
	return e, nil
}

func (*webhookExporter) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (e *webhookExporter) Start(ctx context.Context, host component.Host) (err error) {
	e.health, e.link = health.NewReporter(host, e.settings.Logger), console.Find(host)
	owner := store.Owner{
		Kind: component.KindExporter, ID: e.settings.ID, Health: e.health,
		Storage: cmp.Or(e.config.Storage, e.config.Queue.Get().StorageID),
	}
	if e.state, err = store.Open(ctx, host, owner, e.layout); err != nil {
		return err
	}
	for _, d := range e.destinations {
		if err := d.open(ctx, host); err != nil {
			return err
		}
	}
	for _, d := range e.destinations {
		d.loop.Start(d.step)
		e.link.Attach(d)
	}
	return nil
}

func (e *webhookExporter) Shutdown(ctx context.Context) error {
	e.link.Detach()
	errs := make([]error, len(e.destinations))
	var closing sync.WaitGroup
	for i, d := range e.destinations {
		closing.Go(func() { errs[i] = d.close(ctx) })
	}
	closing.Wait()
	return errors.Join(append(errs, e.state.Close(ctx))...)
}

// ConsumeLogs returns nil once every alert is stored. After an error the sender repeats the batch,
// of which those that were stored count as repeats.
func (e *webhookExporter) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	var arrivals []outbox.Arrival
	var identifier seen.Identifier
	now := time.Now()
	for r := range record.All(logs) {
		if !checkin.Is(r) {
			arrival := e.read(r, &identifier, now)
			arrival.Unwanted = !e.primary.wants(ctx, r)
			arrivals = append(arrivals, arrival)
		}
	}
	return e.primary.accept(ctx, arrivals...)
}
