package alertconsoleextension

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// storedSilence is the stored form of a silence. People chose its window by the calendar, so it does
// not move when the clock is set back.
type storedSilence struct {
	ID        string                   `cbor:"id"`
	Match     map[string]storedPattern `cbor:"match"`
	Start     time.Time                `cbor:"start" clock:"fixed"`
	End       time.Time                `cbor:"end,omitzero" clock:"fixed"`
	Comment   string                   `cbor:"comment"`
	Cancelled bool                     `cbor:"cancelled,omitempty"`

	Schedule string        `cbor:"schedule,omitempty"`
	Timezone string        `cbor:"timezone,omitempty"`
	For      time.Duration `cbor:"for,omitempty"`
}

type storedPattern struct {
	Is  []string `cbor:"is,omitempty"`
	Not []string `cbor:"not,omitempty"`
}

func storeSilence(s silence.Silence) *storedSilence {
	stored := &storedSilence{ID: s.ID, Match: map[string]storedPattern{}, Start: s.Start, End: s.End, Comment: s.Comment, Cancelled: s.Cancelled}
	for name, pattern := range s.Match {
		stored.Match[name] = storedPattern(pattern)
	}
	if s.Recurs != nil {
		stored.Schedule, stored.Timezone, stored.For = s.Recurs.Schedule, s.Recurs.Timezone, s.Recurs.For
	}
	return stored
}

func (s *storedSilence) silence(r redact.Redactor) silence.Silence {
	out := silence.Silence{ID: s.ID, Match: matcher.Matcher{}, Start: s.Start, End: s.End, Comment: s.Comment, Cancelled: s.Cancelled}
	for name, pattern := range s.Match {
		out.Match[name] = matcher.Pattern(pattern)
	}
	if redact.HasPseudonym(out.Match.String()) {
		out.Redactor = r
	}
	if s.Schedule == "" {
		return out
	}
	recurs, err := silence.NewRecurrence(s.Schedule, s.Timezone, s.For)
	if err != nil { // This machine lacks its zone. Without its windows it would hold all the time, so it ends.
		out.End = out.Start
	}
	out.Recurs = recurs
	return out
}

// storedAction is the stored form of an action. Its time stays that of the action's line in the log.
type storedAction struct {
	At      time.Time     `cbor:"at" clock:"fixed"`
	By      string        `cbor:"by"`
	Action  string        `cbor:"action"`
	Detail  string        `cbor:"detail"`
	Subject storedSubject `cbor:"subject,omitzero"`
}

type storedSubject struct {
	Title       string `cbor:"title,omitempty"`
	IncidentKey string `cbor:"incidentKey,omitempty"`
	Job         string `cbor:"job,omitempty"`
	Game        string `cbor:"game,omitempty"`
	SilenceID   string `cbor:"silenceId,omitempty"`
}

func storeAction(a consoleapi.Action) *storedAction {
	return &storedAction{At: a.At, By: a.By, Action: a.Action, Detail: a.Detail, Subject: storedSubject(a.Subject)}
}

func (a *storedAction) action() consoleapi.Action {
	return consoleapi.Action{At: a.At, By: a.By, Action: a.Action, Detail: a.Detail, Subject: consoleapi.Subject(a.Subject)}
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
