package incident

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// A failure is heartbeat's word that a job is broken: a job_failed or job_missed_finish incident.
type failure struct {
	// Alert is the latest, which came at Arrived. Acknowledged means that it was an acknowledgement.
	Alert        alert.Alert `cbor:"alert"`
	Arrived      time.Time   `cbor:"arrived"`
	Acknowledged bool        `cbor:"acknowledged,omitempty"`
	// Incidents are those that its runs are part of, with that of the latest run last.
	Incidents []string `cbor:"incidents,omitempty"`
	// Opener is the run that opened the incident under heartbeat's own key, if one did.
	Opener *job.Run `cbor:"opener,omitempty"`
	// Ended has the opener's and the latest run's once they have resolved, for errors that come late.
	Ended    []*incident `cbor:"ended,omitempty"`
	ForgetAt clock.Awake `cbor:"forgetAt"`
}

func (f *failure) isOpen() bool { return f.Alert.Status == alert.Firing }

func (f *failure) concerns(g *counting.Group) bool {
	return job.Fold(f.Alert.Job) == job.Fold(g.Names.Job) && job.SameGame(f.Alert.Game, g.Names.Game)
}

// logged reports whether the latest failed run logged the group's latest error.
func (f *failure) logged(g *counting.Group) bool {
	return f.Alert.Type == alert.TypeFailed && f.concerns(g) && job.FailedRun(f.Alert).Logged(time.Unix(0, g.Tally().Last), g.OwnRunID())
}

// incidentThatLogged returns the key of the incident of the run that logged the group's latest error, or
// "". Of the runs before the latest, only the opener can have an incident without errors.
func (f *failure) incidentThatLogged(g *counting.Group) string {
	switch {
	case f.logged(g):
		return f.latestKey()
	case f.Opener != nil && f.concerns(g) && f.Opener.Logged(time.Unix(0, g.Tally().Last), g.OwnRunID()):
		return f.Alert.IncidentKey
	}
	return ""
}

func (f *failure) latestKey() string {
	if len(f.Incidents) == 0 {
		return ""
	}
	return f.Incidents[len(f.Incidents)-1]
}

// ended returns the resolved incident with that key, if it is kept.
func (f *failure) ended(key string) *incident {
	for _, inc := range f.Ended {
		if inc.State.Key == key {
			return inc
		}
	}
	return nil
}
