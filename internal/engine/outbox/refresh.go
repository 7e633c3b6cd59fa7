package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

const maxRefreshBatch = 200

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
		for incident := range o.episodes.All() {
			round.incidents = append(round.incidents, incident)
		}
		slices.Sort(round.incidents)
	}
	for len(round.incidents) > 0 && o.standing(round.incidents[0]) == nil {
		round.incidents = round.incidents[1:]
	}
}

func (o *Outbox) standing(incident string) *alert.Alert {
	if e := o.episodes.Get(incident); e != nil {
		return e.Standing
	}
	return nil
}

func (o *Outbox) takeRefresh() (alerts []alert.Alert) {
	round := &o.refresh
	for ; len(round.incidents) > 0 && len(alerts) < maxRefreshBatch; round.incidents = round.incidents[1:] {
		if a := o.standing(round.incidents[0]); a != nil {
			alerts = append(alerts, *a)
		}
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
