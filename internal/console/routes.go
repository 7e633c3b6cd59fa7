package console

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// A RouteWatcher is a console that looks out for alerts that no destination takes.
type RouteWatcher interface {
	// Emitted is called once the source's next component has accepted the alerts.
	Emitted(ctx context.Context, source component.ID, alerts []alert.Alert)
	// Beside returns the ids of the other webhook exporters that are given all that this one is.
	Beside(webhook string) []string
}

// Beside is [RouteWatcher.Beside], if there is a console to ask.
func (l *Link) Beside(webhook string) (ids []string, known bool) {
	for _, console := range l.consoles {
		if watcher, ok := console.(RouteWatcher); ok {
			return watcher.Beside(webhook), true
		}
	}
	return nil, false
}

// WatchRoutes returns next, made to show each console the alerts that it accepts from source.
func (l *Link) WatchRoutes(source component.ID, next consumer.Logs) consumer.Logs {
	for _, console := range l.consoles {
		if watcher, ok := console.(RouteWatcher); ok {
			next = watchedRoute{next, source, watcher}
		}
	}
	return next
}

type watchedRoute struct {
	consumer.Logs
	source  component.ID
	watcher RouteWatcher
}

func (w watchedRoute) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	// They are read first, since the next component may change or take the records.
	var alerts []alert.Alert
	for r := range record.All(logs) {
		if alert.Is(r) {
			a, _ := alert.FromRecord(r) // The source has just written it.
			alerts = append(alerts, a)
		}
	}
	if err := w.Logs.ConsumeLogs(ctx, logs); err != nil {
		return err
	}
	w.watcher.Emitted(ctx, w.source, alerts)
	return nil
}
