package checkinreceiver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/confighttp/xconfighttp"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/metric"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
)

// shutdownGrace is how long a stop waits for the requests under way.
const shutdownGrace = 5 * time.Second

// refusalLife is how long a refused check-in shows in health. The next one, which would show that
// the pipeline has recovered, may be a day away.
const refusalLife = time.Minute

type checkinReceiver struct {
	settings receiver.Settings
	config   *Config
	next     consumer.Logs
	obs      *receiverhelper.ObsReport
	refusals metric.Int64Counter

	router     *router
	signatures *signatures
	gatherer   *gatherer
	// stopLapse stops the timer of the last refusal.
	stopLapse func() bool

	// Start sets these.
	health  *health.Reporter
	replays *replayGuard // nil without signing secrets
	server  *http.Server
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newReceiver(settings receiver.Settings, config *Config, next consumer.Logs) (*checkinReceiver, error) {
	obs, obsErr := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{
		ReceiverID: settings.ID, Transport: "http", ReceiverCreateSettings: settings,
	})
	refusals, meterErr := settings.MeterProvider.Meter("github.com/jobwatch/jobwatch/receiver/checkinreceiver").Int64Counter(
		"otelcol_checkin_refusals", metric.WithDescription("Requests that were not answered OK, by HTTP status."), metric.WithUnit("{request}"))
	signatures, secretErr := newSignatures(config)
	if err := errors.Join(obsErr, meterErr, secretErr); err != nil {
		return nil, err
	}
	return &checkinReceiver{
		settings: settings, config: config, next: next, obs: obs, refusals: refusals,
		router: newRouter(config), signatures: signatures, gatherer: newGatherer(), stop: func() {},
		stopLapse: func() bool { return false },
	}, nil
}

func (r *checkinReceiver) Start(ctx context.Context, host component.Host) (err error) {
	r.health = health.NewReporter(host, r.settings.Logger)
	if len(r.config.Signing.Secrets) > 0 {
		owner := store.Owner{Kind: component.KindReceiver, ID: r.settings.ID, Storage: r.config.Storage, Health: r.health}
		if r.replays, err = openReplayGuard(ctx, host, owner); err != nil {
			return err
		}
	}
	if r.config.acceptsAnyKey() && !r.config.authenticatesAll() {
		r.settings.Logger.Warn("No ping_key is set, so whatever can reach this endpoint can check in for any job")
	}

	// The server's own spans would record the path, and so the ping key. Its metrics would have a
	// series for each Host header that a stranger sends.
	unobserved := xconfighttp.WithOtelHTTPOptions(otelhttp.WithFilter(func(*http.Request) bool { return false }))
	if r.server, err = r.config.ServerConfig.ToServer(ctx, host.GetExtensions(), r.settings.TelemetrySettings, r, unobserved); err != nil {
		return fmt.Errorf("make the HTTP server: %w", err)
	}
	listener, err := r.config.ServerConfig.ToListener(ctx)
	if err != nil {
		return fmt.Errorf("listen for check-ins: %w", err)
	}
	for _, status := range refusalStatuses {
		r.countRefusals(ctx, status, 0)
	}

	running, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.running.Go(func() { r.gatherer.run(running, r.consume) })
	r.running.Go(func() {
		if err := r.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
		}
	})
	return nil
}

// Shutdown answers the requests under way before it stops the gatherer, which they wait for.
func (r *checkinReceiver) Shutdown(ctx context.Context) (err error) {
	if r.server != nil {
		grace, cancel := context.WithTimeout(ctx, shutdownGrace)
		defer cancel()
		if r.server.Shutdown(grace) != nil {
			err = r.server.Close() // What was not acknowledged is the sender's to retry.
		}
	}
	r.stop()
	r.running.Wait()
	r.stopLapse()
	return errors.Join(err, r.replays.close(ctx))
}

func (r *checkinReceiver) consume(ctx context.Context, logs plog.Logs) error {
	ctx, count := r.obs.StartLogsOp(ctx), logs.LogRecordCount()
	err := r.next.ConsumeLogs(ctx, logs)
	r.obs.EndLogsOp(ctx, "checkin", count, err)
	r.stopLapse()
	if r.health.Set("pipeline", err); err != nil {
		r.stopLapse = time.AfterFunc(refusalLife, func() { r.health.Set("pipeline", nil) }).Stop
	}
	return err
}
