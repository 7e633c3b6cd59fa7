package lifecycle

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// holdWhileSilenced holds an incident that a silence covers now.
func holdWhileSilenced(r *review) hold.Hold { return r.silenceAt(r.now) }

// upstreamGrace lets the component upstream, which also sees a silence end, send its newer alert first.
const upstreamGrace = 5 * time.Second

// holdWhileSilencedSince holds news from upstream that a silence has come to cover while it waited here.
func holdWhileSilencedSince(r *review) hold.Hold {
	if !r.facts.Waited {
		return hold.Hold{}
	}
	h := r.console.Silences(r.now.Add(-upstreamGrace), r.now).Hold(r.alerts()...)
	if h.Holds() {
		h.Until = h.Until.Add(upstreamGrace)
	}
	return h
}

func (r *review) silenceAt(at time.Time) hold.Hold {
	silences := r.console.Silences(at, at)
	if !silences.MayCover() {
		return hold.Hold{}
	}
	return silences.Hold(r.alerts()...)
}
