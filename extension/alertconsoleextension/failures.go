package alertconsoleextension

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// failures has the components whose latest status is an error.
type failures struct {
	mu      sync.Mutex
	failing map[componentstatus.InstanceID]consoleapi.Failure
}

func (f *failures) set(source *componentstatus.InstanceID, event *componentstatus.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !componentstatus.StatusIsError(event.Status()) {
		delete(f.failing, *source)
		return
	}
	failure, known := f.failing[*source]
	if !known {
		failure = consoleapi.Failure{Component: source.ComponentID().String(), Since: event.Timestamp().UTC()}
	}
	if event.Err() != nil {
		// Stock components make no promise about what their errors hold.
		failure.Error = redacted(strings.TrimPrefix(event.Err().Error(), failure.Component+": "))
	}
	if f.failing == nil {
		f.failing = map[componentstatus.InstanceID]consoleapi.Failure{}
	}
	f.failing[*source] = failure
}

func (f *failures) list() []consoleapi.Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := slices.AppendSeq([]consoleapi.Failure{}, maps.Values(f.failing))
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

func redacted(text string) string { return redact.Redactor{}.Head(text, redact.MaxText) }
