package alertconsoleextension

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/plumbing/metrics"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// troubles has the components whose latest status is an error.
type troubles struct {
	mu      sync.Mutex
	failing map[componentstatus.InstanceID]consoleapi.Failure
}

func (t *troubles) set(source *componentstatus.InstanceID, event *componentstatus.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !componentstatus.StatusIsError(event.Status()) {
		delete(t.failing, *source)
		return
	}
	trouble, known := t.failing[*source]
	if !known {
		trouble = consoleapi.Failure{Component: source.ComponentID().String(), Since: event.Timestamp().UTC()}
	}
	if event.Err() != nil {
		// Stock components make no promise about what their errors hold.
		trouble.Error = redacted(strings.TrimPrefix(event.Err().Error(), trouble.Component+": "))
	}
	if t.failing == nil {
		t.failing = map[componentstatus.InstanceID]consoleapi.Failure{}
	}
	t.failing[*source] = trouble
}

func (t *troubles) list() []consoleapi.Failure {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := slices.AppendSeq([]consoleapi.Failure{}, maps.Values(t.failing))
	slices.SortFunc(list, func(a, b consoleapi.Failure) int { return cmp.Compare(a.Component, b.Component) })
	return list
}

func (t *troubles) components() (names []string) {
	for _, trouble := range t.list() {
		names = append(names, trouble.Component)
	}
	return slices.Compact(names)
}

func (t *troubles) export(settings extension.Settings) (stop func() error, err error) {
	return metrics.Export(settings.TelemetrySettings, component.KindExtension, settings.ID, func(read func()) { read() }, metrics.Reading{
		Name: "failing_components", Description: "Components that report a failing store, poll or destination.",
		Gauge: true, Read: func() int64 { return int64(len(t.components())) },
	})
}

func areFailing(components []string) string {
	if len(components) == 1 {
		return components[0] + " is failing"
	}
	return strings.Join(components, ", ") + " are failing"
}

func redacted(text string) string { return redact.Redactor{}.Head(text, redact.MaxText) }
