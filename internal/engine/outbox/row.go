package outbox

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxTitle bounds the text that a row keeps in memory for searches. It has room for a whole headline.
const maxTitle = 320

// State says where a delivery stands. Its values are stored.
type State string

// The states of a delivery.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	Failed    State = "failed"
	Silenced  State = "silenced"
	Folded    State = "folded"
	Discarded State = "discarded"
	// Waiting is for [Settings.EscalateAfter], and Skipped is what has turned out not to be needed.
	Waiting State = "waiting"
	Skipped State = "skipped"
)

var states = []State{Pending, Delivered, Failed, Silenced, Folded, Discarded, Waiting, Skipped}

// row is one delivery. Its alert and its attempts are blobs.
type row struct {
	key string

	Sequence uint64         `cbor:"1,keyasint"`
	Version  int64          `cbor:"2,keyasint"`
	Status   alert.Status   `cbor:"3,keyasint"`
	Severity alert.Severity `cbor:"4,keyasint"`
	Title    string         `cbor:"5,keyasint"`
	State    State          `cbor:"6,keyasint"`
	Into     string         `cbor:"7,keyasint,omitempty"`
	QueuedAt time.Time      `cbor:"8,keyasint"`
	EndedAt  time.Time      `cbor:"9,keyasint,omitzero"`

	// A replay resets these four.
	FirstAttempt time.Time `cbor:"13,keyasint,omitzero"`
	RetryAt      time.Time `cbor:"14,keyasint,omitzero"`
	Spent        spent     `cbor:"12,keyasint,omitzero"`
	// PagesDone counts those of Pages that have succeeded.
	PagesDone int32 `cbor:"28,keyasint,omitempty"`

	// Attempts counts the stored attempts.
	Attempts int32 `cbor:"11,keyasint,omitempty"`

	OnTime bool `cbor:"10,keyasint,omitempty"`
	// Forced and OneOff are as in [Arrival].
	Forced   bool `cbor:"15,keyasint,omitempty"`
	OneOff   bool `cbor:"16,keyasint,omitempty"`
	Replayed bool `cbor:"17,keyasint,omitempty"`
	// Unannounced is as in [Send].
	Unannounced bool `cbor:"18,keyasint,omitempty"`
	// IsOutput means that its text is what a failed run has printed.
	IsOutput bool `cbor:"50,keyasint,omitempty"`
	// Awaiting means that it is released when its Hold ends.
	Awaiting bool `cbor:"22,keyasint,omitempty"`
	// Resend means that, once failed, it goes again when the destination is back. Probe means that
	// it is pending only to find that out.
	Resend bool `cbor:"25,keyasint,omitempty"`
	Probe  bool `cbor:"26,keyasint,omitempty"`

	// Cause is the id of its alert's cause, or 0 if that is not known. Repeats is the alert's.
	Cause   uint64 `cbor:"19,keyasint,omitempty"`
	Repeats int64  `cbor:"20,keyasint,omitempty"`

	// Hold is what keeps it from the destination. It ends at ReviewAt, which a silence sets only by
	// ending. Released is the reason, until its turn comes.
	Hold     *hold.Hold  `cbor:"21,keyasint,omitempty"`
	ReviewAt time.Time   `cbor:"23,keyasint,omitzero"`
	Released hold.Reason `cbor:"24,keyasint,omitempty"`

	// Pages has the [Send.Page] of each request that it takes.
	Pages []int64 `cbor:"27,keyasint,omitempty"`
	// These are as in [Send].
	Thread     Thread     `cbor:"40,keyasint,omitzero"`
	Recipients Recipients `cbor:"41,keyasint,omitempty"`

	// Singles, if it began a digest, has the incidents that were sent singly before that.
	Singles []string `cbor:"30,keyasint,omitempty"`
	// Members is as in [Arrival]. The row keeps it, since it may be sent after its digest has ended.
	Members matcher.Profile `cbor:"31,keyasint,omitempty"`

	// AcknowledgedUntil is the alert's, if that is an acknowledgement.
	AcknowledgedUntil time.Time `cbor:"29,keyasint,omitzero"`
}

// isDue reports whether the row is in the queue, or waits for room there.
func (r *row) isDue() bool { return r.State == Pending || r.overflowed() }

func (r *row) incident() string { return r.key[:strings.LastIndexByte(r.key, ':')] }

// startOver gives the row all its attempts again.
func (r *row) startOver() {
	r.Spent, r.FirstAttempt, r.RetryAt, r.PagesDone = spent{}, time.Time{}, time.Time{}, 0
	r.Recipients = r.Recipients.only(true) // Those who were refused may have a mailbox by now.
}

// rowsInSequence is [rowTable.inSequence] for all the rows in a state, or with "" in any.
func (o *Outbox) rowsInSequence(state State) iter.Seq[*row] {
	return o.rows.inSequence(slices.Collect(o.rows.inState(state)))
}

// newRow stores the alert, and returns its row for the caller to queue or end.
func (o *Outbox) newRow(arrival Arrival, now time.Time) *row {
	a := arrival.Alert
	o.sequence.Set(o.sequence.Get() + 1)
	r := &row{
		key: a.IdempotencyKey(), Sequence: o.sequence.Get(), Version: a.Version, Status: a.Status, Severity: a.Severity,
		Title: title(a), QueuedAt: now, Forced: arrival.Forced, OneOff: arrival.OneOff, Members: arrival.Members,
	}
	if a.IsAcknowledgement() {
		r.AcknowledgedUntil = a.AcknowledgedUntil // It has no cause, so no firing gives way to it.
	} else {
		r.Cause, r.Repeats, r.IsOutput = cause.Of(a).ID(), a.Repeats, a.Type == alert.TypeFailed
	}
	o.putBlob(o.bodyKey(r), a)
	o.rows.add(r)
	return r
}

func title(a alert.Alert) string {
	text := a.Summary
	for _, name := range []string{a.ErrorClass, a.Game, a.Job} {
		if !strings.Contains(text, name) {
			text = name + " " + text
		}
	}
	return redact.Cut(text, maxTitle)
}

// setState is the one way in which a row changes state, so that the indexes follow.
func (o *Outbox) setState(r *row, state State) {
	o.unindex(r)
	r.State = state
	o.rows.put(r)
	o.index(r)
}

// end finishes a delivery, whose alert is a.
func (o *Outbox) end(r *row, a alert.Alert, state State, now time.Time) {
	r.EndedAt = now
	r.OnTime = state == Delivered && !r.Replayed && now.Sub(r.QueuedAt) <= o.settings.Deadline
	o.setState(r, state)
	delete(o.bodies, r.key)
	if r.Status == alert.Resolved {
		o.reviewWaiting(o.streamOf(r).before(r), now)
		o.endInFormerDigests(r.incident(), now)
		o.closeEpisode(r)
	}
	if r.Probe && state == Failed {
		return // Its failure has been reported.
	}
	o.settings.OnEnd(Ending{Alert: a, At: now, State: state, OnTime: r.OnTime, OneOff: r.OneOff, Members: r.Members})
}

func (o *Outbox) index(r *row) {
	switch {
	case r.State == Pending:
		o.pending.Set(r.ref(), r.QueuedAt)
		o.lanes.add(r, o.rows)
	case r.State == Failed:
		o.kept.Set(r.ref(), r.EndedAt)
		if r.overflowed() {
			o.overflowing.Set(r.ref(), r.EndedAt)
		} else if r.Resend {
			o.resends.Set(r.ref(), r.EndedAt)
		}
	case r.Awaiting: // It does not expire before its release.
		o.awaiting.add(r)
	default:
		o.finished.Set(r.ref(), r.EndedAt)
	}
	o.count(r, 1)
}

func (o *Outbox) unindex(r *row) {
	if r.State == Pending {
		o.pending.Remove(r.ref())
		o.lanes.remove(r)
	}
	o.kept.Remove(r.ref())
	o.finished.Remove(r.ref())
	o.resends.Remove(r.ref())
	o.overflowing.Remove(r.ref())
	o.awaiting.remove(r)
	o.count(r, -1)
}

func (o *Outbox) count(r *row, n int) {
	switch r.State {
	case Waiting:
		o.counts.waiting += n
	case Failed:
		o.counts.failed += n
	case Delivered:
		o.counts.delivered += n
		if r.OnTime {
			o.counts.onTime += n
		}
	}
}
