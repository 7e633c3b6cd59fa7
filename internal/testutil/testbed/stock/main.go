// Command stock is the benchmarks' peer: a collector of stock components, with Go's own settings.
package main

import (
	"errors"
	"os"

	"github.com/open-telemetry/opentelemetry-collector-contrib/connector/countconnector"
	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/receiver/filelogreceiver"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/exporter/nopexporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/service/telemetry/otelconftelemetry"
)

func components() (otelcol.Factories, error) {
	factories := otelcol.Factories{Telemetry: otelconftelemetry.NewFactory()}
	var errs [5]error
	factories.Receivers, errs[0] = otelcol.MakeFactoryMap(otlpreceiver.NewFactory(), filelogreceiver.NewFactory())
	factories.Processors, errs[1] = otelcol.MakeFactoryMap(transformprocessor.NewFactory())
	factories.Connectors, errs[2] = otelcol.MakeFactoryMap(countconnector.NewFactory())
	factories.Exporters, errs[3] = otelcol.MakeFactoryMap(nopexporter.NewFactory(), otlphttpexporter.NewFactory())
	factories.Extensions, errs[4] = otelcol.MakeFactoryMap(filestorage.NewFactory())
	return factories, errors.Join(errs[:]...)
}

func main() {
	providers := []confmap.ProviderFactory{envprovider.NewFactory(), fileprovider.NewFactory(), yamlprovider.NewFactory()}
	command := otelcol.NewCommand(otelcol.CollectorSettings{
		BuildInfo:              component.NewDefaultBuildInfo(),
		Factories:              components,
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: confmap.ResolverSettings{ProviderFactories: providers}},
	})
	if command.Execute() != nil {
		os.Exit(1) // The command has printed the error.
	}
}
