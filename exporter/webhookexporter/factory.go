// Package webhookexporter delivers alerts to chat, pagers and any URL, from a durable outbox.
package webhookexporter

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/jobwatch/jobwatch/internal/engine/outbox"
)

// NewFactory returns the factory of the `webhook` exporter.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(component.MustNewType("webhook"), createDefaultConfig,
		exporter.WithLogs(createLogs, component.StabilityLevelBeta))
}

func createDefaultConfig() component.Config {
	destination := DestinationConfig{Client: confighttp.NewDefaultClientConfig(), Format: "json"}
	destination.Client.Timeout = 8 * time.Second

	queue := exporterhelper.NewDefaultQueueConfig()
	queue.QueueSize, queue.NumConsumers = 100_000, 4
	queue.Batch = configoptional.None[exporterhelper.BatchConfig]() // A feature gate would turn it on.

	backoff := configretry.NewDefaultBackOffConfig()
	backoff.InitialInterval, backoff.MaxInterval, backoff.MaxElapsedTime = time.Second, time.Minute, 2*time.Hour

	return &Config{
		Destination:   destination,
		Fallback:      configoptional.Default(destination),
		Queue:         configoptional.Some(queue),
		Retry:         backoff,
		MaxAttempts:   outbox.Caps{Attempts: outbox.Attempts{RateLimited: 30, ServerError: 120, Network: 120}},
		MaxRetryAfter: time.Hour,
		Deadline:      time.Minute,
		Retention:     7 * 24 * time.Hour,
	}
}

func createLogs(_ context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	return newExporter(settings, config.(*Config))
}
