package sentryreceiver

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
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpserver"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/metadata"
	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/protocol"
)

// drainTimeout is how long a stop waits for the requests under way, and then for the last word on losses.
const drainTimeout = 5 * time.Second

type sentryReceiver struct {
	settings receiver.Settings
	config   *Config
	metrics  metrics

	projects projects
	batcher  *batcher.Batcher
	losses   *losses
	server   *httpserver.Server // set by Start
}

func newReceiver(settings receiver.Settings, config *Config, next consumer.Logs) (*sentryReceiver, error) {
	self := runner.Component{Telemetry: settings.TelemetrySettings, Build: settings.BuildInfo, Scope: metadata.ScopeName}
	telemetry, telemetryErr := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	batches, batcherErr := batcher.New(settings, self.Origin(), next)
	if err := errors.Join(telemetryErr, batcherErr); err != nil {
		return nil, err
	}
	r := &sentryReceiver{
		settings: settings, config: config, metrics: metrics{telemetry, settings.ID},
		projects: newProjects(config.Projects), batcher: batches,
	}
	r.losses = newLosses(r.store, settings.Logger)
	return r, nil
}

func (r *sentryReceiver) Start(ctx context.Context, host component.Host) error {
	console.ShareRedaction(host, redact.New(redact.Config{}), redact.SecretsOf(r.config))

	// The handler decompresses, once it knows whose memory that takes.
	config := r.config.ServerConfig
	config.CompressionAlgorithms = []string{}
	// The server's own spans would record the URL, and so the key. Its metrics would have a series for
	// each Host header that a stranger sends.
	unobserved := xconfighttp.WithOtelHTTPOptions(otelhttp.WithFilter(func(*http.Request) bool { return false }))
	server, err := config.ToServer(ctx, host.GetExtensions(), r.settings.TelemetrySettings, r, unobserved)
	if err != nil {
		return fmt.Errorf("make the HTTP server: %w", err)
	}
	r.metrics.startAtZero(ctx)
	r.batcher.Start(health.NewReporter(host, r.settings.Logger))
	r.losses.start()
	r.server, err = httpserver.Start(ctx, &config, server, func(err error) {
		componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
	})
	return err
}

// Shutdown stops the batcher last, since the requests under way and the losses both wait for it.
func (r *sentryReceiver) Shutdown(ctx context.Context) error {
	err := r.server.Shutdown(ctx, drainTimeout)
	r.losses.stop(ctx)
	r.batcher.Stop()
	r.metrics.Shutdown()
	return err
}

// store returns once the pipeline has answered. It passes on copies, so that the reports can be offered again.
func (r *sentryReceiver) store(ctx context.Context, reports []protocol.Report) error {
	if len(reports) == 0 {
		return nil
	}
	bytes := 0
	for _, report := range reports {
		bytes += report.Bytes
	}
	return r.batcher.Send(ctx, bytes, func(records record.Appender) {
		for _, report := range reports {
			log := records.Append()
			report.Record.SetObservedTimestamp(log.ObservedTimestamp())
			report.Record.CopyTo(log)
		}
	})
}
