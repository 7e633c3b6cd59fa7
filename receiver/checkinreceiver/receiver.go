package checkinreceiver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/confighttp/xconfighttp"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/batcher"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpserver"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/receiver/checkinreceiver/internal/metadata"
)

// drainTimeout is how long a stop waits for the requests under way.
const drainTimeout = 5 * time.Second

type checkinReceiver struct {
	settings  receiver.Settings
	config    *Config
	telemetry *metadata.TelemetryBuilder

	router     *router
	signatures *signatures
	batcher    *batcher.Batcher
	replays    *replayGuard // started only if there are signing secrets

	// Start sets these.
	health *health.Reporter
	server *httpserver.Server
}

func newReceiver(settings receiver.Settings, config *Config, next consumer.Logs) (*checkinReceiver, error) {
	telemetry, telemetryErr := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	signatures, secretErr := newSignatures(config)
	self := runner.Component{
		Kind: component.KindReceiver, ID: settings.ID, Telemetry: settings.TelemetrySettings,
		Build: settings.BuildInfo, Scope: metadata.ScopeName, Storage: config.Storage,
	}
	batches, batcherErr := batcher.New(settings, self.Origin(), next)
	if err := errors.Join(telemetryErr, secretErr, batcherErr); err != nil {
		return nil, err
	}
	return &checkinReceiver{
		settings: settings, config: config, telemetry: telemetry,
		router: newRouter(config), signatures: signatures, batcher: batches, replays: newReplayGuard(self),
	}, nil
}

func (r *checkinReceiver) Start(ctx context.Context, host component.Host) error {
	console.ShareRedaction(host, redact.New(redact.Config{}), redact.SecretsOf(r.config))
	if len(r.config.Signing.Secrets) == 0 {
		// Nothing is stored, so the receiver needs no storage extension and has no runner to report for it.
		r.health = health.NewReporter(host, r.settings.Logger)
	} else {
		if err := r.replays.start(ctx, host); err != nil {
			return err
		}
		r.health = r.replays.runner.Health
	}
	if r.config.acceptsAnyKey() && !r.config.authenticatesAll() {
		r.settings.Logger.Warn("No ping_key is set, so whatever can reach this endpoint can check in for any job")
	}

	// The server's own spans would record the path, and so the ping key. Its metrics would have a
	// series for each Host header that a stranger sends.
	unobserved := xconfighttp.WithOtelHTTPOptions(otelhttp.WithFilter(func(*http.Request) bool { return false }))
	server, err := r.config.ServerConfig.ToServer(ctx, host.GetExtensions(), r.settings.TelemetrySettings, r, unobserved)
	if err != nil {
		return fmt.Errorf("make the HTTP server: %w", err)
	}
	for _, status := range refusalStatuses {
		r.countRefusals(ctx, status, 0) // A series that starts at 0 shows its first increase.
	}

	r.batcher.Start(r.health)
	r.server, err = httpserver.Start(ctx, &r.config.ServerConfig, server, func(err error) {
		componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
	})
	return err
}

// Shutdown answers the requests under way before it stops the batcher, which they wait for. What is
// not acknowledged by then is the sender's to retry.
func (r *checkinReceiver) Shutdown(ctx context.Context) error {
	err := r.server.Shutdown(ctx, drainTimeout)
	r.batcher.Stop()
	r.telemetry.Shutdown()
	return errors.Join(err, r.replays.runner.Shutdown(ctx))
}

// store returns once the pipeline has answered.
func (r *checkinReceiver) store(ctx context.Context, c *checkin.CheckIn) error {
	return r.batcher.Send(ctx, len(c.Output), func(records record.Appender) { c.CopyTo(records.Append()) })
}
