// Package alertconsoleextension serves the page and the API that show and steer jobwatch, keeps
// its silences, and pings an outside monitor while all is well.
package alertconsoleextension

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/extension"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
)

// NewFactory returns the factory of the alert_console extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(component.MustNewType("alert_console"), defaultConfig, create, component.StabilityLevelBeta)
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
