package webhookexporter

import (
	"context"

	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
)

// route returns a destination's keys of routing. A fallback has no others.
func (c *DestinationConfig) route() routing.Config {
	return routing.Config{Match: matcher.Matcher(c.Match), Conditions: c.Conditions, Format: c.formatName()}
}

// route returns those of the first destination.
func (c *Config) route() routing.Config {
	route := c.Destination.route()
	route.Default, route.EscalateAfter = c.Default, c.EscalateAfter
	return route
}

// findNeighbors gives a default the destinations whose alerts it leaves alone. Only the console
// knows which exporters share its pipelines.
func (e *webhookExporter) findNeighbors() error {
	if !e.config.Default {
		return nil
	}
	ids, known := e.runner.Console.Beside(e.settings.ID.String())
	if !known {
		return routing.ErrNoConsole
	}
	for _, id := range ids {
		if other, found := e.names.Load(id); found {
			d := other.(*webhookExporter).primary
			e.primary.neighbors = append(e.primary.neighbors, routing.Neighbor{Name: id, Route: d.route, Follows: d.follows})
		}
	}
	return nil
}

// follows locks the store, so a neighbor must call it with its own unlocked.
func (d *destination) follows(a alert.Alert) (follows bool) {
	if a.Version > 1 && d.attached.Load() {
		d.exporter.runner.View(func() { follows = d.outbox.Follows(a) })
	}
	return follows
}

func (d *destination) wants(ctx context.Context, subject routing.Subject) bool {
	verdict := d.route.Judge(ctx, subject, d.neighbors)
	if verdict.Undecided {
		d.logger.Warn("A condition could not be evaluated, so the alert is sent")
	}
	return verdict.Takes()
}

// Refusal implements [console.Outbox].
func (d *destination) Refusal(ctx context.Context, a alert.Alert) string {
	if d != d.exporter.primary {
		return "it is a fallback"
	}
	a.Status = alert.Firing
	return d.route.Judge(ctx, routing.SubjectOf(a), d.neighbors).Refusal
}
