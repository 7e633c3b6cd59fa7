package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Replay queues again the failed deliveries with these keys, or with nil all, and returns how many
// there were. Each takes its incident's later versions along, so that it cannot have the last word.
func (o *Outbox) Replay(keys []string, now time.Time) int {
	o.note(now)
	failed := o.failed(keys)
	for _, r := range failed {
		if r.State == console.Pending { // An earlier version took it along.
			continue
		}
		rows := o.streams[r.incident()].rows
		for _, later := range rows[position(rows, r):] {
			if later.State == console.Failed || later.State == console.Delivered ||
				later.Status == alert.Resolved && later.State != console.Pending {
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
	o.setState(r, console.Pending)
}

// Discard gives up the failed deliveries with these keys, or with nil all, and returns how many
// there were. They stay listed, so that a repeat is still known as one.
func (o *Outbox) Discard(keys []string) int {
	failed := o.failed(keys)
	for _, r := range failed {
		o.setState(r, console.Discarded)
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
	rows = slices.DeleteFunc(rows, func(r *row) bool { return r == nil || r.State != console.Failed })
	slices.SortFunc(rows, bySequence)
	return slices.Compact(rows)
}

// Listing is a list of deliveries that lacks its alerts and attempts.
type Listing struct {
	// Wanted names the blobs to give to Complete.
	Wanted []string
	list   console.List[console.Delivery]
}

// List selects deliveries, the newest first.
func (o *Outbox) List(query console.Query) (listing Listing) {
	top := console.NewTop(query.Limit, func(a, b *row) int { return bySequence(b, a) })
	o.visit(query, func(r *row) {
		if (query.Incident == "" || query.Incident == r.incident()) && query.Selects(r.State, r.key, r.Title) {
			top.Add(r)
		}
	})
	rows := top.Sorted()
	rows.Items = rows.Items[min(query.Skip, len(rows.Items)):]
	listing.list = console.View(rows, func(r *row) console.Delivery {
		d := console.Delivery{Key: r.key, State: r.State, QueuedAt: r.QueuedAt, EndedAt: r.EndedAt, Into: r.Into}
		if !query.Outline {
			listing.Wanted = append(listing.Wanted, o.blobKeys(r)...)
			d.Alert, d.Attempts = r.outline(), make([]console.Attempt, r.Attempts)
		}
		return d
	})
	return listing
}

// visit offers the row with the query's key, or else those of its incident, or else all.
func (o *Outbox) visit(query console.Query, offer func(*row)) {
	switch {
	case query.Key != "":
		if r := o.rows.Get(query.Key); r != nil {
			offer(r)
		}
	case query.Incident != "":
		if s := o.streams[query.Incident]; s != nil {
			for _, r := range s.rows {
				offer(r)
			}
		}
	default:
		for _, r := range o.rows.All() {
			offer(r)
		}
	}
}

// Outline returns the list without its alerts and attempts.
func (l Listing) Outline(destination string) console.List[console.Delivery] {
	for i := range l.list.Items {
		l.list.Items[i].Destination = destination
	}
	return l.list
}

// Complete returns the list. It leaves out an attempt whose blob is not stored yet, or any more.
func (l Listing) Complete(destination string, blobs [][]byte) console.List[console.Delivery] {
	for i := range l.list.Items {
		d := &l.list.Items[i]
		d.Destination, d.Alert = destination, decodeAlert(blobs[0], d.Alert)
		attempts := blobs[1 : 1+len(d.Attempts)]
		blobs, d.Attempts = blobs[1+len(attempts):], d.Attempts[:0]
		for _, blob := range attempts {
			var attempt console.Attempt
			if store.Unmarshal(blob, &attempt) == nil {
				d.Attempts = append(d.Attempts, attempt)
			}
		}
	}
	return l.list
}
