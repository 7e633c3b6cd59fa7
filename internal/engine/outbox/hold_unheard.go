package outbox

import (
	"slices"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// holdUnheardResolve holds the resolve of an incident whose every firing was kept from the
// destination, for the reason that kept the last of them.
func holdUnheardResolve(r review) hold.Hold {
	e, earlier := r.episode, r.stream.before(r.row)
	if r.row.Status != alert.Resolved || e == nil || !e.Withheld || e.Told || e.Digest != "" {
		return hold.Hold{}
	}
	if earlier.unsent().has((*row).isDue) {
		return hold.Hold{} // That one may yet be heard, so this is asked again after it.
	}
	reason := hold.Silenced
	if r.settings.EscalateAfter > 0 {
		reason = hold.Waiting
	}
	for i := range slices.Backward(earlier.versions) {
		if firing := earlier.at(i); firing.tells() && firing.Hold != nil {
			reason = firing.Hold.Reason
			break
		}
	}
	if reason == hold.Waiting {
		return hold.Hold{Reason: reason, Detail: "the firing that it resolves was never escalated"}
	}
	return hold.Hold{Reason: reason, Detail: "the firing that it resolves was " + string(reason)}
}
