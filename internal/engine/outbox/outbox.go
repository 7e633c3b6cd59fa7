// Package outbox decides what is sent to one destination, and when. It takes the time as an argument
// and does no I/O. Its owner calls it inside a store update, so each call is atomic.
package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// Attempts has a number for each class of failure that is retried. Timeouts count as Network.
type Attempts struct {
	RateLimited int `mapstructure:"rate_limited" cbor:"1,keyasint,omitempty"`
	ServerError int `mapstructure:"server_error" cbor:"2,keyasint,omitempty"`
	Network     int `mapstructure:"network" cbor:"3,keyasint,omitempty"`
}

func (a *Attempts) of(class retry.Class) *int {
	switch class {
	case retry.RateLimited:
		return &a.RateLimited
	case retry.ServerError:
		return &a.ServerError
	}
	return &a.Network
}

func (a *Attempts) total() int { return a.RateLimited + a.ServerError + a.Network }

// Caps limit an alert's attempts, the first included.
type Caps struct {
	Attempts `mapstructure:",squash"`
	// Total, unless it is 0, caps the classes together.
	Total int `mapstructure:"total"`
}

// Settings is an outbox's policy.
type Settings struct {
	// Prefix sets this outbox's parts and blobs apart from another's in the same store.
	Prefix      string
	Capacity    int
	Consumers   int
	Retry       retry.Policy
	MaxAttempts Caps
	Limits      []pace.Limit
	Deadline    time.Duration
	Retention   time.Duration
	// History bounds the finished rows that have not failed, and the open incidents. Past it, the
	// oldest go early.
	History int
	// Digest is nil if nothing folds.
	Digest *DigestPolicy
	// Refresh, if set, is how often the destination must hear again of what is still firing.
	Refresh time.Duration
	// OnEnd is called as each delivery ends. It must not call this outbox.
	OnEnd func(Ending)
}

// Ending says how a delivery ended.
type Ending struct {
	Alert  alert.Alert
	At     time.Time
	State  string
	OnTime bool
	// OneOff is as in [Arrival].
	OneOff bool
}

// Outbox holds the deliveries to one destination. Only a small row of each is in memory.
type Outbox struct {
	settings Settings

	rows     store.Table[row]
	episodes store.Table[episode]
	groups   store.Table[group]
	digests  store.Table[digest]
	gate     store.Cell[gate]
	sequence store.Cell[uint64]
	clock    store.Cell[clock]
	quota    *pace.Quota
	blobs    *store.Blobs

	// The rest is rebuilt by Resume.
	streams   map[string]*stream
	lanes     lanes
	bodies    map[string]alert.Alert
	pending   agenda.Agenda[*row] // by QueuedAt
	finished  agenda.Agenda[*row] // by EndedAt; the oldest give way to History
	kept      agenda.Agenda[*row] // by EndedAt; failed rows, and those that a replay needs
	lapses    agenda.Agenda[string]
	closings  agenda.Agenda[string]
	updates   agenda.Agenda[string]
	counts    counts
	learner   pace.Learner
	refresh   refresh
	inFlight  int
	setbacks  uint64 // how often the gate has counted a failure
	inherited uint64 // the last sequence number of the run before this one
}

// New returns an outbox whose parts are added to layout. Call Resume once they are loaded.
func New(settings Settings, layout store.Layout) *Outbox {
	o := &Outbox{
		settings: settings, quota: pace.NewQuota(settings.Limits), blobs: layout.Blobs,
		streams: map[string]*stream{}, bodies: map[string]alert.Alert{},
	}
	for name, part := range map[string]store.Part{
		"rows": &o.rows, "episodes": &o.episodes, "groups": &o.groups, "digests": &o.digests,
		"gate": &o.gate, "sequence": &o.sequence, "clock": &o.clock, "quota": o.quota,
	} {
		layout.Parts[settings.Prefix+name] = part
	}
	return o
}

// Resume builds the indexes of what was loaded.
func (o *Outbox) Resume() {
	o.inherited = o.sequence.Get()
	for key, r := range o.rows.All() {
		r.key = key
	}
	for _, r := range o.rowsInSequence() {
		o.join(r)
		o.index(r)
	}
	for incident, e := range o.episodes.All() {
		o.lapses.Set(incident, e.Lapses)
	}
	for key, g := range o.groups.All() {
		o.closings.Set(key, g.Closes)
	}
	for key, d := range o.digests.All() {
		o.updates.Set(key, d.due())
	}
}

// counts sums up the rows.
type counts struct{ failed, delivered, onTime int }

// Status describes the destination, all but its name and format.
func (o *Outbox) Status(now time.Time) console.Destination {
	g := o.gate.Get()
	status := console.Destination{
		Pending: o.pending.Len(), OldestPending: o.pending.Next(), FailingSince: g.FailingSince,
		Failed: o.counts.failed, Ended: o.counts.failed + o.counts.delivered, OnTime: o.counts.onTime,
		DeadlineSeconds: o.settings.Deadline.Seconds(),
	}
	if g.PausedUntil.After(now) {
		status.PausedUntil = g.PausedUntil
	}
	if !status.PausedUntil.IsZero() || !status.FailingSince.IsZero() {
		status.Reason = g.Reason
	}
	return status
}

// Unauthorized reports whether the destination's last word was to refuse the credentials or address.
func (o *Outbox) Unauthorized() bool { return o.gate.Get().Class == retry.Unauthorized }
