package outbox

import (
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// holdWhileSilenced holds a firing that a silence covers, and names the one that ends last.
func holdWhileSilenced(r review) (longest hold.Hold) {
	if r.row.Status != alert.Firing {
		return longest
	}
	for _, s := range r.silences {
		if (!longest.Holds() || s.End.After(longest.Until)) && s.Covers(r.alert) {
			longest = s.Hold()
		}
	}
	return longest
}
