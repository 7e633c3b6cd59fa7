package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

const (
	// maxRemovals keeps one batch of the store small.
	maxRemovals = 2000
	// After a gap longer than longGap, nothing expires for as long again. That leaves time to replay
	// what failed before the downtime, or to correct a clock that has leapt ahead.
	longGap = 24 * time.Hour
)

func (o *Outbox) postponeExpiry(gap clock.Gap) {
	if gap.Duration() > longGap && o.rows.table.Len()+o.episodes.Len() > 0 {
		o.keepUntil.Set(gap.To.Add(longGap))
	}
}

// expire removes what is too old, or too much for History.
func (o *Outbox) expire(now time.Time) {
	o.groups.Expire(now, nil)
	o.causes.Expire(now, nil)
	if now.Before(o.keepUntil.Get()) {
		now = time.Time{} // Nothing is old at the zero time, so only History applies.
	}
	o.expireRows(now.Add(-o.settings.Retention))
	o.episodes.Expire(now, func(_ string, e *episode) { o.abandonDigests(e) })
}

// expireRows removes the rows that had ended by cutoff. They are no [retention.Table], because
// History spares failed rows and the later versions that a replay of those would send.
func (o *Outbox) expireRows(cutoff time.Time) {
	for range maxRemovals {
		ref, due := o.kept.PopDue(cutoff)
		if !due && o.finished.Len() > o.settings.History {
			ref, due = o.finished.PopDue(o.finished.Next())
		} else if !due {
			ref, due = o.finished.PopDue(cutoff)
		}
		if !due {
			return
		}
		if r := o.rows.byRef(ref); r.EndedAt.After(cutoff) && o.followsUnsent(r) {
			o.kept.Set(ref, r.EndedAt)
		} else {
			o.remove(r)
		}
	}
}

func (o *Outbox) nextExpiry() time.Time {
	if o.finished.Len() > o.settings.History {
		return o.finished.Next() // A time in the past, so the rest go at once.
	}
	expiry := o.episodes.Next()
	if ended := agenda.Earliest(o.kept.Next(), o.finished.Next()); !ended.IsZero() {
		expiry = agenda.Earliest(expiry, ended.Add(o.settings.Retention))
	}
	if !expiry.IsZero() {
		expiry = agenda.Latest(expiry, o.keepUntil.Get())
	}
	return agenda.Earliest(expiry, o.groups.Next(), o.causes.Next())
}

// followsUnsent reports whether replaying an earlier version would have to send this one again,
// or its release depends on this one.
func (o *Outbox) followsUnsent(r *row) bool {
	return o.streamOf(r).before(r).has(func(earlier *row) bool { return earlier.State == Failed || earlier.Awaiting })
}

func (o *Outbox) remove(r *row) {
	o.unindex(r)
	o.rows.delete(r)
	for _, key := range o.blobKeys(r) {
		o.blobs.Delete(key)
	}
}
