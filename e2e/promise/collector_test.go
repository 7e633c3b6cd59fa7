// Package promise checks that no failure goes untold. It runs a collector of the real components in
// one process, on a fake clock, and sees only what a user can: records in, requests out, and the
// console's API.
package promise

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/service"
	"go.opentelemetry.io/collector/service/telemetry"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/connector/heartbeatconnector"
	"github.com/jobwatch/jobwatch/exporter/webhookexporter"
	"github.com/jobwatch/jobwatch/extension/alertconsoleextension"
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
	"github.com/jobwatch/jobwatch/processor/incidentprocessor"
)

// baseConfig is wired as the examples are. A socket would stop the fake clock, so the console is given
// a port that does not exist, and its handler is reached through the middleware.
const baseConfig = `
receivers: {game: {}}
connectors: {heartbeat: {}}
processors: {incident: {}}
extensions:
  test_storage: {}
  network: {}
  alert_console: {endpoint: "127.0.0.1:65536", middlewares: [{id: network}]}
service:
  extensions: [test_storage, network, alert_console]
  pipelines:
    logs/checkins: {receivers: [game], exporters: [heartbeat]}
    logs/alerts: {receivers: [game, heartbeat], processors: [incident]}
`

// A collector is one run of the collector's own service, with its graph and its fan-out. It is also
// the receiver `game`, and the extension `network`, which takes the place of every socket.
type collector struct {
	component.StartFunc
	component.ShutdownFunc

	service  *service.Service
	storage  *storetest.Host
	internet http.Handler
	killed   atomic.Bool

	input   consumer.Logs
	console http.Handler
}

// startCollector merges the configurations, in order, over baseConfig.
func startCollector(t *testing.T, storage *storetest.Host, internet http.Handler, logger *zap.Logger, configs ...string) *collector {
	t.Helper()
	c := &collector{storage: storage, internet: internet}
	factories := c.factories(t, logger)
	resolver := confmap.ResolverSettings{URIs: []string{"yaml:" + baseConfig}, ProviderFactories: []confmap.ProviderFactory{yamlprovider.NewFactory(), envprovider.NewFactory()}}
	for _, config := range configs {
		resolver.URIs = append(resolver.URIs, "yaml:"+config)
	}
	provider, err := otelcol.NewConfigProvider(otelcol.ConfigProviderSettings{ResolverSettings: resolver})
	require.NoError(t, err)
	config, err := provider.Get(t.Context(), factories)
	require.NoError(t, err)
	require.NoError(t, confmap.Validate(config))
	effective := confmap.New()
	require.NoError(t, effective.Marshal(config))

	c.service, err = service.New(t.Context(), service.Settings{
		ConfigSnapshot:   extensioncapabilities.NewConfigSnapshot(effective, effective),
		TelemetryFactory: factories.Telemetry, AsyncErrorChannel: make(chan error, 1),
		ReceiversConfigs: config.Receivers, ReceiversFactories: factories.Receivers,
		ProcessorsConfigs: config.Processors, ProcessorsFactories: factories.Processors,
		ExportersConfigs: config.Exporters, ExportersFactories: factories.Exporters,
		ConnectorsConfigs: config.Connectors, ConnectorsFactories: factories.Connectors,
		ExtensionsConfigs: config.Extensions, ExtensionsFactories: factories.Extensions,
	}, config.Service)
	require.NoError(t, err)
	require.NoError(t, c.service.Start(t.Context()))
	return c
}

// kill returns what is stored at this instant. Nothing that the collector does after it takes effect.
func (c *collector) kill() *storetest.Host {
	c.killed.Store(true)
	c.storage.Fail(context.Canceled)
	stored := c.storage.Crash()
	_ = c.service.Shutdown(context.Background())
	return stored
}

func (c *collector) factories(t *testing.T, logger *zap.Logger) (f otelcol.Factories) {
	var errs [5]error
	f.Receivers, errs[0] = otelcol.MakeFactoryMap(otlpreceiver.NewFactory(), receiver.NewFactory(component.MustNewType("game"), noConfig, receiver.WithLogs(
		func(_ context.Context, _ receiver.Settings, _ component.Config, next consumer.Logs) (receiver.Logs, error) {
			c.input = next
			return c, nil
		}, component.StabilityLevelStable)))
	f.Connectors, errs[1] = otelcol.MakeFactoryMap[connector.Factory](heartbeatconnector.NewFactory())
	f.Processors, errs[2] = otelcol.MakeFactoryMap[processor.Factory](incidentprocessor.NewFactory(), c.witnessFactory())
	f.Exporters, errs[3] = otelcol.MakeFactoryMap[exporter.Factory](webhookexporter.NewFactory(), otlphttpexporter.NewFactory())
	f.Extensions, errs[4] = otelcol.MakeFactoryMap(
		factoryOf(storetest.ID.Type(), c.storage), factoryOf(component.MustNewType("network"), c), filestorage.NewFactory(), consoleFactory())
	require.NoError(t, errors.Join(errs[:]...))
	f.Telemetry = telemetry.NewFactory(noConfig, telemetry.WithCreateLogger(
		func(context.Context, telemetry.LoggerSettings, component.Config) (*zap.Logger, component.ShutdownFunc, error) {
			return logger, nil, nil
		}))
	return f
}

const witnessHost = "witness.example.invalid"

// witnessFactory makes the processor `witness`, which posts a copy of all that passes it to witnessHost.
func (c *collector) witnessFactory() processor.Factory {
	post := func(ctx context.Context, logs plog.Logs) (plog.Logs, error) {
		body, err := new(plog.JSONMarshaler).MarshalLogs(logs)
		if err == nil && !c.killed.Load() {
			c.internet.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "https://"+witnessHost+"/", bytes.NewReader(body)))
		}
		return logs, err
	}
	return processor.NewFactory(component.MustNewType("witness"), noConfig, processor.WithLogs(
		func(ctx context.Context, settings processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
			return processorhelper.NewLogs(ctx, settings, config, next, post)
		}, component.StabilityLevelStable))
}

func noConfig() component.Config { return &struct{}{} }

func factoryOf(name component.Type, instance extension.Extension) extension.Factory {
	return extension.NewFactory(name, noConfig, func(context.Context, extension.Settings, component.Config) (extension.Extension, error) {
		return instance, nil
	}, component.StabilityLevelStable)
}

// GetHTTPHandler implements [extensionmiddleware.HTTPServer].
func (c *collector) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, handler http.Handler) (http.Handler, error) {
		c.console = handler
		return handler, nil
	}, nil
}

// GetHTTPRoundTripper implements [extensionmiddleware.HTTPClient].
func (c *collector) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(context.Context, http.RoundTripper) (http.RoundTripper, error) { return c, nil }, nil
}

func (c *collector) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.killed.Load() {
		return nil, net.ErrClosed
	}
	recorder := httptest.NewRecorder()
	c.internet.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

// alertConsole must list all that components and the service look for in the console.
type alertConsole interface {
	extension.Extension
	console.Console
	console.RouteWatcher
	console.Site
	extensioncapabilities.ConfigSnapshotWatcher
	extensioncapabilities.PipelineWatcher
	extensioncapabilities.ComponentStatusWatcher
}

// unboundConsole is the real console, which may fail to listen. That is the last step of its start.
type unboundConsole struct{ alertConsole }

func (c unboundConsole) Start(ctx context.Context, host component.Host) error {
	err := c.alertConsole.Start(ctx, host)
	if _, badPort := errors.AsType[*net.AddrError](err); badPort {
		return nil
	}
	return err
}

func consoleFactory() extension.Factory {
	factory := alertconsoleextension.NewFactory()
	return extension.NewFactory(factory.Type(), factory.CreateDefaultConfig,
		func(ctx context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
			created, err := factory.Create(ctx, settings, config)
			if err != nil {
				return nil, err
			}
			return unboundConsole{created.(alertConsole)}, nil
		}, factory.Stability())
}
