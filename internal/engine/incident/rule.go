package incident

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/engine/conditions"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/tmpl"
)

// The types of the alerts that the engine raises about itself.
const (
	TypeOverflow = "incident_overflow"
	TypeMismatch = "fleet_rule_mismatch"
)

// rule is a [Rule] that is ready to run.
type rule struct {
	Rule
	conditions conditions.Any
	runbook    tmpl.Template[alert.Alert]
	// immediate rules open an incident on any failure, so their groups need no window.
	immediate     bool
	byGame, byJob bool
	// summary replaces the usual one.
	summary string
}

func compile(config Rule) (*rule, error) {
	t := config.Threshold
	r := &rule{
		Rule:      config,
		immediate: t == Threshold{Count: 1, Window: t.Window},
		byGame:    slices.Contains(config.GroupBy, record.Game),
		byJob:     slices.Contains(config.GroupBy, record.Job),
	}
	var conditionsErr, runbookErr error
	r.conditions, conditionsErr = conditions.Parse("conditions", config.Conditions)
	r.runbook, runbookErr = tmpl.Parse[alert.Alert](config.Runbook, tmpl.URL)
	return r, errors.Join(conditionsErr, check.Key("runbook", runbookErr))
}

// builtIn returns a rule that no record is tested against: the engine itself fills its groups.
func builtIn(name string, severity alert.Severity, resolveAfter time.Duration, summary string) *rule {
	config := NewRule()
	config.Name, config.Severity, config.ResolveAfter = name, severity, resolveAfter
	r, _ := compile(config) // It has no conditions and no runbook.
	r.summary = summary
	return r
}

// fails reports whether the record is one of the rule's failures. Where no condition holds and one
// cannot be evaluated, severity decides, so that a record of an odd shape cannot hide an error.
func (r *rule) fails(ctx context.Context, rec record.Record) (failure, undecided bool) {
	if r.conditions != nil {
		if failure, undecided = r.conditions.Match(ctx, rec); !undecided {
			return failure, false
		}
	}
	return rec.Severity() >= plog.SeverityNumberError, undecided
}
