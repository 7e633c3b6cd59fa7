package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

const (
	keptRuns = 20
	// stopGrace is how long a stopped poller or node may be away before it counts as removed.
	stopGrace = time.Minute
)

// A track follows a job on one node or, if one run serves the fleet, the whole job.
type track struct {
	Job  string `cbor:"1,keyasint"`
	Node string `cbor:"2,keyasint,omitempty"`
	// Slot is when the next start is expected.
	Slot        time.Time `cbor:"3,keyasint,omitzero" clock:"fixed"`
	Open        []run     `cbor:"4,keyasint,omitempty"`
	Past        []pastRun `cbor:"5,keyasint,omitempty"`
	LastCheckIn time.Time `cbor:"6,keyasint,omitzero"`
	// BadAt is when the last bad run began, or slot was. Only a run since then is "the next good run".
	BadAt time.Time `cbor:"7,keyasint,omitzero"`
	// FailedAt is the last failure by its sender's clock.
	FailedAt  time.Time `cbor:"8,keyasint,omitzero"`
	StoppedAt time.Time `cbor:"9,keyasint,omitzero"`
	Missing   bool      `cbor:"10,keyasint,omitempty"`
	Lineage   lineage   `cbor:"11,keyasint,omitzero"`

	job *job
}

// run is a run that has started.
type run struct {
	// ID is a hash of RunID, or 0.
	ID       uint64    `cbor:"1,keyasint,omitempty"`
	RunID    string    `cbor:"2,keyasint,omitempty"`
	Began    time.Time `cbor:"3,keyasint"`
	Deadline time.Time `cbor:"4,keyasint"`
	Slot     time.Time `cbor:"5,keyasint,omitzero" clock:"fixed"`
	// Blind means that jobwatch has been down since it began, and may have lost its finish.
	Blind bool `cbor:"6,keyasint,omitempty"`
}

type pastRun struct {
	_       struct{} `cbor:",toarray"`
	ID      uint64
	At      int64 // Unix milliseconds
	Seconds float32
	Outcome outcome
}

// outcome's values are stored.
type outcome uint8

const (
	succeeded outcome = iota
	failed
	missed
	timedOut
	excused
	// A stale run is from a replaced deployment, or has an old run number.
	stale
)

func (o outcome) String() string {
	return [...]string{"success", "failure", "missed", "timeout", "excused", "stale"}[o]
}

func (t *track) key() string { return t.Job + t.Node }

// stopped reports whether the sender has said that it is shutting down.
func (t *track) stopped() bool { return !t.StoppedAt.IsZero() }

func (t *track) remember(id uint64, at time.Time, took time.Duration, how outcome) {
	if len(t.Past) == keptRuns {
		t.Past = slices.Delete(t.Past, 0, 1)
	} else if len(t.Past) == cap(t.Past) && len(t.Past) > keptRuns/2 {
		t.Past = append(make([]pastRun, 0, keptRuns), t.Past...)
	}
	t.Past = append(t.Past, pastRun{ID: id, At: at.UnixMilli(), Seconds: float32(took.Seconds()), Outcome: how})
}

// deadline returns when something is next due of the job, or the zero time.
func (t *track) deadline() (at time.Time) {
	switch {
	case t.stopped() && t.job.Origin == fromPoller:
		return t.StoppedAt.Add(stopGrace)
	case t.job.Paused || t.stopped():
		return at
	case !t.Slot.IsZero():
		at = t.Slot.Add(t.job.Spec.grace())
	}
	for _, r := range t.Open {
		at = agenda.Earliest(at, r.Deadline)
	}
	return at
}

func (w *Watch) save(t *track) {
	w.tracks.Put(t.key(), t)
	w.agenda.Set(t, t.deadline())
}

// addFirstTracks expects a new job from now on. Until a node is known, a job that runs on each has
// a track without one, so that it cannot be absent unnoticed.
func (w *Watch) addFirstTracks(j *job, now time.Time) {
	if j.onEachNode() {
		for name := range w.nodes.All() {
			w.addTrack(j, name, now)
		}
	}
	if len(j.tracks) == 0 {
		w.addTrack(j, "", now)
	}
}

func (w *Watch) addTrack(j *job, node string, now time.Time) *track {
	t := &track{Job: j.key, Node: node, Slot: j.slotAfter(now), job: j}
	if placeholder := w.tracks.Get(j.key); placeholder != nil && placeholder.LastCheckIn.IsZero() {
		// The first node takes over what was expected, and any alert about it.
		t.Slot, t.Missing = placeholder.Slot, placeholder.Missing
		w.handOver(troubleKey(alert.TypeMissedStart, j.key), "", node)
		w.removeTrack(placeholder, now)
	}
	j.tracks = append(j.tracks, t)
	w.save(t)
	return t
}

func (w *Watch) removeTrack(t *track, now time.Time) {
	w.clearTrack(t, now, jobAlertTypes...)
	t.job.tracks = slices.DeleteFunc(t.job.tracks, func(other *track) bool { return other == t })
	w.tracks.Delete(t.key())
	w.agenda.Remove(t)
}

func (w *Watch) trackOf(j *job, in *arrival) *track {
	if !j.onEachNode() {
		return j.tracks[0]
	}
	node := w.redactor.Attribute(record.Host, in.Host)
	if w.tracks.Get(j.key+node) == nil && len(j.tracks) >= w.settings.MaxRegistered {
		node = "" // Hosts past the cap share a track.
	}
	if t := w.tracks.Get(j.key + node); t != nil {
		return t
	}
	return w.addTrack(j, node, in.now)
}

var jobAlertTypes = []string{alert.TypeFailed, alert.TypeMissedStart, alert.TypeMissedFinish, alert.TypeOverlap}

func (w *Watch) clearTrack(t *track, now time.Time, alertTypes ...string) {
	if w.troubles.Len() == 0 {
		return
	}
	for _, alertType := range alertTypes {
		w.clear(troubleKey(alertType, t.Job), t.Node, now)
	}
}

// about completes an alert with what the job's spec says. The summary reads "<job> <what>".
func (t *track) about(alertType, what string, a alert.Alert) notice {
	spec := &t.job.Spec
	a.Type, a.Severity, a.Job, a.Game = alertType, cmp.Or(spec.Severity, alert.Error), spec.Name, spec.Game
	a.Summary, a.Runbook, a.Deployment = spec.Name+" "+what, spec.Runbook, cmp.Or(a.Deployment, t.Lineage.current())
	for key, value := range spec.Labels {
		a.SetLabel(key, value)
	}
	n := notice{Alert: a, subject: t.Job, node: t.Node, repeat: spec.repeat()}
	if t.job.onEachNode() {
		delete(n.Labels, record.Host)
		n.fleet, n.gather = len(t.job.tracks), gatherFailures
	}
	return n
}

// blame raises an alert about the job.
func (w *Watch) blame(t *track, n notice, now time.Time) {
	if !t.job.Paused {
		w.raise(n, now)
	}
}
