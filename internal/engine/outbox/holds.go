package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

// destinationHolds is all that can keep an alert from a destination that takes it, before digests
// have their turn. Each is asked as the alert arrives and again before it is sent, and the first that
// holds is named. A hold changes nothing: it looks at the review, and returns the zero value or its
// reason and end. A firing whose hold has an end is released then, if its incident is still open.
var destinationHolds = [...]func(review) hold.Hold{
	holdOvertakenFiring,
	holdUnheardResolve,
	holdUnheardAcknowledgement,
	holdRepeat,
	holdUntilEscalated,
	holdWhileSilenced,
}

// A review is one look at a delivery.
type review struct {
	row      *row
	alert    alert.Alert
	silences silence.List
	now      time.Time
	// arriving is false when the alert has waited, and is about to be sent.
	arriving bool

	settings *Settings
	stream   stream
	// episode is nil if the destination knows of no open incident.
	episode *episode
}

func (o *Outbox) firstHold(r review) hold.Hold {
	if r.row.Forced {
		return hold.Hold{}
	}
	r.settings, r.stream, r.episode = &o.settings, o.streamOf(r.row), o.episodes.Get(r.alert.IncidentKey)
	for _, find := range destinationHolds {
		if h := find(r); h.Holds() {
			return h
		}
	}
	return hold.Hold{}
}

// hold ends a delivery that one of the destinationHolds keeps back.
func (o *Outbox) hold(r *row, a alert.Alert, h hold.Hold, now time.Time) {
	if r.tells() && h != overtaken {
		e := o.withdraw(r, now)
		e.Withheld = true
		if h.Reason == hold.Folded {
			e.Causes.Learn(a) // It is the same cause in other words, which a reminder may use.
		}
	}
	o.endHeld(r, a, h, a.IncidentKey, now)
}

// endHeld ends a delivery under a hold. If that folds it, into is the incident that stands for it.
func (o *Outbox) endHeld(r *row, a alert.Alert, h hold.Hold, into string, now time.Time) {
	r.Hold = &h
	state := Silenced
	switch h.Reason {
	case hold.Folded:
		state, r.Into = Folded, into
	case hold.Discarded:
		state = Discarded
	case hold.Waiting, hold.Acknowledged:
		state = Skipped
		if r.tells() {
			state = Waiting
		}
	}
	r.awaitEnd(h)
	// The list of what one silence has left untold must outlast another, such as quiet hours.
	r.Awaiting = r.Awaiting || state == Silenced && a.Type == alert.TypeSilenceEnded
	o.end(r, a, state, now)
}

func folded(detail string) hold.Hold { return hold.Hold{Reason: hold.Folded, Detail: detail} }
