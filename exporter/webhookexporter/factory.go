package webhookexporter

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/exporter"

	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/metadata"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
)

// NewFactory returns the factory of the `webhook` exporter.
func NewFactory() exporter.Factory {
	names, last := new(sync.Map), new(lastBatch)
	create := func(_ context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
		return newExporter(settings, config.(*Config), names, last)
	}
	return exporter.NewFactory(metadata.Type, createDefaultConfig, exporter.WithLogs(create, metadata.LogsStability))
}

func createDefaultConfig() component.Config {
	destination := DestinationConfig{Client: confighttp.NewDefaultClientConfig(), Format: "json"}
	destination.Client.Timeout = 8 * time.Second

	backoff := configretry.NewDefaultBackOffConfig()
	backoff.InitialInterval, backoff.MaxInterval, backoff.MaxElapsedTime = time.Second, time.Minute, 2*time.Hour

	return &Config{
		Destination: destination,
		Fallback:    configoptional.Default(destination),
		DeliveryConfig: DeliveryConfig{
			Queue:         QueueConfig{Enabled: true, QueueSize: 100_000, NumConsumers: 4, Sizer: "requests"},
			Retry:         backoff,
			MaxAttempts:   outbox.Caps{RateLimited: 30, ServerError: 120, Network: 120},
			MaxRetryAfter: time.Hour,
			Deadline:      time.Minute,
			Retention:     7 * 24 * time.Hour,
		},
	}
}
