package lifecycle

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

// holdWhileSilenced holds an incident that a silence covers now.
func holdWhileSilenced(r *review) hold.Hold {
	s, found := r.silenceAt(r.now)
	if !found {
		return hold.Hold{}
	}
	return s.Hold()
}

// silenceAt returns, of the silences that covered the incident at a time, the one that ends last.
func (r *review) silenceAt(at time.Time) (longest silence.Silence, found bool) {
	for _, s := range r.console.Silences(at, at) {
		if (!found || s.End.After(longest.End)) && slices.ContainsFunc(r.alerts(), s.Covers) {
			longest, found = s, true
		}
	}
	return longest, found
}
