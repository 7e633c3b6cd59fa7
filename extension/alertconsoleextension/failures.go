package alertconsoleextension

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// failures has the components whose latest status is an error.
type failures struct {
	redactor redact.Redactor

	mu      sync.Mutex
	failing map[componentstatus.InstanceID]failure
}

// failure keeps the error, and not its text, which changes with the newest cause.
type failure struct {
	since time.Time
	err   error
}

func (f *failures) set(source *componentstatus.InstanceID, event *componentstatus.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !componentstatus.StatusIsError(event.Status()) {
		delete(f.failing, *source)
		return
	}
	if f.failing == nil {
		f.failing = map[componentstatus.InstanceID]failure{}
	}
	former := f.failing[*source]
	f.failing[*source] = failure{since: cmp.Or(former.since, event.Timestamp().UTC()), err: cmp.Or(event.Err(), former.err)}
}

func (f *failures) list() []consoleapi.Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := []consoleapi.Failure{}
	for source, failure := range f.failing {
		view := consoleapi.Failure{Component: source.ComponentID().String(), Since: failure.since}
		if failure.err != nil {
			// Stock components make no promise about what their errors hold.
			view.Error = f.redactor.Head(strings.TrimPrefix(failure.err.Error(), view.Component+": "), redact.MaxText)
		}
		list = append(list, view)
	}
	slices.SortFunc(list, func(a, b consoleapi.Failure) int { return cmp.Compare(a.Component, b.Component) })
	return list
}

func (f *failures) components() (names []string) {
	for _, failure := range f.list() {
		names = append(names, failure.Component)
	}
	return slices.Compact(names)
}

// observe is the callback of the metric that counts them.
func (f *failures) observe(id component.ID) metric.Int64Callback {
	return func(_ context.Context, observer metric.Int64Observer) error {
		observer.Observe(int64(len(f.components())), metric.WithAttributes(attribute.String("extension", id.String())))
		return nil
	}
}

func areFailing(components []string) string {
	if len(components) == 1 {
		return components[0] + " is failing"
	}
	return strings.Join(components, ", ") + " are failing"
}
