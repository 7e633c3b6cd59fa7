package alertconsoleextension

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// storedSilence is the stored form of a silence. People chose its window by the calendar, so it does
// not move when the clock is set back.
type storedSilence struct {
	ID        string            `cbor:"id"`
	Match     map[string]string `cbor:"match"`
	Start     time.Time         `cbor:"start" clock:"fixed"`
	End       time.Time         `cbor:"end" clock:"fixed"`
	Comment   string            `cbor:"comment"`
	Cancelled bool              `cbor:"cancelled,omitempty"`
}

func storeSilence(s silence.Silence) *storedSilence {
	return &storedSilence{ID: s.ID, Match: s.Match, Start: s.Start, End: s.End, Comment: s.Comment, Cancelled: s.Cancelled}
}

func (s *storedSilence) silence(r redact.Redactor) silence.Silence {
	out := silence.Silence{ID: s.ID, Match: s.Match, Start: s.Start, End: s.End, Comment: s.Comment, Cancelled: s.Cancelled}
	if redact.HasPseudonym(out.Matchers()) {
		out.Redactor = r
	}
	return out
}

// storedAction is the stored form of an action. Its time stays that of the action's line in the log.
type storedAction struct {
	At     time.Time `cbor:"at" clock:"fixed"`
	By     string    `cbor:"by"`
	Action string    `cbor:"action"`
	Detail string    `cbor:"detail"`
}

// storedUnrouted is an alert that no destination took when it left Source, at At.
type storedUnrouted struct {
	Alert  alert.Alert `cbor:"alert" clock:"fixed"`
	Source string      `cbor:"source"`
	At     time.Time   `cbor:"at"`
	// Open means that its incident has not resolved.
	Open    bool      `cbor:"open,omitempty"`
	Expires time.Time `cbor:"expires"`
}

// storedComponent is a component on the roster.
type storedComponent struct {
	// Storage is the extension that it named, if any.
	Storage string `cbor:"storage,omitempty"`
	// Alert is the firing alert about the work that it has left.
	Alert *alert.Alert `cbor:"alert,omitempty" clock:"fixed"`
}
