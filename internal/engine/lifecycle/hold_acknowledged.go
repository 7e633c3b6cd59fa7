package lifecycle

import "github.com/jobwatch/jobwatch/internal/model/hold"

// holdWhileAcknowledged holds an incident that someone has taken.
func holdWhileAcknowledged(r *review) hold.Hold {
	if !r.incident.IsAcknowledged() {
		return hold.Hold{}
	}
	return r.incident.acknowledgedHold()
}

func (inc *Incident) acknowledgedHold() hold.Hold {
	return hold.Hold{Reason: hold.Acknowledged, Detail: signed(*inc.Action, "has acknowledged it"), Until: inc.Action.Until}
}
