// Package conditions tests log records against OTTL conditions.
package conditions

import (
	"context"
	"fmt"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/contexts/ottllog"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/ottlfuncs"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// Any is a list of conditions, of which one must hold.
type Any []*ottl.Condition[*ottllog.TransformContext]

// Parse compiles the conditions under a configuration key.
func Parse(key string, texts []string) (Any, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	// OTTL's log lines can quote a record, so they go nowhere.
	parser, err := ottllog.NewParser(ottlfuncs.StandardConverters[*ottllog.TransformContext](),
		component.TelemetrySettings{Logger: zap.NewNop()}, ottllog.EnablePathContextNames())
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ParseConditions(texts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return parsed, nil
}

// Match reports whether a condition holds, and whether any could not be evaluated. It gives no
// error, whose text could quote the record.
func (a Any) Match(ctx context.Context, r record.Record) (matched, failed bool) {
	transform := ottllog.NewTransformContext(r.ResourceLogs, r.ScopeLogs, r.Log)
	defer transform.Close()
	for _, condition := range a {
		holds, err := condition.Eval(ctx, transform)
		if holds && err == nil {
			return true, false
		}
		failed = failed || err != nil
	}
	return false, failed
}
