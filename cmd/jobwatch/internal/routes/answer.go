package routes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Answer says where an alert would go.
type Answer struct {
	At    time.Time   `json:"at"`
	Alert alert.Alert `json:"alert"`
	// Hold is a configured silence that holds it at its source. The destinations then have it when that ends.
	Hold         *console.Hold    `json:"hold,omitempty"`
	Destinations []Destination    `json:"destinations"`
	Warnings     []wiring.Warning `json:"warnings,omitempty"`
}

// Routed reports whether any destination takes the alert.
func (a Answer) Routed() bool {
	return slices.ContainsFunc(a.Destinations, func(d Destination) bool { return d.Takes })
}

// Ask routes the first alert of an incident that has these fields and labels, and opens at that time.
func (r *Routes) Ask(ctx context.Context, pairs matcher.Matcher, at time.Time) (Answer, error) {
	a, err := alertOf(pairs)
	if err != nil {
		return Answer{}, err
	}
	source := r.complete(&a)
	a = a.Redacted(redact.Redactor{})
	answer := Answer{At: at, Alert: a, Hold: r.holdAt(a, at), Warnings: r.Warnings()}
	if answer.Hold != nil {
		at = answer.Hold.Until
	}
	answer.Destinations = r.Route(ctx, source, a, at)
	for i, d := range answer.Destinations {
		if d.Takes && strings.HasPrefix(d.Name, wiring.Webhook) {
			answer.Destinations[i].Hold = r.holdAt(a, at.Add(d.After()), d.Name)
		}
	}
	return answer, nil
}

func (r *Routes) holdAt(a alert.Alert, at time.Time, destination ...string) *console.Hold {
	h := r.silences.Between(at, at).At(destination...).Hold(a)
	if !h.Holds() {
		return nil
	}
	return &console.Hold{Reason: h.Reason, Detail: h.Detail, Until: h.Until}
}

func alertOf(pairs matcher.Matcher) (alert.Alert, error) {
	a := alert.Alert{Status: alert.Firing, IncidentKey: "example", Version: 1, Count: 1, Novelty: alert.New}
	for _, name := range pairs.Names() {
		pattern := pairs[name]
		if len(pattern.Is) != 1 || len(pattern.Not) > 0 || strings.Contains(pattern.Is[0], "*") {
			return a, fmt.Errorf("%s describes many alerts; give one value, as in %s=VALUE", matcher.Matcher{name: pattern}, name)
		}
		if err := set(&a, name, pattern.Is[0]); err != nil {
			return a, err
		}
	}
	return a, pairs.Validate()
}

func set(a *alert.Alert, name, value string) (err error) {
	fields := a.Fields()
	i := slices.IndexFunc(fields, func(field record.Field) bool { return field.Key == name })
	if i < 0 {
		a.SetLabel(strings.TrimPrefix(name, "labels."), value)
		return nil
	}
	switch pointer := fields[i].Pointer.(type) {
	case *string:
		*pointer = value
	case *[]string:
		*pointer = []string{value}
	case *int64:
		*pointer, err = strconv.ParseInt(value, 10, 64)
	default:
		return fmt.Errorf("%s cannot be given, since it is neither text nor a number", name)
	}
	if err != nil {
		return fmt.Errorf("%s is %q, and must be a whole number", name, value)
	}
	return nil
}

// complete adds what the alert's rule or job would, and returns the component of that, if there is one.
// Without a type, it is the failure of its job or else of the first rule.
func (r *Routes) complete(a *alert.Alert) component.ID {
	origins, _ := routing.Origins(r.wiring, os.ReadFile) // Warnings has the error.
	for _, c := range r.wiring.Components() {
		if c.Is(wiring.Heartbeat) && a.Job != "" { // It also watches the jobs that register themselves.
			origins = append(origins, routing.Origin{Source: c.ID, IsJob: true, Name: a.Job, Game: a.Game})
		}
	}
	find := func(is func(routing.Origin) bool) (found routing.Origin) {
		if i := slices.IndexFunc(origins, is); i >= 0 {
			found = origins[i]
		}
		return found
	}
	watchesJobs := slices.ContainsFunc(origins, func(o routing.Origin) bool { return o.IsJob })
	if a.Type == "" && a.Job != "" && watchesJobs {
		a.Type = alert.TypeFailed
	}
	origin := find(func(o routing.Origin) bool { return !o.IsJob && (a.Type == "" || a.Type == o.Name) })
	if origin.Name == "" {
		origin = find(func(o routing.Origin) bool { return o.IsJob && o.Name == a.Job && (a.Game == "" || a.Game == o.Game) })
		a.Type, a.Game = cmp.Or(a.Type, alert.TypeFailed), cmp.Or(a.Game, origin.Game)
	}
	a.Type, a.Severity = cmp.Or(a.Type, origin.Name), cmp.Or(a.Severity, alert.SeverityOf(record.ParseSeverity(origin.Severity)))
	for name, value := range origin.Labels {
		a.SetLabel(name, cmp.Or(a.Labels[name], value))
	}
	return origin.Source
}
