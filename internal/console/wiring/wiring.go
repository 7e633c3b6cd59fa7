// Package wiring reads the collector's configuration, to say which component passes records to which.
package wiring

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/xconfmap"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

// Wiring is the pipelines of a collector, and the components that it runs. The zero value has none.
type Wiring struct {
	// Pipelines has those for logs, by name.
	Pipelines  []Pipeline
	Extensions []Component
}

// A Pipeline has its components in the order of the configuration. A connector is an exporter of one
// pipeline, and a receiver of another.
type Pipeline struct {
	Name                             string
	Receivers, Processors, Exporters []Component
}

// A Component is a configured component.
type Component struct {
	Kind   component.Kind
	ID     component.ID
	Config *confmap.Conf
}

// Is reports whether the component has that type.
func (c Component) Is(componentType string) bool { return c.ID.Type().String() == componentType }

// HoldsAlerts reports whether the component stores incidents or alerts.
func (c Component) HoldsAlerts() bool { return c.Is(Incident) || c.Is(Heartbeat) || c.Is(Webhook) }

// Storage returns the id of the storage extension that the component names, or "".
func (c Component) Storage() string {
	return cmp.Or(c.text("storage"), c.text("sending_queue::storage"))
}

// Retention returns how long a source keeps a resolved incident, or 0 if that is not known.
func (c Component) Retention() time.Duration {
	retention, _ := duration.Parse(c.text("retention")) // The collector has validated any that there is.
	return retention
}

// Unmarshal reads and validates some of the component's keys, and leaves the rest alone.
func (c Component) Unmarshal(into any, keys ...string) error {
	picked := xconfmap.ToStringMapRaw(c.Config)
	maps.DeleteFunc(picked, func(key string, _ any) bool { return !slices.Contains(keys, key) })
	if err := check.Unmarshal(confmap.NewFromStringMap(picked), into); err != nil {
		return err
	}
	return confmap.Validate(into)
}

func (c Component) text(key string) string {
	if c.Config == nil || c.Config.Get(key) == nil {
		return ""
	}
	return fmt.Sprint(c.Config.Get(key))
}

// file is the part of a configuration that is read.
type file struct {
	Receivers  section `mapstructure:"receivers"`
	Processors section `mapstructure:"processors"`
	Exporters  section `mapstructure:"exporters"`
	Connectors section `mapstructure:"connectors"`
	Extensions section `mapstructure:"extensions"`
	Service    struct {
		Extensions []component.ID `mapstructure:"extensions"`
		Pipelines  map[pipeline.ID]struct {
			Receivers  []component.ID `mapstructure:"receivers"`
			Processors []component.ID `mapstructure:"processors"`
			Exporters  []component.ID `mapstructure:"exporters"`
		} `mapstructure:"pipelines"`
	} `mapstructure:"service"`
}

type section map[component.ID]map[string]any

// Read reads a configuration. Only the collector's effective one has defaults filled in, and secrets as "[REDACTED]".
func Read(conf *confmap.Conf) (Wiring, error) {
	var f file
	if err := conf.Unmarshal(&f, confmap.WithIgnoreUnused()); err != nil {
		return Wiring{}, fmt.Errorf("read the collector's configuration: %w", err)
	}
	w := Wiring{Extensions: f.Extensions.pick(component.KindExtension, f.Service.Extensions, nil)}
	for id, p := range f.Service.Pipelines {
		if id.Signal() == pipeline.SignalLogs {
			w.Pipelines = append(w.Pipelines, Pipeline{
				Name:       id.String(),
				Receivers:  f.Receivers.pick(component.KindReceiver, p.Receivers, f.Connectors),
				Processors: f.Processors.pick(component.KindProcessor, p.Processors, nil),
				Exporters:  f.Exporters.pick(component.KindExporter, p.Exporters, f.Connectors),
			})
		}
	}
	slices.SortFunc(w.Pipelines, func(a, b Pipeline) int { return cmp.Compare(a.Name, b.Name) })
	return w, nil
}

// pick looks each id up among the connectors, and then in the section.
func (s section) pick(kind component.Kind, ids []component.ID, connectors section) (picked []Component) {
	for _, id := range ids {
		if config, ok := connectors[id]; ok {
			picked = append(picked, Component{component.KindConnector, id, confmap.NewFromStringMap(config)})
		} else {
			picked = append(picked, Component{kind, id, confmap.NewFromStringMap(s[id])})
		}
	}
	return picked
}

// Components returns each component of the pipelines once, and then the extensions.
func (w Wiring) Components() (all []Component) {
	for _, p := range w.Pipelines {
		all = addNew(all, slices.Concat(p.Receivers, p.Processors, p.Exporters))
	}
	return append(all, w.Extensions...)
}

// Has reports whether a component with that id runs.
func (w Wiring) Has(id string) bool {
	return slices.ContainsFunc(w.Components(), func(c Component) bool { return c.ID.String() == id })
}

// HasConsole reports whether an alert_console runs.
func (w Wiring) HasConsole() bool {
	return slices.ContainsFunc(w.Extensions, func(c Component) bool { return c.Is(Console) })
}

// After returns each component that the records of this one can reach, through connectors too.
func (w Wiring) After(from Component) []Component {
	reached := w.next(from)
	for i := 0; i < len(reached); i++ {
		// Each pipeline has its own instance of a processor, so only a connector leads to another.
		if reached[i].Kind == component.KindConnector {
			reached = addNew(reached, w.next(reached[i]))
		}
	}
	return reached
}

// next returns what follows a component in its own pipelines.
func (w Wiring) next(from Component) (following []Component) {
	for _, p := range w.Pipelines {
		if slices.ContainsFunc(p.Receivers, from.same) {
			following = addNew(following, slices.Concat(p.Processors, p.Exporters))
		} else if i := slices.IndexFunc(p.Processors, from.same); i >= 0 {
			following = addNew(following, slices.Concat(p.Processors[i+1:], p.Exporters))
		}
	}
	return following
}

func (c Component) same(other Component) bool { return c.Kind == other.Kind && c.ID == other.ID }

func addNew(list, more []Component) []Component {
	for _, c := range more {
		if !slices.ContainsFunc(list, c.same) {
			list = append(list, c)
		}
	}
	return list
}
