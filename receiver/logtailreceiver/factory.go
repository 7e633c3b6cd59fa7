package logtailreceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/metadata"
)

// NewFactory returns the factory of log_tail.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, func() component.Config { return defaultConfig() },
		receiver.WithLogs(createLogs, metadata.LogsStability))
}

func defaultConfig() *Config {
	return &Config{Lookback: time.Hour, MinSeverity: "trace", Timezone: "Local"}
}

func createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	return newReceiver(settings, config.(*Config), next)
}
