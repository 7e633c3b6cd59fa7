// Package health folds a component's separate failures into the one status that the collector keeps.
package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"
)

// logInterval limits the log of a failure whose text changes at each try.
const logInterval = time.Minute

// Reporter reports a recoverable error for as long as any subject has one.
type Reporter struct {
	host   component.Host
	logger *zap.Logger

	mu       sync.Mutex
	failures map[string]failure
	newest   newest
}

type failure struct {
	err error
	// logged is the last text that was logged, at loggedAt.
	logged   string
	loggedAt time.Time
}

// newest is the error of every event, and reads as the failures stand now. A further event for each
// new error would restart the time from which health_check counts its recovery_duration.
type newest struct{ joined atomic.Pointer[error] }

func (n *newest) Error() string { return n.Unwrap().Error() }
func (n *newest) Unwrap() error { return *n.joined.Load() }

// NewReporter returns a reporter for the component that was started with host.
func NewReporter(host component.Host, logger *zap.Logger) *Reporter {
	return &Reporter{host: host, logger: logger, failures: map[string]failure{}}
}

// Set records the latest outcome for a subject, such as "storage". Only a change between working
// and failing is a new event, whose error then stays up to date. The error must hold no secret.
func (r *Reporter) Set(subject string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f, wasFailing := r.failures[subject]
	switch {
	case err != nil:
		f.err = fmt.Errorf("%s: %w", subject, err)
		if !wasFailing || f.logged != err.Error() && time.Since(f.loggedAt) >= logInterval {
			f.logged, f.loggedAt = err.Error(), time.Now()
			r.logger.Warn("Failing", zap.String("subject", subject), zap.Error(err))
		}
		r.failures[subject] = f
	case wasFailing:
		delete(r.failures, subject)
		r.logger.Info("Recovered", zap.String("subject", subject))
	default:
		return
	}
	event := r.status()
	if wasFailing != (err != nil) {
		componentstatus.ReportStatus(r.host, event)
	}
}

// status also brings the error of earlier events up to date.
func (r *Reporter) status() *componentstatus.Event {
	if len(r.failures) == 0 {
		return componentstatus.NewEvent(componentstatus.StatusOK)
	}
	var failures []error
	for _, subject := range slices.Sorted(maps.Keys(r.failures)) {
		failures = append(failures, r.failures[subject].err)
	}
	r.newest.joined.Store(new(errors.Join(failures...)))
	return componentstatus.NewRecoverableErrorEvent(&r.newest)
}
