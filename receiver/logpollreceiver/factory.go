package logpollreceiver

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/jobwatch/jobwatch/internal/text/rows"
	"github.com/jobwatch/jobwatch/receiver/logpollreceiver/internal/metadata"
)

// NewFactory returns the factory of log_poll.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, func() component.Config { return defaultConfig() },
		receiver.WithLogs(createLogs, metadata.LogsStability))
}

func defaultConfig() *Config {
	client := confighttp.NewDefaultClientConfig()
	client.Timeout = 8 * time.Second
	backOff := configretry.NewDefaultBackOffConfig()
	backOff.InitialInterval, backOff.MaxElapsedTime = time.Second, 2*time.Minute
	return &Config{
		Client:       client,
		Retry:        backOff,
		Interval:     10 * time.Minute,
		Overlap:      time.Minute,
		RecheckAfter: 15 * time.Minute,
		Lookback:     time.Hour,
		MaxWindow:    2 * time.Hour,
		Method:       http.MethodGet,
		Params:       map[string]Param{"from": "{{ .From }}"},
		Mapping:      rows.DefaultMapping(),
		Pagination:   Pagination{Type: byLink, FirstPage: 1, MaxPages: 10_000, Precision: time.Millisecond},
	}
}

func createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	return newReceiver(settings, config.(*Config), next)
}
