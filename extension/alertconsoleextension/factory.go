package alertconsoleextension

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/extension"

	"github.com/jobwatch/jobwatch/extension/alertconsoleextension/internal/metadata"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
)

// NewFactory returns the factory of the alert_console extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, defaultConfig, create, metadata.ExtensionStability)
}

func defaultConfig() component.Config {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = consoleapi.DefaultAddress
	server.MaxRequestBodySize = 1 << 20
	server.ReadTimeout = 30 * time.Second
	client := confighttp.NewDefaultClientConfig()
	client.Timeout = 8 * time.Second
	return &Config{
		Server:   server,
		Watchdog: configoptional.Default(WatchdogConfig{Client: client, Interval: time.Minute}),
	}
}

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return newConsole(settings, config.(*Config)), nil
}
