package alertconsoleextension

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/extension/alertconsoleextension/internal/metadata"
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpserver"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// drainTimeout is how long Shutdown lets requests finish.
const drainTimeout = 2 * time.Second

type alertConsole struct {
	settings extension.Settings
	config   *Config
	host     component.Host

	// These are set before the pipelines start, and never changed.
	wiring        wiring.Wiring
	warnings      []wiring.Warning
	noveltyRoutes []string
	escalating    []string
	rosterChanges rosterChanges

	// routesBySource caches a wiring.Route for each component.ID.
	routesBySource sync.Map

	redactor   redact.Redactor
	sources    sources
	failures   failures
	pauses     console.Pauses
	tolerances console.Tolerances
	ledger     *ledger
	// openLedger runs on first use, since the storage extension may start after this one.
	openLedger func() error
	// ready is true while the pipelines run, and so the ledger is open.
	ready atomic.Bool

	watchdog  *watchdog // nil unless configured
	telemetry *metadata.TelemetryBuilder
	server    *http.Server
	listening *httpserver.Server
}

var (
	_ console.Console                              = (*alertConsole)(nil)
	_ console.RouteWatcher                         = (*alertConsole)(nil)
	_ extensioncapabilities.ConfigSnapshotWatcher  = (*alertConsole)(nil)
	_ extensioncapabilities.PipelineWatcher        = (*alertConsole)(nil)
	_ extensioncapabilities.ComponentStatusWatcher = (*alertConsole)(nil)
)

func newConsole(settings extension.Settings, config *Config) *alertConsole {
	c := &alertConsole{settings: settings, config: config, ledger: newLedger(runner.Component{
		Kind: component.KindExtension, ID: settings.ID, Telemetry: settings.TelemetrySettings, Storage: config.Storage,
	})}
	c.Redaction().Add(config.Redaction)
	c.redactor = c.Redaction().Redactor()
	c.redactor.AddSecrets(redact.SecretsOf(config)...)
	c.failures.redactor = c.redactor
	c.openLedger = sync.OnceValue(func() error { return c.ledger.open(context.Background(), c.host) })
	return c
}

func (c *alertConsole) Start(ctx context.Context, host component.Host) (err error) {
	if err := c.prepare(ctx, host); err != nil {
		return err
	}
	c.listening, err = httpserver.Start(ctx, &c.config.Server, c.server, func(err error) {
		// Alerts matter more than the console, so the collector runs on.
		componentstatus.ReportStatus(host, componentstatus.NewPermanentErrorEvent(err))
	})
	if err != nil {
		return err
	}
	c.settings.Logger.Info("Serving the console", zap.Stringer("address", c.listening.Address))
	return nil
}

// prepare is all of Start that needs no socket.
func (c *alertConsole) prepare(ctx context.Context, host component.Host) (err error) {
	c.host = host
	for _, config := range c.config.Silences {
		s, err := config.Silence()
		if err != nil {
			return err
		}
		c.ledger.configured = append(c.ledger.configured, s)
	}
	if config := c.config.Watchdog.Get(); config != nil {
		if c.watchdog, err = newWatchdog(ctx, config, c.redactor, host, c.settings.TelemetrySettings, c.checkHealth); err != nil {
			return fmt.Errorf("watchdog: %w", err)
		}
	}
	if c.telemetry, err = metadata.NewTelemetryBuilder(c.settings.TelemetrySettings); err != nil {
		return err
	}
	if err := c.telemetry.RegisterAlertConsoleFailingComponentsCallback(c.failures.observe(c.settings.ID)); err != nil {
		return err
	}
	c.server, err = c.config.Server.ToServer(ctx, host.GetExtensions(), c.settings.TelemetrySettings, c.routes(),
		confighttp.WithErrorHandler(refuseUnread))
	if err == nil {
		c.server.Handler = c.guard(c.server.Handler)
	}
	return err
}

// NotifyConfigSnapshot is called after the extensions have started, and before the pipelines do. An
// error stops the collector's start.
func (c *alertConsole) NotifyConfigSnapshot(ctx context.Context, snapshot extensioncapabilities.ConfigSnapshot) (err error) {
	c.wiring, err = wiring.Read(snapshot.Effective())
	if err != nil {
		return err
	}
	if err := c.poolRedaction(c.wiring); err != nil {
		return err
	}
	silences, err := routing.Silences(c.wiring)
	if err != nil {
		return err
	}
	c.noveltyRoutes, c.escalating = routing.ByNovelty(c.wiring, silences), routing.Escalating(c.wiring)
	c.warnings = append(c.wiring.Warnings(), routing.Warnings(c.wiring, silences, os.ReadFile)...)
	for _, warning := range c.warnings {
		c.settings.Logger.Warn(warning.Problem, zap.String("mend", warning.Mend))
	}
	if err := c.openLedger(); err != nil {
		return err
	}
	c.rosterChanges, err = c.checkRoster(ctx)
	return err
}

// Ready stops the collector's start if the store cannot be opened.
func (c *alertConsole) Ready() error {
	if err := c.openLedger(); err != nil {
		return err
	}
	c.tellRoster(context.Background(), c.rosterChanges)
	c.rerouteOpen(context.Background())
	c.ready.Store(true)
	c.pauses.Complete()
	if c.watchdog != nil {
		c.watchdog.start()
	}
	return nil
}

// NotReady closes the store, since the storage extension may stop before this one. The silences stay
// readable for the pipelines that are still draining.
func (c *alertConsole) NotReady() error {
	c.ready.Store(false)
	if c.watchdog != nil {
		c.watchdog.stop()
	}
	return c.ledger.runner.Shutdown(context.Background())
}

func (c *alertConsole) Shutdown(ctx context.Context) error {
	if c.telemetry != nil {
		c.telemetry.Shutdown()
	}
	return errors.Join(c.listening.Shutdown(ctx, drainTimeout), c.NotReady())
}

func (c *alertConsole) Attach(source any) (detach func()) {
	_ = c.openLedger() // Ready returns the error.
	return c.sources.add(source)
}

func (c *alertConsole) Silences(from, to time.Time) silence.List {
	// A component may ask before it attaches. With no store nothing is silenced, until Ready fails.
	if c.openLedger() != nil {
		return silence.List{}
	}
	return c.ledger.silences().indexed.Between(from, to).WithNoveltyRoutes(c.noveltyRoutes).WithPauses(&c.pauses, c.escalating)
}

func (c *alertConsole) Pauses() *console.Pauses { return &c.pauses }

// Tolerances implements [console.Console].
func (c *alertConsole) Tolerances() *console.Tolerances { return &c.tolerances }

func (c *alertConsole) Changed(source *componentstatus.InstanceID, event *componentstatus.Event) {
	c.failures.set(source, event)
}

// checkHealth writes to the store, since an idle collector would not notice that it has failed.
func (c *alertConsole) checkHealth(ctx context.Context) error {
	if err := c.ledger.probe(ctx); err != nil {
		return err
	}
	if failing := c.failures.components(); len(failing) > 0 {
		return errors.New(areFailing(failing))
	}
	return nil
}
