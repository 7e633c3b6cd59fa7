// Package metrics exports numbers that a component keeps anyway, and reads them only when scraped.
package metrics

import (
	"context"
	"errors"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// A Reading is one metric, named without the collector's and the component's prefix.
type Reading struct {
	Name, Description string
	// Gauge is false for a number that only rises.
	Gauge bool
	Read  func() int64
}

// Export registers the readings until the returned function is called. Each is read inside guard.
func Export(telemetry component.TelemetrySettings, kind component.Kind, id component.ID, guard func(func()), readings ...Reading) (stop func() error, err error) {
	meter := telemetry.MeterProvider.Meter("github.com/jobwatch/jobwatch")
	owner := metric.WithAttributes(attribute.String(strings.ToLower(kind.String()), id.String()))
	instruments, observables := make([]metric.Int64Observable, len(readings)), make([]metric.Observable, len(readings))
	for i, reading := range readings {
		name, description := "otelcol_"+id.Type().String()+"_"+reading.Name, metric.WithDescription(reading.Description)
		var failed error
		if reading.Gauge {
			instruments[i], failed = meter.Int64ObservableGauge(name, description)
		} else {
			instruments[i], failed = meter.Int64ObservableCounter(name, description)
		}
		observables[i], err = instruments[i], errors.Join(err, failed)
	}
	if err != nil {
		return nil, err
	}
	registration, err := meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		guard(func() {
			for i, reading := range readings {
				observer.ObserveInt64(instruments[i], reading.Read(), owner)
			}
		})
		return nil
	}, observables...)
	if err != nil {
		return nil, err
	}
	return registration.Unregister, nil
}
