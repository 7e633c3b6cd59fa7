// Package outbox decides what is sent to one destination, and when. It takes the time as an argument
// and does no I/O. Its owner calls it inside a store update, so each call is atomic.
package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/retention"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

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
	// EscalateAfter is how long an incident must stay open before it is sent, unless it is acknowledged.
	EscalateAfter time.Duration
	// Digest is nil if nothing folds.
	Digest *DigestPolicy
	// Refresh, if set, is how often the destination must hear again of what is still firing.
	Refresh time.Duration
	// EveryVersion is for a destination that routes by labels, and so needs repeats too.
	EveryVersion bool
	// Pages is for a destination that shows only the first message under a key. See [Send.Page].
	Pages bool
	// Threads is for a destination where an incident's later messages are replies to its first.
	Threads bool
	// Address is a hash of where the requests go.
	Address string
	// OnEnd is called as each delivery ends. It must not call this outbox.
	OnEnd func(Ending)
}

// Ending says how a delivery ended.
type Ending struct {
	Alert  alert.Alert
	At     time.Time
	State  State
	OnTime bool
	// OneOff and Members are as in [Arrival].
	OneOff  bool
	Members matcher.Profile
	// Overflowed means that it has failed for lack of room in the queue.
	Overflowed bool
}

// Outbox holds the deliveries to one destination. Only a packed row of each is in memory.
type Outbox struct {
	settings Settings

	rows     *rowTable
	episodes *retention.Table[episode]
	groups   *retention.Table[group]
	causes   *retention.Table[group]
	address  store.Cell[string]
	digests  store.Table[digest]
	backoff  store.Cell[backoff]
	sequence store.Cell[uint64]
	// Before keepUntil, no row or episode expires by age.
	keepUntil store.Cell[time.Time]
	quota     *pace.Quota
	blobs     *store.Blobs

	// The rest is not stored. Resume rebuilds the indexes among it.
	lanes           lanes
	bodies          map[string]alert.Alert
	pending         agenda.Agenda[store.Ref] // by QueuedAt
	finished        agenda.Agenda[store.Ref] // by EndedAt; the oldest give way to History
	kept            agenda.Agenda[store.Ref] // by EndedAt; failed rows, and those that a replay needs
	updates         agenda.Agenda[string]    // digests, by when their next message is due
	resends         agenda.Agenda[store.Ref] // by EndedAt; failed rows that go again when the destination is back
	overflowing     agenda.Agenda[store.Ref] // by EndedAt; failed rows that go when there is room
	awaiting        awaiting
	counts          counts
	learner         pace.Learner
	refresh         refresh
	inFlight        int
	generation      uint64 // rises with each failure that the backoff counts
	lastRunSequence uint64 // rows up to this one were added before this run
}

// New returns an outbox whose parts are added to layout. Call Resume once they are loaded.
func New(settings Settings, layout store.Layout) *Outbox {
	o := &Outbox{
		settings: settings, rows: newRowTable(), quota: pace.NewQuota(settings.Limits), blobs: layout.Blobs,
		episodes: retention.NewTable(retention.Policy[episode]{Since: func(e *episode) time.Time { return e.Expires }, Limit: settings.History}),
		groups:   newGroups(0), causes: newGroups(maxCauses),
		awaiting: awaiting{silenced: map[store.Ref]store.Ref{}, silences: map[store.Ref]string{}},
		lanes:    lanes{lines: map[store.Ref]*line{}}, bodies: map[string]alert.Alert{},
	}
	o.episodes.KeepPacked()
	for name, part := range map[string]store.Part{
		"rows": &o.rows.table, "episodes": o.episodes, "groups": o.groups, "causes": o.causes, "digests": &o.digests, "address": &o.address,
		"backoff": &o.backoff, "sequence": &o.sequence, "keep_until": &o.keepUntil, "quota": o.quota,
	} {
		layout.Parts[settings.Prefix+name] = part
	}
	return o
}

// Resume takes up what was loaded, after the gap since the last run.
func (o *Outbox) Resume(gap clock.Gap) {
	// If the counter was unreadable, a new row must not take a stored one's number, and so its alert.
	if last := o.rows.indexLoaded(); last > o.sequence.Get() {
		o.sequence.Set(last)
	}
	o.lastRunSequence = o.sequence.Get()
	for r := range o.rowsInSequence("") {
		o.index(r)
	}
	o.reviewAllWaiting(gap.To) // EscalateAfter may have changed.
	o.indexDigests()
	o.postponeExpiry(gap)
	o.noteAddress()
}

// Skip takes a gap within this run. If the clock was set back, the stored times have been moved
// already, and what is only in memory follows here.
func (o *Outbox) Skip(gap clock.Gap) {
	o.postponeExpiry(gap)
	if !gap.SetBack() {
		return
	}
	for r := range o.rowsInSequence("") {
		o.unindex(r)
		o.index(r)
	}
	o.reviewAllWaiting(gap.To)
	o.indexDigests()
	o.learner, o.refresh.next = pace.Learner{}, time.Time{}
}

func (o *Outbox) indexDigests() {
	for key, d := range o.digests.All() {
		o.updates.Set(key, d.due())
	}
}

// counts sums up the rows.
type counts struct{ waiting, failed, delivered, onTime int }

// Status describes the destination, all but its name and format.
func (o *Outbox) Status(now time.Time) console.Destination {
	b := o.backoff.Get()
	status := console.Destination{
		Pending: o.pending.Len(), OldestPending: o.pending.Next(), FailingSince: b.FailingSince,
		Failed: o.counts.failed, Ended: o.counts.failed + o.counts.delivered, OnTime: o.counts.onTime,
		Waiting: o.counts.waiting, DeadlineSeconds: o.settings.Deadline.Seconds(),
	}
	if b.PausedUntil.After(now) {
		status.PausedUntil = b.PausedUntil
	}
	if !status.PausedUntil.IsZero() || !status.FailingSince.IsZero() {
		status.Reason = b.Reason
	}
	return status
}

// Refusing reports whether the destination refuses the credentials, the address or every alert,
// which waiting will not mend.
func (o *Outbox) Refusing() bool {
	b := o.backoff.Get()
	return b.Class == retry.Unauthorized || b.Rejections >= maxRejections
}
