package sentryreceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/metadata"
)

// NewFactory returns the factory of the `sentry` receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, createDefaultConfig,
		receiver.WithLogs(createLogs, metadata.LogsStability))
}

func createDefaultConfig() component.Config {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = "localhost:8472"
	// A minidump is large, and may come over a player's slow line.
	server.MaxRequestBodySize = 100 << 20
	server.ReadHeaderTimeout, server.ReadTimeout, server.WriteTimeout = 10*time.Second, 2*time.Minute, 3*time.Minute
	return &Config{ServerConfig: server}
}

func createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	return newReceiver(settings, config.(*Config), next)
}
