package lifecycle

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// A timeline keeps its first keptAtStart decisions, which say how the incident began, and the latest.
const (
	maxDecisions = 24
	keptAtStart  = 4
)

// Kind says what was decided. Its values are public, and stored.
type Kind string

// The kinds of decision.
const (
	Opened   Kind = "opened"
	Held     Kind = "held"
	Told     Kind = "told"
	Joined   Kind = "joined"
	Resolved Kind = "resolved"

	Acknowledged   Kind = "acknowledged"
	Unacknowledged Kind = "unacknowledged"
	Fixed          Kind = "fixed"
)

// A Decision is one step of an incident, with its reason in plain words.
type Decision struct {
	_    struct{} `cbor:",toarray"`
	At   int64    // Unix milliseconds
	Kind Kind
	// Version is that of the incident's last alert.
	Version int64
	Why     string
}

// Timeline is an incident's decisions, oldest first.
type Timeline []Decision

// Note adds a decision to an incident's timeline.
func (l *Lifecycle) Note(inc *Incident, kind Kind, why string, now time.Time) {
	decision := Decision{At: now.UnixMilli(), Kind: kind, Version: inc.Version, Why: why}
	inc.Timeline = inc.Timeline.with(decision)
	if l.settings.Log != nil {
		l.settings.Log(inc.Key, decision)
	}
}

func (t Timeline) with(decision Decision) Timeline {
	if len(t) >= maxDecisions {
		t = slices.Delete(t, keptAtStart, keptAtStart+1)
	}
	return append(t, decision)
}

// View returns the incident as the console shows it, given its description.
func (inc *Incident) View(a alert.Alert, status alert.Status) console.Incident {
	view := console.Incident{Alert: inc.Stamp(a, status), Faults: inc.Verdict.FaultKeys()}
	if inc.IsAcknowledged() || inc.IsResolvedByHand() {
		view.Alert = inc.sign(view.Alert)
	}
	if h := inc.Hold; h.Holds() {
		view.Hold = &console.Hold{Reason: h.Reason, Detail: h.Detail, Until: h.Until, Cause: h.Cause}
	}
	for _, d := range inc.Timeline {
		view.Timeline = append(view.Timeline, console.Decision{At: time.UnixMilli(d.At).UTC(), Kind: string(d.Kind), Version: d.Version, Why: d.Why})
	}
	return view
}
