package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Replay queues again the failed deliveries with these keys, or with nil all, and returns how many
// there were. The later versions of each one's incident are queued again too, so that an old firing
// does not reopen what has resolved.
func (o *Outbox) Replay(keys []string, now time.Time) int {
	failed := o.failed(keys)
	for _, r := range failed {
		if r.State == Pending { // It was queued with an earlier version.
			continue
		}
		rows := o.streams[r.incident()].rows
		for _, later := range rows[position(rows, r):] {
			if later.State == Failed || later.State == Delivered ||
				later.Status == alert.Resolved && later.State != Pending {
				o.requeue(later, now)
			}
		}
	}
	return len(failed)
}

func (o *Outbox) requeue(r *row, now time.Time) {
	r.startOver()
	r.QueuedAt, r.EndedAt, r.Into = now, time.Time{}, ""
	r.Forced, r.Replayed = true, true
	o.setState(r, Pending)
}

// Discard gives up the failed deliveries with these keys, or with nil all, and returns how many
// there were. They stay listed, so that a repeat is still known as one.
func (o *Outbox) Discard(keys []string) int {
	failed := o.failed(keys)
	for _, r := range failed {
		o.setState(r, Discarded)
	}
	return len(failed)
}

// failed returns the failed rows with these keys, or with nil all, oldest first.
func (o *Outbox) failed(keys []string) (rows []*row) {
	if keys == nil {
		rows = o.rowsInSequence()
	}
	for _, key := range keys {
		rows = append(rows, o.rows.Get(key))
	}
	rows = slices.DeleteFunc(rows, func(r *row) bool { return r == nil || r.State != Failed })
	slices.SortFunc(rows, bySequence)
	return slices.Compact(rows)
}
