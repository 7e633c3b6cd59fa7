package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/runlog"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

const (
	keptRuns = 20
	// stopGrace is how long a stopped poller or node may be away before it counts as removed.
	stopGrace = time.Minute
)

// An instance holds the runs and deadlines of a job on one node. A job that needs only one run for
// the whole fleet has a single instance, without a node.
type instance struct {
	Job  string `cbor:"1,keyasint"`
	Node string `cbor:"2,keyasint,omitempty"`
	// Slot is when the next start is expected. [Watch.setBack] moves it, unless it is a cron slot.
	Slot        time.Time `cbor:"3,keyasint,omitzero" clock:"fixed"`
	Open        []run     `cbor:"4,keyasint,omitempty"`
	Past        []pastRun `cbor:"5,keyasint,omitempty"`
	LastCheckIn time.Time `cbor:"6,keyasint,omitzero"`
	Place       place     `cbor:"23,keyasint,omitzero"`
	// BadAt is when the last bad run began, or the last missed one was due. A success resolves the
	// job's incidents only if its run began since.
	BadAt time.Time `cbor:"7,keyasint,omitzero"`
	// FailedAt is the last failure by its sender's clock.
	FailedAt  time.Time `cbor:"8,keyasint,omitzero"`
	StoppedAt time.Time `cbor:"9,keyasint,omitzero"`
	// Missing means that no run has begun since a slot was missed.
	Missing bool `cbor:"10,keyasint,omitempty"`
	// SendsStarts means that its latest run reported its start.
	SendsStarts bool `cbor:"13,keyasint,omitempty"`
	// SucceededAt is when the last success arrived, in Unix seconds. It fills the room beside the flags.
	SucceededAt uint32    `cbor:"15,keyasint,omitempty"`
	Standing    *standing `cbor:"14,keyasint,omitempty"`
	Order       runOrder  `cbor:"11,keyasint,omitzero"`
	// EndedAt is when the last finish arrived.
	EndedAt time.Time `cbor:"12,keyasint,omitzero"`
	// DownInSlot is the last slot in whose grace jobwatch was down, and so may have missed a ping.
	DownInSlot time.Time `cbor:"20,keyasint,omitzero" clock:"fixed"`
	// Unwatched is the last run or slot whose outcome downtime has hidden, until a later run finishes.
	Unwatched time.Time `cbor:"24,keyasint,omitzero"`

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
	// SpansDowntime means that jobwatch was down during the run, and may have missed its finish.
	SpansDowntime bool `cbor:"6,keyasint,omitempty"`
	// Slow means that it has passed slow_after.
	Slow bool `cbor:"7,keyasint,omitempty"`
	// Host is a hash of its host, or 0.
	Host uint64 `cbor:"8,keyasint,omitempty"`
	// Delay is how long before Began its start is dated, as after waiting in a sender's queue.
	Delay time.Duration `cbor:"9,keyasint,omitempty"`
}

type pastRun struct {
	_       struct{} `cbor:",toarray"`
	ID      uint64
	At      int64 // Unix milliseconds
	Seconds float32
	Outcome runlog.Outcome
}

const (
	succeeded = runlog.Succeeded
	failed    = runlog.Failed
	missed    = runlog.Missed
	timedOut  = runlog.TimedOut
	excused   = runlog.Excused
	stale     = runlog.Stale
)

func (inst *instance) key() string { return inst.Job + inst.Node }

// stopped reports whether the sender has said that it is shutting down.
func (inst *instance) stopped() bool { return !inst.StoppedAt.IsZero() }

// addPast notes a run that has ended. It grows the slice by hand, since append would leave room for
// 32 runs in each instance.
func (inst *instance) addPast(id uint64, at time.Time, took time.Duration, how runlog.Outcome) pastRun {
	if len(inst.Past) == keptRuns {
		inst.Past = slices.Delete(inst.Past, 0, 1)
	} else if len(inst.Past) == cap(inst.Past) && len(inst.Past) > keptRuns/2 {
		inst.Past = append(make([]pastRun, 0, keptRuns), inst.Past...)
	}
	inst.Past = append(inst.Past, pastRun{ID: id, At: at.UnixMilli(), Seconds: float32(took.Seconds()), Outcome: how})
	return inst.Past[len(inst.Past)-1]
}

// deadline returns when something is next due of the job, or the zero time.
func (inst *instance) deadline() (at time.Time) {
	switch {
	case inst.stopped() && inst.job.Origin == fromPoller:
		return inst.StoppedAt.Add(stopGrace)
	case inst.job.Paused || inst.stopped():
		return at
	case !inst.Slot.IsZero():
		at = inst.Slot.Add(inst.job.Spec.grace())
	}
	for _, r := range inst.Open {
		at = agenda.Earliest(at, r.Deadline)
	}
	return at
}

// nextDue adds to the deadline the times at which the watch has something else to do.
func (inst *instance) nextDue() time.Time {
	at := inst.deadline()
	if inst.job.Paused || inst.stopped() {
		return at
	}
	for _, r := range inst.Open {
		at = agenda.Earliest(at, inst.job.slowAt(r))
	}
	if inst.Standing != nil {
		for _, s := range inst.Standing.Streaks {
			at = agenda.Earliest(at, s.CalmAt)
		}
	}
	return at
}

func (w *Watch) save(inst *instance) {
	w.instances.Put(inst.key(), inst)
	w.agenda.Set(inst, inst.nextDue())
	w.shareTolerance(inst)
}

// addFirstInstances expects a new job from now on. Until a node is known, a job that runs on each has
// an instance without one, so that it cannot be absent unnoticed.
func (w *Watch) addFirstInstances(j *job, now time.Time) {
	if j.onEachNode() {
		for name := range w.nodes.All() {
			w.addInstance(j, name, now)
		}
	}
	if len(j.instances) == 0 {
		w.addInstance(j, "", now)
	}
}

func (w *Watch) addInstance(j *job, node string, now time.Time) *instance {
	inst := &instance{Job: j.key, Node: node, Slot: j.slotAfter(now), job: j}
	if placeholder := w.instances.Get(j.key); placeholder != nil && placeholder.LastCheckIn.IsZero() {
		// The first node takes over what was expected, and any alert about it.
		inst.Slot, inst.Missing, inst.Standing = placeholder.Slot, placeholder.Missing, placeholder.Standing
		w.moveToNode(keyOf(alert.TypeMissedStart, j.key), "", node)
		w.removeInstance(placeholder, now)
	}
	j.instances = append(j.instances, inst)
	w.save(inst)
	if len(j.instances) == 2 {
		w.save(j.instances[0]) // It is no longer the only one, so it may expire.
	}
	return inst
}

func (w *Watch) removeInstance(inst *instance, now time.Time) {
	w.clearInstance(inst, now, jobAlertTypes...)
	inst.job.instances = slices.DeleteFunc(inst.job.instances, func(other *instance) bool { return other == inst })
	w.instances.Delete(inst.key())
	w.agenda.Remove(inst)
	w.withdrawTolerance(inst)
	if len(inst.job.instances) == 1 {
		w.save(inst.job.instances[0]) // It is now the only one, so it must not expire.
	}
}

// instanceOf returns the instance that a check-in is about, and adds one for a new host.
func (w *Watch) instanceOf(j *job, in *arrival) *instance {
	if !j.onEachNode() {
		return j.instances[0]
	}
	node := w.redactor.Attribute(record.Host, in.Host)
	if w.instances.Get(j.key+node) == nil && len(j.instances) >= w.settings.MaxRegistered {
		node = "" // Hosts past the cap share an instance.
	}
	if inst := w.instances.Get(j.key + node); inst != nil {
		return inst
	}
	return w.addInstance(j, node, in.now)
}

var jobAlertTypes = append(slices.Concat(alertTypesOf[:]...), alert.TypeOldDeployment)

func (w *Watch) clearInstance(inst *instance, now time.Time, alertTypes ...string) {
	if w.incidents.Len() == 0 {
		return
	}
	for _, alertType := range alertTypes {
		w.clear(keyOf(alertType, inst.Job), inst.Node, now)
	}
}

// occurrence completes an alert with what the job's spec says. The summary reads "<job> <what>".
func (inst *instance) occurrence(alertType, what string, a alert.Alert) occurrence {
	spec := &inst.job.Spec
	a.Type, a.Severity, a.Job, a.Game = alertType, inst.job.severity(), spec.Name, spec.Game
	a.Summary, a.Runbook, a.Deployment = spec.Name+" "+what, spec.Runbook, cmp.Or(a.Deployment, inst.Order.current())
	for key, value := range spec.Labels {
		a.SetLabel(key, value)
	}
	if inst.job.Pseudonym != "" {
		a.Pseudonyms = map[string]string{record.Job: inst.job.Pseudonym}
	}
	a.SetPlace(inst.Place.Host, inst.Place.Environment)
	n := occurrence{Alert: a, subject: inst.Job, node: inst.Node, repeat: spec.repeat()}
	if inst.job.onEachNode() {
		delete(n.Labels, record.Host)
		n.fleet, n.gather = len(inst.job.instances), gatherFailures
	}
	return n
}
