package wiring

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
)

// The types of the components that keep jobwatch's state.
const (
	Incident  = "incident"
	Heartbeat = "heartbeat"
	Webhook   = "webhook"
	Console   = "alert_console"
)

// A Route is where the alerts of one source can go.
type Route struct {
	// Source has no id if the wiring lacks it.
	Source Component
	// Webhooks and Stock have the ids of the exporters that follow it.
	Webhooks, Stock []string
	// Relayed means that an incident processor follows, which emits the alerts again as its own.
	Relayed bool
	// Deferred means that an alert may still be on its way when the next component has accepted it.
	Deferred bool
	// Processed means that a stock processor or connector follows, which may change or drop an alert.
	Processed bool
}

// RouteFrom returns the route of a processor's or a connector's alerts.
func (w Wiring) RouteFrom(source component.ID) Route {
	components := w.Components()
	i := slices.IndexFunc(components, func(c Component) bool { return c.ID == source })
	if i < 0 {
		return Route{Deferred: true}
	}
	route := Route{Source: components[i]}
	for _, c := range w.After(route.Source) {
		switch {
		case c.Is(Webhook):
			route.Webhooks = append(route.Webhooks, c.ID.String())
		case c.Kind == component.KindExporter:
			route.Stock = append(route.Stock, c.ID.String())
		case c.Is(Incident):
			route.Relayed = true
		default:
			route.Processed = true
			route.Deferred = route.Deferred || c.defers()
		}
	}
	// Beside a webhook these are for looking on, and must not hide that no one is told.
	if len(route.Webhooks) > 0 {
		route.Stock = slices.DeleteFunc(route.Stock, func(id string) bool {
			exporterType, _, _ := strings.Cut(id, "/")
			return exporterType == "debug" || exporterType == "nop"
		})
	}
	return route
}

// Reaches reports whether the route leads to a webhook exporter. That of an unknown source may lead to any.
func (r Route) Reaches(webhook string) bool {
	return r.Source.ID == component.ID{} || slices.Contains(r.Webhooks, webhook)
}

// defers reports whether a processor accepts records into memory, and passes them on later.
func (c Component) defers() bool { return c.Is("batch") || c.Is("logdedup") || c.Is("log_dedup") }
