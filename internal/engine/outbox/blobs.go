package outbox

import (
	"fmt"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const (
	// maxBodies bounds the alerts held in memory, which spare a new alert the read from storage.
	maxBodies = 2048
	readAhead = 256
)

// bodyKey and attemptKey sort in order of arrival, so that a batch rewrites a few neighbouring pages
// of a B-tree. Incident keys are hashes, and would take a page each.
func (o *Outbox) bodyKey(r *row) string {
	return fmt.Sprintf("%salert/%016x", o.settings.Prefix, r.Sequence)
}

func (o *Outbox) attemptKey(r *row, n int) string {
	return fmt.Sprintf("%sattempt/%016x/%d", o.settings.Prefix, r.Sequence, n)
}

// blobKeys returns the keys of a row's alert and then of its attempts.
func (o *Outbox) blobKeys(r *row) []string {
	keys := []string{o.bodyKey(r)}
	for n := range r.Attempts {
		keys = append(keys, o.attemptKey(r, n))
	}
	return keys
}

func (o *Outbox) putBlob(key string, value any) {
	data, err := store.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", value, err)) // Alerts and attempts are plain data.
	}
	o.blobs.Put(key, data)
}

// outline is what a row knows of its alert. It stands in for one that storage has lost, since a
// short message is better than none.
func (r *row) outline() alert.Alert {
	return alert.Alert{
		Type: "unreadable_alert", Status: r.Status, Severity: r.Severity, IncidentKey: r.incident(), Version: r.Version, Summary: r.Title,
	}
}

func decodeAlert(blob []byte, outline alert.Alert) (a alert.Alert) {
	if store.Unmarshal(blob, &a) != nil {
		return outline
	}
	return a
}

// want asks for the alerts that are next in line, from those of first.
func (o *Outbox) want(work *Work, first *stream) {
	add := func(s *stream) bool {
		work.wanted = append(work.wanted, s.pending[:min(len(s.pending), readAhead-len(work.wanted))]...)
		return len(work.wanted) < readAhead
	}
	add(first)
	for s := range o.lanes.inOrder(true, true) {
		if s != first && !add(s) {
			break
		}
	}
	for _, r := range work.wanted {
		work.Wanted = append(work.Wanted, o.bodyKey(r))
	}
}

// Supply hands over the blobs that [Work.Wanted] named.
func (o *Outbox) Supply(work Work, blobs [][]byte) {
	if len(o.bodies)+len(blobs) > maxBodies {
		clear(o.bodies)
	}
	for i, r := range work.wanted {
		if r.State == console.Pending {
			o.bodies[r.key] = decodeAlert(blobs[i], r.outline())
		}
	}
}
