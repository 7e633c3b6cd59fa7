package alertconsoleextension

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// rosterChanges is what the start has found, and acts on once the destinations run.
type rosterChanges struct {
	// returned has the exporters that are back, with the incidents that they had open.
	returned []leftovers
	// settled has the ids that have an alert, and no longer need one.
	settled []string
}

// checkRoster compares the configuration with the roster of components that hold alerts, which is
// kept because storage cannot list its stores. One that has left stays on it while it has unfinished
// work. It must run before the pipelines start, while no component has its store open.
func (c *alertConsole) checkRoster(ctx context.Context) (changes rosterChanges, err error) {
	former, roster := c.ledger.roster(), map[string]storedComponent{}
	for _, configured := range c.wiring.Components() {
		if name := configured.ID.String(); configured.HoldsAlerts() {
			roster[name] = storedComponent{Storage: configured.Storage(), Alert: former[name].Alert}
		}
	}
	for name, entry := range former {
		var id component.ID
		_, configured := roster[name]
		if configured && entry.Alert == nil || id.UnmarshalText([]byte(name)) != nil {
			continue
		}
		left := readLeftovers(ctx, c.host, id, entry.Storage)
		switch {
		case configured && left.isExporter():
			changes.returned, changes.settled = append(changes.returned, left), append(changes.settled, name)
		case configured:
			changes.settled = append(changes.settled, name)
		case !left.isEmpty():
			entry.Alert = cmp.Or(entry.Alert, new(left.alert(time.Now())))
			roster[name] = entry
		case entry.Alert != nil:
			roster[name], changes.settled = entry, append(changes.settled, name)
		}
	}
	return changes, c.ledger.setRoster(ctx, roster)
}

// tellRoster sends what checkRoster has found. Each start offers a stored alert again, which its key makes harmless.
func (c *alertConsole) tellRoster(ctx context.Context, changes rosterChanges) {
	for _, left := range changes.returned {
		c.sendMissedResolves(ctx, left)
	}
	for _, name := range changes.settled {
		_ = c.settle(ctx, name) // Health shows a failure of storage, and the next start tries again.
	}
	for _, a := range c.ledger.unfinished() {
		c.settings.Logger.Warn(a.Summary, zap.String("mend", a.LatestError))
		outboxes := c.sources.outboxes()
		takers := slices.DeleteFunc(slices.Clone(outboxes), func(box outbox) bool { return !box.Takes(ctx, a.Redacted(c.redactor)) })
		if c.offer(ctx, a, takers) {
			continue
		}
		// Routes are written for jobs and games, and this alert has neither.
		for _, box := range outboxes {
			_ = box.Test(ctx, a) // As above.
		}
	}
}

// sendMissedResolves gives an exporter that is back the resolves that were emitted while it was away.
func (c *alertConsole) sendMissedResolves(ctx context.Context, left leftovers) {
	outboxes, err := c.sources.outboxesFor(left.id.String())
	if err != nil {
		return
	}
	for _, r := range c.sources.rows().find(left.open...).Items {
		if _, open := slices.BinarySearch(left.open, r.IncidentKey); open && r.Status == alert.Resolved {
			c.offer(ctx, r.Alert, outboxes)
		}
	}
}

// settle resolves a component's alert. Unless it is configured, it leaves the roster.
func (c *alertConsole) settle(ctx context.Context, name string) error {
	entry := c.ledger.roster()[name]
	if entry.Alert == nil {
		return refusal(http.StatusNotFound, "no component named %q has left work unfinished", name)
	}
	resolve := *entry.Alert
	resolve.Status, resolve.Version, resolve.LatestSeen = alert.Resolved, resolve.Version+1, time.Now().UTC()
	resolve.ResolvedAt = resolve.LatestSeen
	// It goes to every destination, since the one that sent the firing may now have another name.
	c.offer(ctx, resolve, slices.DeleteFunc(c.sources.outboxes(), func(box outbox) bool { return !c.wiring.Has(box.name) }))
	return c.ledger.runner.Update(ctx, func(time.Time) error {
		if c.wiring.Has(name) {
			c.ledger.components.Put(name, &storedComponent{Storage: entry.Storage})
		} else {
			c.ledger.components.Delete(name)
		}
		return nil
	})
}

// forget gives up a component's unfinished work. Its store is left as it is.
func (c *alertConsole) forget(r *http.Request, target consoleapi.Target) (any, error) {
	if err := c.settle(r.Context(), target.Name); err != nil {
		return nil, err
	}
	c.record(r, "forget", "%s", target.Name)
	return target, nil
}

func (l *ledger) roster() map[string]storedComponent {
	roster := map[string]storedComponent{}
	l.runner.View(func() {
		for name, entry := range l.components.All() {
			roster[name] = *entry
		}
	})
	return roster
}

func (l *ledger) setRoster(ctx context.Context, roster map[string]storedComponent) error {
	return l.runner.Update(ctx, func(time.Time) error {
		for name := range l.components.All() {
			l.components.Delete(name)
		}
		for name, entry := range roster {
			l.components.Put(name, &entry)
		}
		return nil
	})
}

// unfinished returns the alerts about components that have left work, by name.
func (l *ledger) unfinished() (alerts []alert.Alert) {
	roster := l.roster()
	for _, name := range slices.Sorted(maps.Keys(roster)) {
		if a := roster[name].Alert; a != nil {
			alerts = append(alerts, *a)
		}
	}
	return alerts
}
