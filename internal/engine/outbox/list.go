package outbox

import (
	"iter"
	"maps"
	"slices"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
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
	top := console.NewTop(query.Limit, func(a, b numbered) int { return bySequence(b, a) })
	for ref, b := range o.candidates(query) {
		if o.selects(query, ref, b) {
			top.Add(numbered{ref, b.sequence})
		}
	}
	rows := top.Sorted()
	rows.Items = rows.Items[min(query.Skip, len(rows.Items)):]
	listing.list = console.View(rows, func(n numbered) console.Delivery {
		r := o.rows.peek(o.rows.keyOf(n.ref))
		d := console.Delivery{Key: r.key, State: consoleStates[r.State], QueuedAt: r.QueuedAt, EndedAt: r.EndedAt, Into: r.Into, Singles: r.Singles}
		d.Alert, d.Cause = r.outline(), r.Cause
		d.Alert.Repeats = r.Repeats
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

// candidates yields the row with the query's key, or else those of its incident, or else all.
func (o *Outbox) candidates(query console.Query) iter.Seq2[store.Ref, brief] {
	if query.Key == "" && query.Incident == "" {
		return maps.All(o.rows.briefs)
	}
	keys := []string{query.Key}
	if query.Incident != "" {
		keys = slices.DeleteFunc(o.rows.stream(query.Incident).keys(), func(key string) bool { return query.Key != "" && key != query.Key })
	}
	return func(yield func(store.Ref, brief) bool) {
		for _, key := range keys {
			ref := store.RefOf(key)
			if b, found := o.rows.briefs[ref]; found && !yield(ref, b) {
				return
			}
		}
	}
}

// searched has the fields of a row in which a query's words are looked for.
type searched struct {
	Status alert.Status `cbor:"3,keyasint"`
	Title  string       `cbor:"5,keyasint"`
}

// selects reads a row only if the query has words.
func (o *Outbox) selects(query console.Query, ref store.Ref, b brief) bool {
	state := consoleStates[b.state()]
	if query.State != "" && query.State != state {
		return false
	}
	if query.Text == "" {
		return true
	}
	key := o.rows.keyOf(ref)
	var texts searched
	if !o.rows.table.PeekInto(key, &texts) {
		r := o.rows.peek(key)
		texts = searched{Status: r.Status, Title: r.Title}
	}
	return query.Selects(state, key, texts.Title, string(texts.Status)+":")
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
