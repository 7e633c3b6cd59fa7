package lifecycle

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/hold"
)

var paused = hold.Hold{Reason: hold.Silenced, Detail: "its job is paused"}

// holdWhilePaused holds the errors of a job that someone has paused.
func holdWhilePaused(r *review) hold.Hold {
	// After a restart, the component that knows the pause may start later than this one, even between two questions.
	mayBePaused := r.incident.Hold.Equal(paused) && !r.console.PauseState().Complete
	if mayBePaused || r.pausedAt(r.now) {
		return paused
	}
	return hold.Hold{}
}

func (r *review) pausedAt(at time.Time) bool {
	return r.facts.Job != "" && r.console.Paused(r.facts.Game, r.facts.Job, at)
}
