package incident

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Act implements [console.Actor]. Heartbeat's key for a broken job stands for every incident that its
// failed runs are part of.
//
// An action on such a job comes twice, in either order: here, and in heartbeat's next alert. Heartbeat
// has stored that alert by now, so a kill cannot leave the job's failure open there and closed here.
func (e *Engine) Act(keys []string, action alert.Action, now time.Time) {
	incidents, runs := e.gateway.incidents, e.gateway.runs
	for _, key := range keys {
		if f := runs.failures.Get(key); f != nil && f.isOpen() {
			runs.act(f, action, now)
		}
		if inc := incidents.get(key); inc != nil && inc.Group != "" {
			incidents.act(inc, action, now)
		}
	}
	incidents.resolved.MarkFixed(keys, action, now)
}

// act applies an action to an open incident. A resolve forgets its group, so that the errors which
// follow must meet the rule's threshold by themselves.
func (s *incidents) act(inc *incident, action alert.Action, now time.Time) {
	s.lifecycle.Act(&inc.State, inc.wholeAlert(), action, now)
	if action.Verb == alert.Resolve {
		s.resolve(inc, lifecycle.Describe(action), now)
		return
	}
	s.save(inc)
	s.review(inc, now)
}

// act applies an action to each incident that the failure's runs are part of.
func (r *failedRuns) act(f *failure, action alert.Action, now time.Time) {
	for inc := range r.incidentsOf(f) {
		r.incidents.act(inc, action, now)
	}
}

// echoWait is how long after this component has told of an acknowledgement's end the component before
// it may report the same.
const echoWait = time.Minute

// followEndOfAcknowledgement takes the ordinary alert that follows an acknowledgement upstream.
func (s *incidents) followEndOfAcknowledgement(inc *incident, now time.Time) {
	if inc.State.IsAcknowledged() && now.Before(inc.State.Action.Until) {
		s.lifecycle.EndAcknowledgement(&inc.State, "its job has more to tell", now)
	}
	inc.Reminded = now.Sub(inc.State.ToldAt) > echoWait
}
