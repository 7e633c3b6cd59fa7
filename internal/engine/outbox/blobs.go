package outbox

import (
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

const (
	// maxBodies bounds the alerts held in memory, which spare a new alert the read from storage.
	maxBodies = 2048
	readAhead = 256
	// maxStoredAttempts bounds what probes add to a row. Past it, each attempt takes the place of the last.
	maxStoredAttempts = 500
)

// attempt is the stored record of one request and its answer.
type attempt struct {
	At     time.Time   `cbor:"at"`
	Class  retry.Class `cbor:"class"`
	Status int         `cbor:"status,omitempty"`
	// WaitSeconds is the wait that followed.
	WaitSeconds float64 `cbor:"waitSeconds,omitempty"`
	Answer      string  `cbor:"answer,omitempty"`
}

// bodyKey and attemptKey sort in order of arrival, so that a batch rewrites a few neighbouring pages
// of a B-tree. Incident keys are hashes, and would take a page each.
func (o *Outbox) bodyKey(r *row) string {
	return fmt.Sprintf("%salert/%016x", o.settings.Prefix, r.Sequence)
}

func (o *Outbox) attemptKey(r *row, n int32) string {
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
		AcknowledgedUntil: r.AcknowledgedUntil,
	}
}

func decodeAlert(blob []byte, outline alert.Alert) (a alert.Alert) {
	if store.Unmarshal(blob, &a) != nil {
		return outline
	}
	return a
}

// want asks for the alerts that are next to go, beginning with those of the line first.
func (o *Outbox) want(work *Work, first *line) {
	add := func(l *line) {
		for r := range l.slice(0, min(l.len(), readAhead-len(work.wanted))).all() {
			work.wanted, work.Wanted = append(work.wanted, r.key), append(work.Wanted, o.bodyKey(r))
		}
	}
	add(first)
	for l := range o.lanes.inOrder(true, true) {
		if len(work.wanted) == readAhead {
			break
		}
		if l != first {
			add(l)
		}
	}
}

// Supply hands over the blobs that [Work.Wanted] named.
func (o *Outbox) Supply(work Work, blobs [][]byte) {
	if len(o.bodies)+len(blobs) > maxBodies {
		clear(o.bodies)
	}
	for i, key := range work.wanted {
		if r := o.rows.get(key); r != nil && r.State == Pending {
			o.bodies[r.key] = decodeAlert(blobs[i], r.outline())
		}
	}
}
