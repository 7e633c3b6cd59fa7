// Package routes says where a collector's configuration would send an alert, with no collector running.
package routes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/partial"
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

var needs = []partial.Need{
	{Section: "service", Type: "pipelines"},
	{Section: "service", Type: "extensions"},
	{Section: "exporters", Type: wiring.Webhook, Key: partial.Keys(routing.Keys...), Nested: map[string][]string{"fallback": {"match"}}},
	{Section: "processors", Type: wiring.Incident, Key: partial.Keys("rules")},
	{Section: "connectors", Type: wiring.Heartbeat, Key: partial.Keys("jobs", "jobs_file")},
	{Section: "connectors", Key: partial.Keys()},
	{Section: "extensions", Type: wiring.Console, Key: partial.Keys("silences")},
}

// Routes are those of one configuration.
type Routes struct {
	wiring wiring.Wiring
	table  *routing.Table
	// silences is the index of configured.
	configured []silence.Silence
	silences   silence.List
}

// A Destination is what one exporter does with an alert.
type Destination struct {
	Name  string `json:"name"`
	Takes bool   `json:"takes"`
	// Why says why it does not take the alert.
	Why string `json:"why,omitempty"`
	// Default means that it takes the alert because no other does at once.
	Default bool `json:"default,omitempty"`
	// AfterSeconds is how long the incident must yet stay open and unacknowledged.
	AfterSeconds float64 `json:"afterSeconds,omitempty"`
	// Hold is a configured silence that is in force when the alert would be sent.
	Hold *console.Hold `json:"hold,omitempty"`
}

// After returns AfterSeconds as a duration.
func (d Destination) After() time.Duration {
	return time.Duration(d.AfterSeconds * float64(time.Second))
}

// Load reads a configuration file. The logger is warned of unset variables.
func Load(ctx context.Context, file string, logger *zap.Logger) (*Routes, error) {
	conf, err := partial.Load(ctx, file, logger, needs...)
	if err != nil {
		return nil, err
	}
	r := &Routes{}
	r.wiring, err = wiring.Read(conf)
	if err != nil {
		return nil, err
	}
	r.table, err = routing.NewTable(r.wiring)
	if err != nil {
		return nil, err
	}
	r.configured, err = routing.Silences(r.wiring)
	r.silences = silence.NewList(r.configured...)
	return r, errors.Join(err, routing.CheckDefaults(r.wiring), routing.CheckSilences(r.wiring, r.configured))
}

// HasExporters reports whether any pipeline has one.
func (r *Routes) HasExporters() bool {
	return slices.ContainsFunc(r.wiring.Components(), func(c wiring.Component) bool { return c.Kind == component.KindExporter })
}

// Warnings names the routes that can never match, and rules or jobs that cannot be read.
func (r *Routes) Warnings() []wiring.Warning {
	warnings := routing.Warnings(r.wiring, r.configured, os.ReadFile)
	if _, err := routing.Origins(r.wiring, os.ReadFile); err != nil {
		warnings = append(warnings, wiring.Warning{
			Problem: fmt.Sprintf("Some rules or jobs cannot be read: %v.", err), Mend: "Name their labels and severity yourself.",
		})
	}
	return warnings
}

// Route returns what each destination after the source does with the next alert of an incident.
// The zero id stands for any source.
func (r *Routes) Route(ctx context.Context, source component.ID, a alert.Alert, now time.Time) []Destination {
	destinations := []Destination{}
	for _, outcome := range r.table.Route(ctx, source, a, now) {
		destinations = append(destinations, Destination{
			Name: outcome.Destination, Takes: outcome.Takes(), Why: outcome.Refusal, Default: outcome.Default, AfterSeconds: outcome.After.Seconds(),
		})
	}
	return destinations
}
