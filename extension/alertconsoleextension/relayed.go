package alertconsoleextension

import (
	"cmp"
	"slices"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// withRelayed adds to each row what a processor after its source has decided. Heartbeat takes a job's
// incident for told, though that processor may be holding it.
func (r *rows) withRelayed(list console.List[row]) console.List[row] {
	keys := console.View(list, func(item row) string { return item.IncidentKey }).Items
	for _, source := range r.errors {
		relay, ok := source.(console.Relay)
		if !ok {
			continue
		}
		views := relay.Relayed(keys)
		list = console.View(list, func(item row) row {
			if view, found := views[item.IncidentKey]; found && item.source != source.ID() {
				return item.relayedAs(view)
			}
			return item
		})
	}
	return list
}

// relayedAs keeps those of the source's decisions that the relay has not made again.
func (r row) relayedAs(view console.Incident) row {
	own := slices.DeleteFunc(slices.Clone(r.Timeline), func(d console.Decision) bool {
		return !slices.Contains([]string{"opened", "held", "fixed"}, d.Kind)
	})
	relayed := slices.DeleteFunc(view.Timeline, func(d console.Decision) bool { return d.Kind == "fixed" })
	r.Timeline = slices.Concat(own, relayed)
	slices.SortStableFunc(r.Timeline, func(a, b console.Decision) int { return a.At.Compare(b.At) })
	if view.Hold != nil && r.Hold != nil && (r.Hold.Reason == hold.Flapping || r.Hold.Reason == hold.Folded) {
		r.Hold = nil // Those say that someone has been told, and the relay may have kept that back.
	}
	r.Hold, r.Version, r.Inhibits = cmp.Or(r.Hold, view.Hold), view.Version, view.Inhibits
	return r
}
