package outbox

import (
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// consoleStates has the console's name for each stored state.
var consoleStates = map[State]string{
	Pending: console.Pending, Delivered: console.Delivered, Failed: console.Failed,
	Silenced: console.Silenced, Folded: console.Folded, Discarded: console.Discarded,
	Waiting: console.Waiting, Skipped: console.Skipped,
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
		if (query.Incident == "" || query.Incident == r.incident()) && query.Selects(consoleStates[r.State], r.key, r.Title, string(r.Status)+":") {
			top.Add(r)
		}
	})
	rows := top.Sorted()
	rows.Items = rows.Items[min(query.Skip, len(rows.Items)):]
	listing.list = console.View(rows, func(r *row) console.Delivery {
		d := console.Delivery{Key: r.key, State: consoleStates[r.State], QueuedAt: r.QueuedAt, EndedAt: r.EndedAt, Into: r.Into}
		d.Alert = r.outline()
		if h := r.Hold; h != nil {
			d.Hold = &console.Hold{Reason: h.Reason, Detail: h.Detail, Until: h.Until}
		}
		if into := o.digests.Get(r.Into); into != nil {
			d.Unannounced = into.Changed && (into.Kind == related || into.Kind.mixed())
		}
		d.Refused = r.Recipients.Refused()
		if !query.Outline {
			listing.Wanted = append(listing.Wanted, o.blobKeys(r)...)
			d.Attempts = make([]console.Attempt, r.Attempts)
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
			var a attempt
			if err := store.Unmarshal(blob, &a); err == nil {
				d.Attempts = append(d.Attempts, console.Attempt{At: a.At, Class: a.Class, Status: a.Status, WaitSeconds: a.WaitSeconds, Answer: a.Answer})
			}
		}
	}
	return l.list
}
