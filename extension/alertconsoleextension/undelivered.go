package alertconsoleextension

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// undelivered has, in the form of deliveries with no destination, the alerts that no outbox has:
// those that a silence holds at their source, and those that no destination takes.
type undelivered []*console.Delivery

// findUndelivered returns those that the query selects. Given a destination, it returns only the
// held alerts that would have gone there.
func (c *alertConsole) findUndelivered(ctx context.Context, query console.Query, destination *outbox) (found undelivered) {
	if query.State == "" || query.State == console.Silenced {
		held := console.Query{Text: query.Text, Incident: cmp.Or(query.Incident, incidentOf(query.Key)), Limit: noLimit}
		for _, r := range c.sources.rows().keptBack(held) {
			if destination == nil || c.routeOf(r).Reaches(destination.name) && destination.Takes(ctx, r.Redacted(c.redactor)) {
				found = append(found, r.heldDelivery())
			}
		}
	}
	if destination == nil && (query.State == "" || query.State == console.Unrouted) {
		for _, note := range c.ledger.unroutedNotes() {
			if a := note.Alert; (query.Incident == "" || query.Incident == a.IncidentKey) && query.Selects(console.Unrouted, a.IncidentKey, a.Game, a.Job, a.ErrorClass, a.Summary) {
				found = append(found, undeliveredAlert(a, unroutedHold, note.At))
			}
		}
	}
	found = slices.DeleteFunc(found, func(d *console.Delivery) bool { return query.Key != "" && query.Key != d.Key })
	slices.SortFunc(found, func(a, b *console.Delivery) int {
		return cmp.Or(b.QueuedAt.Compare(a.QueuedAt), cmp.Compare(a.Key, b.Key))
	})
	return found
}

// Deliveries pages through the list, which has been selected already.
func (u undelivered) Deliveries(_ context.Context, query console.Query) (console.List[console.Delivery], error) {
	page := console.List[*console.Delivery]{Total: len(u), Items: u[min(len(u), query.Skip):min(len(u), query.Limit)]}
	return console.View(page, func(d *console.Delivery) console.Delivery { return *d }), nil
}

// incidentOf returns the incident key in a delivery's key.
func incidentOf(deliveryKey string) string {
	return deliveryKey[:max(0, strings.LastIndexByte(deliveryKey, ':'))]
}

// keptBack returns the rows whose news a silence keeps. That of a joined row may be on heartbeat's side alone.
func (r *rows) keptBack(query console.Query) []row {
	silenced := map[string]bool{}
	visitHeld(slices.Concat(r.errors, r.failures), func(held console.Held) {
		if held.Hold.Reason == hold.Silenced {
			silenced[held.Key] = true
		}
	})
	query.Held, query.Keys = true, func(_ alert.Status, key string) bool { return silenced[key] }
	listed := map[string]bool{}
	kept := slices.DeleteFunc(r.list(query).Items, func(item row) bool {
		return !item.isKeptBack() && (item.failure == nil || !item.failure.isKeptBack())
	})
	for _, item := range kept {
		listed[item.IncidentKey], listed[item.Joined] = true, true
	}
	wanted := query.Incident
	query.Incident, query.Keys = "", func(status alert.Status, key string) bool {
		return !listed[key] && !r.standsAlone(status, key) && (wanted == "" || wanted == key || wanted == r.joins[key].Into)
	}
	for _, failure := range listRows(r.failures, query).Items {
		if failure.isKeptBack() {
			kept = append(kept, failure)
		}
	}
	return kept
}

// isKeptBack reports whether a silence keeps news of the incident, and does not just cover what was told before it.
func (r row) isKeptBack() bool {
	return r.Hold.Reason == hold.Silenced && (r.Version == 0 || r.LatestSeen.After(r.lastDecision("told").Add(time.Millisecond)))
}

// lastDecision returns the time of the latest decision of a kind, or the zero time.
func (r row) lastDecision(kind string) time.Time {
	for _, decision := range slices.Backward(r.Timeline) {
		if decision.Kind == kind {
			return decision.At
		}
	}
	return time.Time{}
}

// heldDelivery returns the alert that would have come next.
func (r row) heldDelivery() *console.Delivery {
	a := r.Alert
	a.Status, a.Version = alert.Firing, a.Version+1
	return undeliveredAlert(a, *r.Hold, cmp.Or(r.lastDecision("held"), r.LatestSeen))
}

// undeliveredAlert has the hold's reason as its state.
func undeliveredAlert(a alert.Alert, h console.Hold, at time.Time) *console.Delivery {
	return &console.Delivery{Key: a.IdempotencyKey(), State: string(h.Reason), Hold: &h, QueuedAt: at, EndedAt: at, Alert: a, Attempts: []console.Attempt{}}
}
