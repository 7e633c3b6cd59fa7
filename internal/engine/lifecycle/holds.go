package lifecycle

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// sourceHolds is all that can keep an incident inside its component. The first that holds is named.
// An acknowledgement comes before these, and [Lifecycle.inhibit] after them.
// A hold changes nothing: it looks at the review, and returns the zero value or its reason and end.
var sourceHolds = [...]func(*review) hold.Hold{
	holdWhilePaused,
	holdWhileSilenced,
	holdWhileTolerated,
	holdAfterSilence,
	holdWhileChanging,
	holdWhileFlapping,
}

// A review is one look at an incident.
type review struct {
	console  Console
	faults   *novelty.Memory
	incident *Incident
	facts    Facts
	now      time.Time

	described []alert.Alert
	// judged means that the incident's verdict has changed.
	judged bool
}

// firstHold puts an acknowledgement before the list, since it holds even what has passed that upstream.
func (r *review) firstHold() hold.Hold {
	if h := holdWhileAcknowledged(r); h.Holds() {
		return h
	}
	if r.facts.PassedHolds {
		return holdWhileSilencedSince(r)
	}
	for _, find := range sourceHolds {
		if h := find(r); h.Holds() {
			return h
		}
	}
	return hold.Hold{}
}

// alerts returns [Facts.Alerts], built once and with the novelty that they show.
func (r *review) alerts() []alert.Alert {
	if r.described == nil {
		r.described = r.facts.Alerts()
		r.judge()
		r.described = r.incident.stampAll(r.described)
	}
	return r.described
}
