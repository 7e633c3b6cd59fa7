package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// maxRemovals keeps one batch of the store small.
const maxRemovals = 2000

// tidy removes what has outlived its use.
func (o *Outbox) tidy(now time.Time) {
	expired, lapsed := now.Add(-o.settings.Retention), now
	if now.Before(o.clock.Get().KeepUntil) {
		expired, lapsed = time.Time{}, time.Time{}
	}
	for range maxRemovals {
		r, ok := o.kept.PopDue(expired)
		if !ok {
			r, ok = popOldest(&o.finished, expired, o.settings.History)
		}
		if !ok {
			break
		}
		if r.EndedAt.After(expired) && o.followsFailure(r) {
			o.kept.Set(r, r.EndedAt)
		} else {
			o.remove(r)
		}
	}
	for range maxRemovals {
		incident, ok := popOldest(&o.lapses, lapsed, o.settings.History)
		if !ok {
			break
		}
		o.forget(incident)
	}
	for key, ok := o.closings.PopDue(now); ok; key, ok = o.closings.PopDue(now) {
		o.groups.Delete(key)
	}
}

// popOldest takes the earliest key if it is due, or if there are too many.
func popOldest[K comparable](keys *agenda.Agenda[K], due time.Time, most int) (K, bool) {
	if keys.Len() > most {
		due = keys.Next()
	}
	return keys.PopDue(due)
}

func (o *Outbox) nextTidy() time.Time {
	if o.finished.Len() > o.settings.History {
		return o.finished.Next() // It has passed.
	}
	expiry := o.lapses.Next()
	if ended := agenda.Earliest(o.kept.Next(), o.finished.Next()); !ended.IsZero() {
		expiry = agenda.Earliest(expiry, ended.Add(o.settings.Retention))
	}
	if !expiry.IsZero() {
		expiry = pace.Later(expiry, o.clock.Get().KeepUntil)
	}
	return agenda.Earliest(expiry, o.closings.Next())
}

// followsFailure reports whether replaying an earlier version would have to send this one again.
func (o *Outbox) followsFailure(r *row) bool {
	rows := o.streams[r.incident()].rows
	return slices.ContainsFunc(rows[:position(rows, r)], func(earlier *row) bool { return earlier.State == console.Failed })
}

func (o *Outbox) remove(r *row) {
	o.unindex(r)
	o.rows.Delete(r.key)
	for _, key := range o.blobKeys(r) {
		o.blobs.Delete(key)
	}
	s := o.streams[r.incident()]
	if s.rows = remove(s.rows, r); len(s.rows) == 0 {
		delete(o.streams, r.incident())
	}
}
