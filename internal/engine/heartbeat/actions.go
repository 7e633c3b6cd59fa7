package heartbeat

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Act implements [console.Actor]. A job keeps its deadlines, so its next bad run opens another incident.
func (w *Watch) Act(keys []string, action alert.Action, now time.Time) {
	wanted := make(map[string]bool, len(keys))
	for _, key := range keys {
		wanted[key] = true
	}
	for _, inc := range w.incidents.All() {
		if wanted[inc.State.Key] {
			w.actOn(inc, action, now)
		}
	}
	w.resolved.MarkFixed(keys, action, now)
}

func (w *Watch) actOn(inc *incident, action alert.Action, now time.Time) {
	w.lifecycle.Act(&inc.State, inc.alert(alert.Firing), action, now)
	switch action.Verb {
	case alert.Resolve:
		w.acceptRollback(inc)
		w.resolve(inc, lifecycle.Describe(action), now)
		return
	case alert.Ack:
		inc.ToldNodes, inc.Unwatched.News = len(inc.Nodes), "" // Whoever takes it knows of these.
	}
	w.incidents.Put(inc.key, inc)
	inc.due(w, now)
}

// reconsiderAcknowledgement ends that of an incident which has just become more than what was taken.
func (w *Watch) reconsiderAcknowledgement(inc *incident, newCause bool, now time.Time) {
	switch {
	case newCause:
		w.lifecycle.EndAcknowledgement(&inc.State, anotherCause, now)
	case inc.hasSpread():
		w.lifecycle.EndAcknowledgement(&inc.State, twiceTheNodes, now)
	case inc.Unwatched.News == furtherRuns:
		w.lifecycle.EndAcknowledgement(&inc.State, furtherRuns, now)
	}
}
