package routing

import (
	"context"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// Keys are those of [Config].
var Keys = []string{"match", "conditions", "default", "escalate_after", "format"}

// A Table routes alerts as a collector's exporters would, with none of them running.
type Table struct {
	wiring       wiring.Wiring
	destinations []*destination
	// routes has those that have been asked for, by source.
	routes map[component.ID]wiring.Route
}

type destination struct {
	name   string
	config *confmap.Conf
	route  *Route
	// neighbors is set for a default.
	neighbors []Neighbor
	// taken has when it took the first alert of each open incident.
	taken map[string]time.Time
}

// An Outcome is what one destination does with an alert.
type Outcome struct {
	Destination string
	Verdict
	// After is how long the incident must yet stay open and unacknowledged.
	After time.Duration
	// Default means that it takes the alert because no other does at once.
	Default bool
}

// NewTable reads the route of each webhook exporter that is in a pipeline.
func NewTable(w wiring.Wiring) (*Table, error) {
	t := &Table{wiring: w, routes: map[component.ID]wiring.Route{}}
	for _, c := range w.Components() {
		if !c.Is(wiring.Webhook) {
			continue
		}
		route, err := read(c)
		if err != nil {
			return nil, check.Key(c.ID.String(), err)
		}
		t.destinations = append(t.destinations, &destination{name: c.ID.String(), config: c.Config, route: route, taken: map[string]time.Time{}})
	}
	for _, d := range t.destinations {
		if !d.route.Default {
			continue
		}
		beside := w.Beside(d.name)
		for _, other := range t.destinations {
			if slices.Contains(beside, other.name) {
				d.neighbors = append(d.neighbors, Neighbor{Name: other.name, Route: other.route, Follows: other.follows})
			}
		}
	}
	return t, nil
}

// ByNovelty returns the destinations that take an alert, or hear it through their silences, by its novelty.
func ByNovelty(w wiring.Wiring, silences []silence.Silence) (names []string) {
	const field = "novelty"
	for _, c := range w.Components() {
		if !c.Is(wiring.Webhook) {
			continue
		}
		isSilencedByIt := func(s silence.Silence) bool {
			return slices.Contains(s.Match.Names(), field) && s.Match[matcher.Destination].Matches(c.ID.String())
		}
		route, err := read(c)
		if err != nil || slices.Contains(route.Match.Names(), field) || strings.Contains(strings.Join(route.Conditions, " "), field) ||
			slices.ContainsFunc(silences, isSilencedByIt) {
			names = append(names, c.ID.String())
		}
	}
	return names
}

// Escalating returns the destinations that have escalate_after.
func Escalating(w wiring.Wiring) (names []string) {
	for _, c := range w.Components() {
		if !c.Is(wiring.Webhook) {
			continue
		}
		if route, err := read(c); err == nil && route.EscalateAfter > 0 {
			names = append(names, c.ID.String())
		}
	}
	return names
}

// CheckDefaults refuses a default in a collector that has no console.
func CheckDefaults(w wiring.Wiring) error {
	for _, c := range w.Components() {
		if c.Is(wiring.Webhook) && c.Config.Get("default") == true && !w.HasConsole() {
			return check.Key(c.ID.String(), ErrNoConsole)
		}
	}
	return nil
}

func read(c wiring.Component) (*Route, error) {
	var config Config
	if err := c.Unmarshal(&config, Keys...); err != nil {
		return nil, err
	}
	config.Format = strings.ToLower(config.Format)
	return New(config)
}

func (d *destination) follows(a alert.Alert) bool {
	_, taken := d.taken[a.IncidentKey]
	return taken
}

// Route returns the outcome at each destination that follows the source, or with the zero id at all.
// It remembers who has taken the incident until that resolves.
func (t *Table) Route(ctx context.Context, source component.ID, a alert.Alert, now time.Time) (outcomes []Outcome) {
	reach, subject := t.routeFrom(source), SubjectOf(a)
	for _, d := range t.destinations {
		if reach.Reaches(d.name) {
			outcomes = append(outcomes, d.take(ctx, subject, now))
		}
	}
	for _, name := range reach.Stock {
		outcomes = append(outcomes, Outcome{Destination: name})
	}
	return outcomes
}

func (t *Table) routeFrom(source component.ID) wiring.Route {
	route, known := t.routes[source]
	if !known {
		route = t.wiring.RouteFrom(source)
		t.routes[source] = route
	}
	return route
}

func (d *destination) take(ctx context.Context, subject Subject, now time.Time) Outcome {
	a, outcome := subject.Alert, Outcome{Destination: d.name}
	since, follows := d.taken[a.IncidentKey]
	if !follows {
		since, outcome.Verdict, outcome.Default = now, d.route.Judge(ctx, subject, d.neighbors), d.route.Default
	}
	if !outcome.Takes() {
		return Outcome{Destination: d.name, Verdict: outcome.Verdict}
	}
	wait := max(0, since.Add(d.route.EscalateAfter).Sub(now))
	if a.Status == alert.Firing {
		d.taken[a.IncidentKey], outcome.After = since, wait
		return outcome
	}
	delete(d.taken, a.IncidentKey)
	if wait > 0 {
		outcome.Refusal = "the incident resolved before it was escalated"
	}
	return outcome
}
