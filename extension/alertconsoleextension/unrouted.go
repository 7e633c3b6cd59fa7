package alertconsoleextension

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

const (
	maxUnrouted = 10_000
	// openUnroutedLife ends the note of an incident whose resolve never comes.
	openUnroutedLife = 100 * 24 * time.Hour
	// defaultRetention is for a source whose own is not known.
	defaultRetention = 7 * 24 * time.Hour
)

var unroutedHold = console.Hold{Reason: hold.Unrouted, Detail: "no destination takes it"}

// routeOf returns where a row's alerts can go. Heartbeat's route includes that of the processor after it.
func (c *alertConsole) routeOf(r row) wiring.Route {
	if r.failure != nil {
		return c.routeFrom(r.failure.source)
	}
	return c.routeFrom(r.source)
}

func (c *alertConsole) isUnrouted(r row) bool {
	return slices.ContainsFunc(r.keys(), c.ledger.isUnrouted)
}

func (c *alertConsole) routeFrom(source component.ID) wiring.Route {
	route, known := c.routesBySource.Load(source)
	if !known {
		route = c.wiring.RouteFrom(source)
		c.routesBySource.Store(source, route)
	}
	return route.(wiring.Route)
}

// Emitted notes each alert that no destination has taken as it leaves its source, so that no request
// has to search for them. The source forgets the alert only afterwards, so a crash loses no note.
func (c *alertConsole) Emitted(ctx context.Context, source component.ID, alerts []alert.Alert) {
	if c.openLedger() != nil {
		return
	}
	route, outboxes := c.routeFrom(source), c.sources.outboxes()
	var changes []func(now time.Time)
	for _, a := range alerts {
		noted := c.ledger.isUnrouted(a.IncidentKey)
		switch {
		case a.IsAcknowledgement(): // It goes only where a firing has gone.
		case a.Status == alert.Resolved:
			if noted {
				changes = append(changes, func(now time.Time) { c.ledger.endUnrouted(a.IncidentKey, now.Add(retentionOf(route))) })
			}
		case route.Relayed && !noted:
			// The processor that emits it again is asked in its turn.
		case c.isTaken(ctx, a, route, outboxes):
			if noted {
				changes = append(changes, func(time.Time) { c.ledger.unrouted.Delete(a.IncidentKey) })
			}
		case !route.Relayed && (a.Repeats == 0 || noted):
			c.settings.Logger.Warn("No destination takes an alert", zap.String("key", a.IdempotencyKey()), zap.String("severity", string(a.Severity)))
			changes = append(changes, func(now time.Time) { c.ledger.noteUnrouted(a, source, retentionOf(route), now) })
		}
	}
	if len(changes) == 0 {
		return
	}
	// If storage fails, health shows it, and the changes go out with the next write.
	_ = c.ledger.runner.Record(ctx, func(now time.Time) {
		for _, change := range changes {
			change(now)
		}
	})
}

// Beside implements [console.RouteWatcher].
func (c *alertConsole) Beside(webhook string) []string { return c.wiring.Beside(webhook) }

// Takes reports whether the destination would take a firing alert that is redacted, at once or later.
func (o outbox) Takes(ctx context.Context, a alert.Alert) bool { return o.Refusal(ctx, a) == "" }

// isTaken goes by deliveries, which also shows an alert that a processor has dropped on the way.
func (c *alertConsole) isTaken(ctx context.Context, a alert.Alert, route wiring.Route, outboxes []outbox) bool {
	return len(route.Stock) > 0 || slices.ContainsFunc(outboxes, func(box outbox) bool {
		kept, err := box.Deliveries(ctx, console.Query{Key: a.IdempotencyKey(), Outline: true})
		return err == nil && kept.Total > 0 || route.Deferred && route.Reaches(box.name) && box.Takes(ctx, a.Redacted(c.redactor))
	})
}

func retentionOf(route wiring.Route) time.Duration {
	return cmp.Or(route.Source.Retention(), defaultRetention)
}

// rerouteOpen offers the open unrouted alerts again at the start, when the routes may have been mended.
// It leaves those that would pass a stock processor, which might have changed or dropped them.
func (c *alertConsole) rerouteOpen(ctx context.Context) {
	outboxes := c.sources.outboxes()
	for _, note := range c.ledger.unroutedNotes() {
		var source component.ID
		if !note.Open || source.UnmarshalText([]byte(note.Source)) != nil {
			continue
		}
		route := c.routeFrom(source)
		takers := slices.DeleteFunc(slices.Clone(outboxes), func(box outbox) bool {
			return route.Processed || !slices.Contains(route.Webhooks, box.name) || !box.Takes(ctx, note.Alert.Redacted(c.redactor))
		})
		if c.offer(ctx, note.Alert, takers) {
			_ = c.ledger.runner.Record(ctx, func(time.Time) { c.ledger.unrouted.Delete(note.Alert.IncidentKey) })
		}
	}
}

// offer gives an alert to the outboxes, and reports whether there are some and all have stored it.
func (c *alertConsole) offer(ctx context.Context, a alert.Alert, outboxes []outbox) (stored bool) {
	stored = len(outboxes) > 0
	for _, box := range outboxes {
		if err := box.Offer(ctx, a); err != nil {
			c.settings.Logger.Warn("A destination has refused an alert from the console", zap.String("destination", box.name), zap.Error(err))
			stored = false
		}
	}
	return stored
}

// noteUnrouted needs the runner's lock.
func (l *ledger) noteUnrouted(a alert.Alert, source component.ID, retention time.Duration, now time.Time) {
	note := storedUnrouted{Alert: a, Source: source.String(), At: now, Open: true, Expires: now.Add(openUnroutedLife)}
	if a.Type == alert.TypeSilenceEnded { // No resolve follows it.
		note.Open, note.Expires = false, now.Add(retention)
	}
	l.unrouted.Put(a.IncidentKey, &note)
}

// endUnrouted needs the runner's lock.
func (l *ledger) endUnrouted(incidentKey string, expires time.Time) {
	if note := l.unrouted.Get(incidentKey); note != nil {
		note.Open, note.Expires = false, expires
		l.unrouted.Put(incidentKey, note)
	}
}

func (l *ledger) isUnrouted(incidentKey string) (noted bool) {
	l.runner.View(func() { noted = l.unrouted.Get(incidentKey) != nil })
	return noted
}

func (l *ledger) unroutedNotes() (notes []storedUnrouted) {
	l.runner.View(func() {
		for _, note := range l.unrouted.All() {
			notes = append(notes, *note)
		}
	})
	return notes
}

// countUnrouted counts those of severity error or higher, and the warnings that jobwatch may be missing something.
func (l *ledger) countUnrouted() (n int) {
	l.runner.View(func() {
		for _, note := range l.unrouted.All() {
			if a := &note.Alert; a.Severity.Compare(alert.Error) >= 0 || a.Severity == alert.Warning && a.IsAboutJobwatch() {
				n++
			}
		}
	})
	return n
}

// discardUnrouted forgets the alerts with these keys or, with nil, all. It returns their keys.
func (l *ledger) discardUnrouted(ctx context.Context, keys []string) (discarded []string, err error) {
	err = l.runner.Update(ctx, func(time.Time) error {
		for incidentKey, note := range l.unrouted.All() {
			if key := note.Alert.IdempotencyKey(); keys == nil || slices.Contains(keys, key) {
				l.unrouted.Delete(incidentKey)
				discarded = append(discarded, key)
			}
		}
		return nil
	})
	return discarded, err
}
