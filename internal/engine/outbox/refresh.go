package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

const (
	maxRefreshBatch = 200
	// maxBeside bounds [episode.Beside]. Past it the oldest is no longer refreshed, and lapses.
	maxBeside = 8
)

// refresh is a round in which all that is still firing is sent again. It is not stored, so every
// run begins with a round.
type refresh struct {
	next      time.Time
	incidents []string // those that the round has yet to send
	inFlight  bool
}

// advanceRefresh begins a round if it is time, and moves on to the next incident with an alert to send.
func (o *Outbox) advanceRefresh(now time.Time) {
	if o.settings.Refresh == 0 {
		return
	}
	round := &o.refresh
	if len(round.incidents) == 0 && !round.next.After(now) {
		round.next = now.Add(o.settings.Refresh)
		round.incidents = slices.Sorted(o.episodes.Keys())
	}
	for len(round.incidents) > 0 && len(o.standing(round.incidents[0])) == 0 {
		round.incidents = round.incidents[1:]
	}
}

// standing returns a copy of an incident's firings that the destination holds.
func (o *Outbox) standing(incident string) []alert.Alert {
	e := o.episodes.Get(incident)
	if e == nil || e.Standing == nil {
		return nil
	}
	return append(slices.Clone(e.Beside), *e.Standing)
}

func (o *Outbox) replacedBy(a alert.Alert) []alert.Alert {
	return slices.DeleteFunc(o.standing(a.IncidentKey), func(old alert.Alert) bool { return !replaces(a, old) })
}

// stand notes a delivered firing.
func (o *Outbox) stand(e *episode, a alert.Alert) {
	beside := slices.DeleteFunc(o.standing(a.IncidentKey), func(old alert.Alert) bool { return replaces(a, old) })
	e.Standing, e.Beside = &a, beside[max(0, len(beside)-maxBeside):]
}

// replaces reports whether an alert ends an earlier firing of its incident. One of another type or
// without the same labels does not, since the destination may route it to other people.
func replaces(a, old alert.Alert) bool {
	if a.Status == alert.Resolved {
		return true
	}
	for name, value := range old.Labels {
		if a.Labels[name] != value {
			return false
		}
	}
	return a.Type == old.Type
}

func (o *Outbox) takeRefresh() (alerts []alert.Alert) {
	round := &o.refresh
	for ; len(round.incidents) > 0 && len(alerts) < maxRefreshBatch; round.incidents = round.incidents[1:] {
		alerts = append(alerts, o.standing(round.incidents[0])...)
	}
	round.inFlight = true
	return alerts
}

func (o *Outbox) refreshed(class retry.Class) {
	o.refresh.inFlight = false
	if class != retry.Delivered && class != retry.Rejected {
		o.refresh.incidents = nil // The next round is the retry.
	}
}
