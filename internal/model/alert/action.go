package alert

import "time"

// Verb is the kind of an [Action]. Its values are public, and stored.
type Verb string

// The verbs.
const (
	Ack     Verb = "ack"
	Unack   Verb = "unack"
	Resolve Verb = "resolve"
)

// An Action is what someone does to an incident. Its text is redacted.
type Action struct {
	Verb Verb `cbor:"1,keyasint"`
	// By is never empty.
	By      string `cbor:"2,keyasint"`
	Comment string `cbor:"3,keyasint,omitempty"`
	// Until is when an acknowledgement runs out.
	Until time.Time `cbor:"4,keyasint,omitzero"`
	// Fixed says, with a resolve, that the fault is mended. It also applies to an incident that has resolved.
	Fixed bool `cbor:"5,keyasint,omitempty"`
}
