package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

const maxRefreshBatch = 200

// refresh is a round of telling the destination again what is still firing. It is not stored: a
// restart begins with one.
type refresh struct {
	next      time.Time
	incidents []string // those that the round has yet to send
	inFlight  bool
}

// refreshDue begins a round if it is time, and reports whether the round has more to send.
func (o *Outbox) refreshDue(now time.Time) bool {
	if o.settings.Refresh == 0 {
		return false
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
	return len(round.incidents) > 0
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
