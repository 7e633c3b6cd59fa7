package webhookexporter

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/otel/attribute"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// shutdownGrace is how long a request in flight may take to finish. One that is cut off is sent
// again after the restart, which in a chat shows twice.
const shutdownGrace = 3 * time.Second

// maxHistory bounds the memory that finished deliveries take before their retention ends.
const maxHistory = 200_000

// destination runs one outbox.
type destination struct {
	exporter *webhookExporter
	config   *DestinationConfig
	name     string
	logger   *zap.Logger
	route    *routing.Route
	// neighbors is set for a default.
	neighbors []routing.Neighbor
	// attached means that the store is loaded.
	attached atomic.Bool
	sender   *sender
	metrics  *metrics
	// fallback is nil if this destination has none.
	fallback *fallback

	// The runner guards these.
	outbox  *outbox.Outbox
	move    store.Cell[move]
	refused []string // the recipients whom the last delivery did not reach

	loop     *loop.Loop
	unsent   []outbox.Send // dispatched, and waiting for storage to work; only the loop uses it
	replies  chan reply    // has room for every request in flight
	requests sync.WaitGroup
	sending  context.Context
	abort    context.CancelFunc
}

// move notes that a recipient has a new name. It applies while the configuration has the old one.
type move struct {
	From string `cbor:"from"`
	To   string `cbor:"to"`
}

// newDestination adds its parts to the exporter's layout. The role is "" or [fallbackName].
func newDestination(e *webhookExporter, config *DestinationConfig, route routing.Config, role string) (*destination, error) {
	queue := e.config.Queue
	d := &destination{
		exporter: e, config: config,
		loop: loop.New(), replies: make(chan reply, queue.NumConsumers),
	}
	name := path.Join(e.settings.ID.String(), role)
	var errs [3]error
	d.route, errs[0] = routing.New(route)
	d.sender, errs[1] = newSender(config, name, e.redactor, "jobwatch/"+e.settings.BuildInfo.Version)
	d.metrics, errs[2] = newMetrics(e.settings.TelemetrySettings)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	d.setName(name)

	f := d.sender.format
	settings := outbox.Settings{
		Capacity: int(queue.QueueSize), Consumers: queue.NumConsumers,
		Retry:       retry.Policy{BackOffConfig: e.config.Retry, MaxHint: e.config.MaxRetryAfter},
		MaxAttempts: e.config.MaxAttempts, Deadline: e.config.Deadline, Retention: e.config.Retention, History: maxHistory,
		Limits: config.RateLimit, Digest: config.Digest.policy(f), Refresh: f.RefreshInterval, OnEnd: d.ended,
		EveryVersion: f.EveryVersion, Pages: f.Pages, Threads: f.Threads, EscalateAfter: route.EscalateAfter,
		Address: alert.GroupKey(config.address()+config.Email.settings(), trimmed(config.RoutingKey), config.chat()),
	}
	if config.RateLimit == nil {
		settings.Limits = f.Limits
	}
	d.addParts(settings, role, e.layout)
	return d, nil
}

func (d *destination) setName(name string) {
	d.name, d.metrics.exporter = name, attribute.String("exporter", name)
	d.logger = d.exporter.settings.Logger.With(zap.String("destination", name))
}

func (d *destination) addParts(settings outbox.Settings, role string, layout store.Layout) {
	settings.Prefix = role + "/"
	d.outbox = outbox.New(settings, layout)
	layout.Parts[settings.Prefix+"move"] = &d.move
}

// open readies the destination once the store is loaded.
func (d *destination) open(ctx context.Context, host component.Host) error {
	if err := d.sender.open(ctx, host, d.exporter.settings.TelemetrySettings); err != nil {
		return err
	}
	d.warnOfUnknownFields()
	d.sending, d.abort = context.WithCancel(context.Background())
	return d.metrics.start(ctx, d.Destination, d.exporter.config.Queue.QueueSize)
}

func (d *destination) close(ctx context.Context) error {
	d.loop.Stop()
	if d.abort == nil {
		return nil
	}
	grace, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	context.AfterFunc(grace, d.abort)
	d.requests.Wait()
	d.abort = nil
	d.sender.close()
	d.metrics.telemetry.Shutdown()
	return d.exporter.runner.Record(ctx, d.recordReplies)
}

func (d *destination) update(ctx context.Context, change func(now time.Time)) error {
	return d.exporter.runner.Update(ctx, func(now time.Time) error {
		change(now)
		return nil
	})
}

// silences returns those in force. Call it with the store unlocked, since the console has its own lock.
func (d *destination) silences() silence.List {
	now := time.Now()
	return d.exporter.runner.Console.Silences(now, now).At(d.name, d.exporter.primary.name)
}

// accept stores the alerts in order, up to the first that is refused for lack of room.
func (d *destination) accept(ctx context.Context, arrivals ...outbox.Arrival) error {
	if len(arrivals) == 0 {
		return nil
	}
	silences := d.silences()
	taken := 0
	err := d.update(ctx, func(now time.Time) {
		for _, arrival := range arrivals {
			added := d.outbox.Add(arrival, silences, now)
			if !added {
				return
			}
			taken++
			d.fallback.offerSequel(arrival.Alert, now)
		}
	})
	d.loop.Wake()
	if err != nil {
		taken = 0
	} else if taken < len(arrivals) {
		err = fmt.Errorf("%s: %w", d.name, exporterhelper.ErrQueueIsFull)
	}
	d.metrics.refused(ctx, len(arrivals)-taken)
	return err
}
