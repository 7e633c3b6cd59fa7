package lifecycle

import (
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// holdWhileTolerated holds a job's bad runs, and the errors that they log, until it has had
// fail_after of them in a row.
func holdWhileTolerated(r *review) hold.Hold {
	t, former := r.facts.Tolerated, r.incident.Hold
	switch {
	case r.incident.WasTold():
	case t.Stage == console.NotTolerated && r.facts.AwaitsTolerance:
		return former
	case t.Stage == console.Recovered:
		return hold.Hold{Reason: hold.Tolerated, Detail: "its job has run well again, after fewer than fail_after bad runs"}
	case !r.now.Before(t.Until):
	case t.Stage == console.Unfinished:
		return hold.Hold{Reason: hold.Tolerated, Detail: "its job has fail_after, and the run that logged it has not ended", Until: t.Until}
	case t.Stage == console.Failing:
		return hold.Hold{Reason: hold.Tolerated, Detail: "its job has had fewer than fail_after bad runs in a row", Until: t.Until}
	}
	return hold.Hold{}
}
