package incident

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// tolerancePoll is how soon errors are told once their job no longer excuses them. Only the incidents
// that are held ask, since a job's tolerance changes with each of its check-ins.
const tolerancePoll = 500 * time.Millisecond

// tolerated says whether an incident is of errors that their job's fail_after covers.
func (s *incidents) tolerated(inc *incident) console.Tolerated {
	if !inc.isUnheardOf() {
		return console.Tolerated{}
	}
	names, t := inc.group.Names, inc.group.Tally()
	return s.console.Tolerated(names.Game, names.Job, time.Unix(0, t.First), time.Unix(0, t.Last))
}

func (inc *incident) isTolerated() bool { return inc.State.Hold.Reason == hold.Tolerated }

// ledUpTo reports whether the incident is of errors that were tolerated until this failure, so that
// they are its own though earlier runs logged them.
func (inc *incident) ledUpTo(failure *alert.Alert) bool {
	toldEarlier := inc.State.WasTold() && inc.State.ToldAt.Before(failure.FirstSeen)
	return inc.OfBadRuns && !toldEarlier
}
