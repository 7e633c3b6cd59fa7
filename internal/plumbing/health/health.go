// Package health folds a component's separate failures into the one status that the collector keeps.
package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"
)

// Reporter reports a recoverable error for as long as any subject has one.
type Reporter struct {
	host   component.Host
	logger *zap.Logger

	mu       sync.Mutex
	failures map[string]error
}

// NewReporter returns a reporter for the component that was started with host.
func NewReporter(host component.Host, logger *zap.Logger) *Reporter {
	return &Reporter{host: host, logger: logger, failures: map[string]error{}}
}

// Set records the latest outcome for a subject, such as "storage". Only a change between working
// and failing is logged and reported. The error must hold no secret.
func (r *Reporter) Set(subject string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch _, failing := r.failures[subject]; {
	case failing == (err != nil):
		return
	case failing:
		delete(r.failures, subject)
		r.logger.Info("Recovered", zap.String("subject", subject))
	default:
		r.failures[subject] = fmt.Errorf("%s: %w", subject, err)
		r.logger.Warn("Failing", zap.String("subject", subject), zap.Error(err))
	}
	componentstatus.ReportStatus(r.host, r.status())
}

func (r *Reporter) status() *componentstatus.Event {
	if len(r.failures) == 0 {
		return componentstatus.NewEvent(componentstatus.StatusOK)
	}
	var failures []error
	for _, subject := range slices.Sorted(maps.Keys(r.failures)) {
		failures = append(failures, r.failures[subject])
	}
	return componentstatus.NewRecoverableErrorEvent(errors.Join(failures...))
}
