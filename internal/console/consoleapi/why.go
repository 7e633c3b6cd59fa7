package consoleapi

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
)

// Why answers "why was I not paged?" about a key, or about all that some matchers select. Texts are
// for people and may change. The reasons of holds, and states, are for programs.
type Why struct {
	Now time.Time `json:"now"`
	// Answer sums up what was found, or says what was searched.
	Answer    string                      `json:"answer"`
	Incidents console.List[Story]         `json:"incidents"`
	Groups    console.List[console.Group] `json:"groups"`
	Jobs      console.List[JobStory]      `json:"jobs"`
	// Nearest has, if nothing was found, the known keys or matchers that are most like the question.
	Nearest []string `json:"nearest,omitempty"`
}

// Found reports whether the question selected anything.
func (w Why) Found() bool { return w.Incidents.Total+w.Groups.Total+w.Jobs.Total > 0 }

// Story is all that is known of how an incident was told.
type Story struct {
	Incident
	Answer string `json:"answer"`
	// MessageOnly marks a digest, a test or another program's alert, which has no incident to act on.
	MessageOnly bool `json:"messageOnly,omitempty"`
	// Holds has what keeps it from anyone: at its source, and at each destination.
	Holds []DestinationHold `json:"holds"`
	// Steps has its source's decisions and its destinations' deeds, oldest first.
	Steps []Step `json:"steps"`
}

// DestinationHold is a hold, and where it holds. With no destination, it holds for all.
type DestinationHold struct {
	console.Hold
	Destination string `json:"destination,omitempty"`
}

// Step is one event in a story.
type Step struct {
	At time.Time `json:"at"`
	// Kind is opened, held, raised, joined or resolved or, with a destination, a state as in [Outcome].
	Kind        string `json:"kind"`
	Destination string `json:"destination,omitempty"`
	// Delivery is the key of the delivery that it is about.
	Delivery string `json:"delivery,omitempty"`
	Text     string `json:"text"`
}

// JobStory is a job, and what its state means for alerts.
type JobStory struct {
	console.Job
	Answer string `json:"answer"`
}

// The states of an outcome, besides those of a delivery.
const (
	// NotTaken means that the alert does not meet the destination's route. The text says in what.
	NotTaken = "not_taken"
	// NoMessage means that the destination would take the alert, and keeps no delivery of it.
	NoMessage = "no_message"
	// HandedOver is all that can be known of a stock exporter.
	HandedOver = "handed_over"
	// Unknown means that the destination's deliveries cannot be read.
	Unknown = "unknown"
)

// Outcome is what became of an incident at one destination.
type Outcome struct {
	Destination string `json:"destination"`
	// State is delivered if a firing alert has ever arrived, alone or in a digest. Otherwise it is
	// that of the newest, or of its digest.
	State string `json:"state"`
	// Digest is the incident key of the digest that stands for it.
	Digest string        `json:"digest,omitempty"`
	Hold   *console.Hold `json:"hold,omitempty"`
	Text   string        `json:"text"`
}
