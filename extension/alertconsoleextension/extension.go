package alertconsoleextension

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/silence"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
)

// drainTime is how long Shutdown lets requests finish.
const drainTime = 2 * time.Second

type alertConsole struct {
	settings extension.Settings
	config   *Config
	host     component.Host

	sources  sources
	troubles troubles
	ledger   ledger
	// openLedger runs on first use, since the storage extension may start after this one.
	openLedger func() error
	// ready is true while the pipelines run, and so the ledger is open.
	ready atomic.Bool

	upkeep      *loop.Loop
	watchdog    *watchdog // nil unless configured
	stopMetrics func() error
	server      *http.Server
	serving     sync.WaitGroup
}

var (
	_ console.Console                              = (*alertConsole)(nil)
	_ extensioncapabilities.PipelineWatcher        = (*alertConsole)(nil)
	_ extensioncapabilities.ComponentStatusWatcher = (*alertConsole)(nil)
)

func newConsole(settings extension.Settings, config *Config) *alertConsole {
	c := &alertConsole{settings: settings, config: config, upkeep: loop.New()}
	c.openLedger = sync.OnceValue(func() error {
		return c.ledger.open(context.Background(), c.host, store.Owner{
			Kind: component.KindExtension, ID: settings.ID, Storage: config.Storage,
			Health: health.NewReporter(c.host, settings.Logger),
		})
	})
	return c
}

func (c *alertConsole) Start(ctx context.Context, host component.Host) error {
	if err := c.prepare(ctx, host); err != nil {
		return err
	}
	listener, err := c.config.Server.ToListener(ctx)
	if err != nil {
		return fmt.Errorf("listen (is another collector using this endpoint?): %w", err)
	}
	c.settings.Logger.Info("Serving the console", zap.Stringer("address", listener.Addr()))
	c.serving.Go(func() {
		if err := c.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			// Alerts matter more than the console, so the collector runs on.
			componentstatus.ReportStatus(host, componentstatus.NewPermanentErrorEvent(err))
		}
	})
	return nil
}

// prepare is all of Start that needs no socket.
func (c *alertConsole) prepare(ctx context.Context, host component.Host) (err error) {
	c.host = host
	if config := c.config.Watchdog.Get(); config != nil {
		if c.watchdog, err = newWatchdog(ctx, config, host, c.settings.TelemetrySettings, c.checkHealth); err != nil {
			return fmt.Errorf("watchdog: %w", err)
		}
	}
	if c.stopMetrics, err = c.troubles.export(c.settings); err != nil {
		return err
	}
	c.server, err = c.config.Server.ToServer(ctx, host.GetExtensions(), c.settings.TelemetrySettings, c.routes(),
		confighttp.WithErrorHandler(refuseUnread))
	if err == nil {
		c.server.Handler = c.guard(c.server.Handler)
	}
	return err
}

// Ready stops the collector's start if the store cannot be opened.
func (c *alertConsole) Ready() error {
	if err := c.openLedger(); err != nil {
		return err
	}
	c.ready.Store(true)
	c.upkeep.Start(c.ledger.tidy)
	if c.watchdog != nil {
		c.watchdog.start()
	}
	return nil
}

func (c *alertConsole) NotReady() error {
	c.ready.Store(false)
	c.upkeep.Stop()
	if c.watchdog != nil {
		c.watchdog.stop()
	}
	return nil
}

func (c *alertConsole) Shutdown(ctx context.Context) error {
	errs := []error{c.NotReady()}
	if c.server != nil {
		draining, cancel := context.WithTimeout(ctx, drainTime)
		defer cancel()
		if c.server.Shutdown(draining) != nil {
			errs = append(errs, c.server.Close())
		}
		c.serving.Wait()
	}
	if c.stopMetrics != nil {
		errs = append(errs, c.stopMetrics())
	}
	return errors.Join(append(errs, c.ledger.store.Close(ctx))...)
}

func (c *alertConsole) Attach(source any) (detach func()) {
	_ = c.openLedger() // Ready returns the error.
	return c.sources.add(source)
}

func (c *alertConsole) Silences(from, to time.Time) silence.List {
	// A component may ask before it attaches. With no store nothing is silenced, until Ready fails.
	if c.openLedger() != nil {
		return nil
	}
	return c.ledger.silences().between(from, to)
}

func (c *alertConsole) Changed(source *componentstatus.InstanceID, event *componentstatus.Event) {
	c.troubles.set(source, event)
}

// checkHealth writes to the store, since an idle collector would not notice that it has failed.
func (c *alertConsole) checkHealth(ctx context.Context) error {
	if err := c.ledger.probe(ctx); err != nil {
		return err
	}
	if failing := c.troubles.components(); len(failing) > 0 {
		return errors.New(areFailing(failing))
	}
	for _, box := range c.sources.outboxes() {
		if err := box.checkTakesAlerts(ctx); err != nil {
			return err
		}
	}
	return nil
}
