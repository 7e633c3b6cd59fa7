// Package console is all that components know of the alert_console extension. They work without it.
package console

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

// Console is the extension's side.
type Console interface {
	// Attach shows a component, which implements one or more of the interfaces below.
	Attach(source any) (detach func())
	// Silences returns those in force at any time between from and to. It does no I/O.
	Silences(from, to time.Time) silence.List
	// Pauses returns the console's one list of paused jobs.
	Pauses() *Pauses
	// Tolerances returns its one list of the runs that fail_after tolerates.
	Tolerances() *Tolerances
}

// ErrNotFound is the answer about a key or name that a component does not have.
var ErrNotFound = errors.New("not found")

// An IncidentSource raises incidents. It lists the open ones first, then the newest.
type IncidentSource interface {
	ID() component.ID
	Incidents(Query) List[Incident]
	// VisitHeld calls visit, which must not call a source, for each that it holds, open or resolved.
	// Those include the incidents of other sources that it relays.
	VisitHeld(visit func(Held))
}

// A Joiner is an incident source whose incidents can stand for heartbeat's. It lists the open ones first.
type Joiner interface {
	Joins() []Join
}

// A Join says that an incident has heartbeat's key Failure as its [Incident.Joined].
type Join struct {
	Failure, Into string
	Status        alert.Status
}

// A GroupSource counts errors in groups. It lists those that are still under their threshold.
type GroupSource interface {
	Groups(Query) List[Group]
}

// A JobSource watches jobs. It lists the failing ones first, then by name.
type JobSource interface {
	Jobs(Query) List[Job]
	PauseJob(ctx context.Context, game, name string, paused bool) error
}

// A PollSource polls an API.
type PollSource interface {
	Poller() Poller
	PollNow()
}

// An Outbox delivers alerts to one destination. It lists the newest deliveries first.
type Outbox interface {
	Destination() Destination
	Deliveries(context.Context, Query) (List[Delivery], error)
	// Replay and Discard act on the failed deliveries with these keys, or with nil on all, and
	// return how many there were.
	Replay(ctx context.Context, keys []string) (int, error)
	Discard(ctx context.Context, keys []string) (int, error)
	// Refusal says why the destination would not take a firing alert, or "" if it would. A fallback takes none by itself.
	// The caller redacts the alert, once for all destinations.
	Refusal(context.Context, alert.Alert) string
	// Offer treats an alert as if the pipeline had brought it.
	Offer(context.Context, alert.Alert) error
	// Test queues an alert past routes, escalate_after, silences and digests.
	Test(context.Context, alert.Alert) error
}

// Link is a component's tie to the running consoles. The zero value has none.
type Link struct {
	consoles []Console
	detaches []func()
}

// Find returns the link to the host's consoles.
func Find(host component.Host) (link Link) {
	for _, extension := range host.GetExtensions() {
		if console, ok := extension.(Console); ok {
			link.consoles = append(link.consoles, console)
		}
	}
	return link
}

// Attach shows source, which must be ready for calls, until Detach.
func (l *Link) Attach(source any) {
	for _, console := range l.consoles {
		l.detaches = append(l.detaches, console.Attach(source))
	}
}

// Detach undoes every Attach.
func (l *Link) Detach() {
	for _, detach := range l.detaches {
		detach()
	}
	l.detaches = nil
}

// Silences is [Console.Silences] of every console.
func (l *Link) Silences(from, to time.Time) (silences silence.List) {
	for _, console := range l.consoles {
		silences = silences.Join(console.Silences(from, to))
	}
	return silences
}
