package incident

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// startsFlapping reports whether a group's new incident makes its job a flapping one. A run's errors
// come before its failure, so their alert must say so, or that would take a message of its own.
func (r *failedRuns) startsFlapping(g *counting.Group, now time.Time) bool {
	incidents := 1
	for f := range r.byJob[job.Fold(g.Names.Job)] {
		if f.concerns(g) && f.Alert.Type == alert.TypeFailed && now.Sub(f.Alert.FirstSeen) <= job.FlapWindow {
			incidents++
		}
	}
	return incidents >= job.FlapIncidents && !r.isBroken(g)
}

// firstErrorsAlert is the alert that tells the errors.
func (inc *incident) firstErrorsAlert() alert.Alert {
	a := inc.errorsAlert()
	if inc.StartsFlapping {
		a.Summary, a.Flapping = a.Summary+"; its job is flapping", true
	}
	return a
}

// owesFlapping reports whether the failure says that its job is flapping, and the errors did not.
func (inc *incident) owesFlapping() bool { return inc.Failure.Flapping && !inc.StartsFlapping }
