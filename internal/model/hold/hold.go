// Package hold names whatever keeps an alert from someone.
package hold

import "time"

// Reason is the kind of a hold. Its values are public, and stored.
type Reason string

// The reasons.
const (
	// Silenced means that a silence or its job's pause covers the incident, or did when it last failed.
	Silenced Reason = "silenced"
	// Inhibited means that an open incident, which has been told, explains this one.
	Inhibited Reason = "inhibited"
	// Tolerated means that the job has had fewer than fail_after bad runs in a row.
	Tolerated Reason = "tolerated"
	// Flapping means that the job keeps failing and recovering, and that this has been told.
	Flapping Reason = "flapping"
	// Acknowledged means that someone has taken the incident.
	Acknowledged Reason = "acknowledged"
	// Waiting means that a destination's escalate_after has not passed.
	Waiting Reason = "waiting"
	// Folded means that another message stands for the alert at one destination.
	Folded Reason = "folded"
	// QueueFull means that the alert waits for room in a destination's queue.
	QueueFull Reason = "queue_full"
	// Discarded means that someone has given up the incident's failed deliveries to one destination.
	Discarded Reason = "discarded"
	// Unrouted means that no destination takes the alert.
	Unrouted Reason = "unrouted"
)

// A Hold keeps an alert from someone. The zero value holds nothing.
type Hold struct {
	Reason Reason `cbor:"1,keyasint"`
	// Detail says in plain words what holds it.
	Detail string `cbor:"2,keyasint"`
	// Until is when it ends, or the zero time if an event ends it.
	Until time.Time `cbor:"3,keyasint,omitzero" clock:"fixed"`
	// Cause is the key of the incident that inhibits this one. Detail names it too.
	Cause string `cbor:"4,keyasint,omitempty"`
}

// Holds reports whether there is a hold.
func (h Hold) Holds() bool { return h.Reason != "" }

// Equal reports whether two holds are the same.
func (h Hold) Equal(other Hold) bool {
	return h.Reason == other.Reason && h.Detail == other.Detail && h.Until.Equal(other.Until)
}
