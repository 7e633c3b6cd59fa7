package alertconsoleextension

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// watchdogRetry is the longest wait after a ping that failed or was withheld, so that a brief
// fault does not cost a whole interval.
const watchdogRetry = 10 * time.Second

// ignoredPings are what Healthchecks answers, with status 200, to a ping that it does not count.
var ignoredPings = []string{"OK (not found)", "OK (rate limited)"}

// watchdog pings an outside monitor for as long as the collector is healthy.
type watchdog struct {
	config      *WatchdogConfig
	client      *http.Client
	redactor    redact.Redactor
	logger      *zap.Logger
	checkHealth func(context.Context) error
	loop        *loop.Loop
	due         time.Time

	mu    sync.Mutex
	state consoleapi.Watchdog
}

func newWatchdog(ctx context.Context, config *WatchdogConfig, redactor redact.Redactor, host component.Host, telemetry component.TelemetrySettings,
	checkHealth func(context.Context) error,
) (*watchdog, error) {
	client, err := httpclient.New(ctx, config.Client, host, telemetry)
	if err != nil {
		return nil, err
	}
	return &watchdog{
		config: config, client: client, logger: telemetry.Logger, checkHealth: checkHealth, loop: loop.New(),
		// The client's errors may quote the monitor's answer, which may quote the secret address.
		redactor: redactor.Knowing(httpclient.Secrets(string(config.URL), config.Client)...),
	}, nil
}

func (w *watchdog) start() {
	// The pollers get time to fail first, so that a collector in a crash loop does not look well.
	w.due = time.Now().Add(min(w.config.Interval, watchdogRetry))
	w.loop.Start(w.step)
}

func (w *watchdog) stop() {
	w.loop.Stop()
	w.client.CloseIdleConnections()
}

func (w *watchdog) step(ctx context.Context) time.Time {
	now := time.Now()
	if now.Before(w.due) {
		return w.due
	}
	err := w.ping(ctx)
	if ctx.Err() == nil {
		w.note(now, err)
	}
	w.due = now.Add(w.config.Interval)
	if err != nil {
		w.due = now.Add(min(w.config.Interval, watchdogRetry))
	}
	return w.due
}

func (w *watchdog) ping(ctx context.Context) error {
	if err := w.checkHealth(ctx); err != nil {
		return fmt.Errorf("withheld: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(w.config.URL), http.NoBody)
	if err != nil {
		return httpclient.WithoutURL(err)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return fmt.Errorf("reach the monitor: %w", httpclient.WithoutURL(err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the monitor answered %d", response.StatusCode)
	}
	answer, _ := io.ReadAll(io.LimitReader(response.Body, redact.MaxLabel)) // Without it, the status decides.
	if slices.Contains(ignoredPings, string(answer)) {
		return fmt.Errorf("the monitor answered %s", answer)
	}
	return nil
}

// note keeps the outcome of a ping. It does not report it as a failure of this component, since that
// would withhold the next ping.
func (w *watchdog) note(at time.Time, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasPinging := w.state.Problem == ""
	if err != nil {
		w.state.Problem = w.redactor.Head(err.Error(), redact.MaxText)
		if wasPinging {
			w.logger.Warn("The watchdog's pings have stopped", zap.String("reason", w.state.Problem))
		}
		return
	}
	w.state = consoleapi.Watchdog{LastPing: at.UTC()}
	if !wasPinging {
		w.logger.Info("The watchdog's pings have resumed")
	}
}

func (w *watchdog) status() *consoleapi.Watchdog {
	w.mu.Lock()
	defer w.mu.Unlock()
	return new(w.state)
}
