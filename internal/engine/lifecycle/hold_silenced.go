package lifecycle

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// holdWhileSilenced holds an incident that a silence covers now.
func holdWhileSilenced(r *review) hold.Hold { return r.silenceAt(r.now) }

func (r *review) silenceAt(at time.Time) hold.Hold {
	silences := r.console.Silences(at, at)
	if !silences.MayCover() {
		return hold.Hold{}
	}
	return silences.Hold(r.alerts()...)
}
