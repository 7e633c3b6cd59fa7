package counting

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/engine/conditions"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/tmpl"
)

// rule is a [Rule] that is ready to run. Its GroupBy includes its LabelAttributes.
type rule struct {
	Rule
	conditions conditions.Any
	runbook    tmpl.Template[alert.Alert]
	// immediate rules open an incident on any failure, so their groups need no window.
	immediate     bool
	byGame, byJob bool

	// optional has the keys of GroupBy that leave the key of a group alone where its records lack them.
	optional []string
	// labels is Labels, redacted.
	labels map[string]string

	// hash is that of its name, and latest has the last record's value of each group_by key.
	hash   uint64
	latest []hashedText

	// summary is set for a built-in rule, which no record is tested against.
	summary string
	// overflow counts the failures that max_groups leaves no group for.
	overflow *rule
	groups   int
	// texts is where its groups have theirs.
	texts *annex.Annex
}

func compile(config Rule) (*rule, error) {
	t := config.Threshold
	optional := config.optionalKeys()
	config.GroupBy = slices.Concat(config.GroupBy, optional)
	r := &rule{
		Rule:      config,
		optional:  append(optional, record.Environment),
		immediate: t == Threshold{Count: 1, Window: t.Window},
		byGame:    slices.Contains(config.GroupBy, record.Game),
		byJob:     slices.Contains(config.GroupBy, record.Job),
	}
	var conditionsErr, runbookErr error
	r.conditions, conditionsErr = conditions.Parse("conditions", config.Conditions)
	r.runbook, runbookErr = tmpl.Parse[alert.Alert](config.Runbook, tmpl.URL)

	r.overflow = builtIn(alert.TypeOverflow, config.Severity, 30*time.Minute,
		"The rule "+config.Name+" has more groups of errors than max_groups allows, so these are counted together")
	r.overflow.Runbook, r.overflow.runbook = r.Runbook, r.runbook
	return r, errors.Join(conditionsErr, check.Key("runbook", runbookErr))
}

func builtIn(name string, severity alert.Severity, resolveAfter time.Duration, summary string) *rule {
	config := NewRule()
	config.Name, config.Severity, config.ResolveAfter = name, severity, resolveAfter
	return &rule{Rule: config, immediate: true, summary: summary}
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
