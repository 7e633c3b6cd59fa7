package lifecycle

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/hold"
)

const (
	freeCauses   = 5
	causesPeriod = 15 * time.Minute
)

// holdWhileChanging gathers the further causes of a job whose output differs at every run, which
// would otherwise page as often as it runs.
func holdWhileChanging(r *review) hold.Hold {
	until := r.incident.ToldAt.Add(causesPeriod)
	if r.facts.Causes <= freeCauses || !r.now.Before(until) {
		return hold.Hold{}
	}
	return hold.Hold{Reason: hold.Folded, Detail: "its job fails in ever new ways, so those are told together", Until: until}
}
