// Package routing decides which destinations take an alert, and says why the others do not. The
// webhook exporter, `jobwatch route` and `jobwatch backtest` all go by it.
package routing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/engine/conditions"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// ErrNoConsole is what is wrong with a default in a collector that has no console.
var ErrNoConsole = errors.New("default is true, which needs the alert_console extension; add that to extensions and to service::extensions")

// pagers are the formats that wake people, and so get no message that only informs.
var pagers = []string{"pagerduty", "alertmanager"}

// Config has the keys of a webhook exporter that say which alerts it takes.
type Config struct {
	Match         matcher.Matcher `mapstructure:"match"`
	Conditions    []string        `mapstructure:"conditions"`
	Default       bool            `mapstructure:"default"`
	EscalateAfter time.Duration   `mapstructure:"escalate_after"`
	Format        string          `mapstructure:"format"`
}

// A Route is one destination's choice of alerts.
type Route struct {
	Config
	conditions conditions.Any
}

// New compiles a route. It refuses one whose match and conditions plainly contradict each other.
func New(config Config) (*Route, error) {
	parsed, err := conditions.Parse("conditions", config.Conditions)
	if err != nil {
		return nil, err
	}
	return &Route{Config: config, conditions: parsed}, config.checkContradiction()
}

// A Subject is what a route judges. Match reads the alert, and conditions the record that brought it.
type Subject struct {
	Alert  *alert.Alert
	Record record.Record
}

// SubjectOf returns an alert as its source would emit it.
func SubjectOf(a alert.Alert) Subject {
	subject := Subject{Alert: &a}
	for r := range record.All(Batch(a)) {
		subject.Record = r
	}
	return subject
}

// Batch returns the logs that hold just this alert.
func Batch(a alert.Alert) plog.Logs {
	logs, records := record.NewBatch()
	a.CopyTo(records.AppendEmpty())
	return logs
}

// A Neighbor is another destination that is given all the same alerts.
type Neighbor struct {
	Name  string
	Route *Route
	// Follows reports whether it has taken an earlier alert of this one's incident.
	Follows func(alert.Alert) bool
}

// A Verdict says whether a destination takes an alert for its own sake, and not as one that follows another.
type Verdict struct {
	// Refusal says in plain words why it does not. It is empty if it does.
	Refusal string
	// Undecided means that a condition could not be evaluated, which counts as holding.
	Undecided bool
}

// Takes reports whether nothing refuses the alert.
func (v Verdict) Takes() bool { return v.Refusal == "" }

// Judge gives the route's verdict. Only a default route looks at its neighbors.
func (r *Route) Judge(ctx context.Context, subject Subject, neighbors []Neighbor) Verdict {
	verdict := r.filter(ctx, subject)
	if !verdict.Takes() || !r.Default {
		return verdict
	}
	if subject.Alert.Status == alert.Resolved {
		// Whoever took the firing may have had this already, and forgotten the incident.
		return Verdict{Refusal: "it is a default, and did not take the firing"}
	}
	for _, other := range neighbors {
		if other.Route.takesAtOnce() && (other.Route.filter(ctx, subject).Takes() || other.Follows(*subject.Alert)) {
			return Verdict{Refusal: "it is a default, and " + other.Name + " takes the alert"}
		}
	}
	return verdict
}

// takesAtOnce reports whether what the destination takes needs no default.
func (c *Config) takesAtOnce() bool { return !c.Default && c.EscalateAfter == 0 }

func (r *Route) filter(ctx context.Context, subject Subject) Verdict {
	a := subject.Alert
	if a.Type == alert.TypeSilenceEnded && (slices.Contains(pagers, r.Format) || r.EscalateAfter > 0) {
		return Verdict{Refusal: "pagers and escalations do not get " + a.Type}
	}
	if !r.Match.Matches(a) {
		return Verdict{Refusal: mismatch(r.Match, a)}
	}
	if len(r.conditions) == 0 {
		return Verdict{}
	}
	matched, failed := r.conditions.Match(ctx, subject.Record)
	if !matched && !failed {
		return Verdict{Refusal: "none of its conditions holds"}
	}
	return Verdict{Undecided: failed}
}

func mismatch(m matcher.Matcher, a *alert.Alert) string {
	name := m.Mismatch(a)
	has := "no " + name
	if value := a.Text(name); value != "" {
		has = matcher.Of(map[string]string{name: value}).String()
	}
	return fmt.Sprintf("it takes %s, and the alert has %s", matcher.Matcher{name: m[name]}, has)
}
