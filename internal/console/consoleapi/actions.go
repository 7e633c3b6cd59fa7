package consoleapi

// Signature says who acts on an incident, and why. It is all that letting go of one needs.
type Signature struct {
	// By is recorded only if the console has not authenticated the caller.
	By      string `json:"by,omitempty"`
	Comment string `json:"comment,omitempty"`
}

// Ack asks for an acknowledgement.
type Ack struct {
	Signature
	// For is how long it lasts, by default a day.
	For string `json:"for,omitempty"`
}

// Resolve asks for a resolve by hand.
type Resolve struct {
	Signature
	// Fixed says that the fault is mended. It may be said of an incident that has resolved.
	Fixed bool `json:"fixed,omitempty"`
}

// ActedOn is an incident as an action has left it.
type ActedOn struct {
	Incident
	// Members has, if the key was a digest's, those of the incidents that the action went to.
	Members []string `json:"members,omitempty"`
	// LeftOut has the digest's open incidents that it did not go to, since they have failed in another way.
	LeftOut []string `json:"leftOut,omitempty"`
}
