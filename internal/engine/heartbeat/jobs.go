package heartbeat

import (
	"reflect"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/runlog"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// origin says where a job's spec comes from.
type origin string

const (
	fromConfig  origin = "config"
	fromFile    origin = "file"
	fromCheckIn origin = "checkin"
	fromPoller  origin = "poller"
	// An unknown job has no spec. It is kept so that it is reported once.
	unknown origin = "unknown"
)

func (o origin) listed() bool { return o == fromConfig || o == fromFile }

type job struct {
	Spec   Spec   `cbor:"spec"`
	Origin origin `cbor:"origin"`
	Paused bool   `cbor:"paused,omitempty"`
	// PollID says what a poller reads, since several collectors may each have one of this name.
	PollID string `cbor:"pollId,omitempty"`
	// Pseudonym stands for a name that is masked in Spec.
	Pseudonym string `cbor:"pseudonym,omitempty"`
	// Local means that the poller runs in this collector.
	Local bool `cbor:"local,omitempty"`
	// LastLogged is the day of its latest run in the log of runs, or 0 if that has none.
	LastLogged runlog.Day `cbor:"lastLogged,omitempty"`

	key       string
	cron      *schedule.Cron
	instances []*instance
	// incidents has the types of its open incidents.
	incidents []string
}

func (j *job) onEachNode() bool { return j.Spec.Nodes == nodesEach }

// slotAfter returns the job's next slot, or the zero time if it has none.
func (j *job) slotAfter(at time.Time) time.Time {
	switch {
	case j.cron != nil:
		return j.cron.Next(at)
	case j.Spec.Every > 0:
		return at.Add(j.Spec.Every)
	}
	return time.Time{}
}

// followsCalendar reports whether the job's slots are fixed, and do not count from its last run.
func (j *job) followsCalendar() bool { return j.cron != nil && !j.cron.IsPeriod() }

// earliness returns how long before a cron slot its run may start.
func (j *job) earliness(slot time.Time) time.Duration {
	return min(maxEarly, j.slotAfter(slot).Sub(slot)/4)
}

// meets reports whether a run at that time is not too early for a cron slot.
func (j *job) meets(slot, at time.Time) bool {
	return !at.Before(slot) || slot.Sub(at) <= j.earliness(slot)
}

// Lists are the listed jobs. With a FileError, the jobs of the last good file are kept.
type Lists struct {
	Config []Spec
	// File is nil unless a good file was read.
	File      *List
	FileError error
}

// CanDoWithoutFile reports whether the loaded state has a good list to stand in for a bad file, or
// has run with a bad one already.
func (w *Watch) CanDoWithoutFile() bool {
	for _, j := range w.jobs.All() {
		if j.Origin == fromFile {
			return true
		}
	}
	return w.hadGoodFile.Get() || w.incidents.Get(keyOf(alert.TypeBadJobsFile, "")) != nil
}

// Configure makes the listed jobs those of the lists, which have passed [Check]. It leaves the new
// jobs of a long file to [Watch.AddMore].
func (w *Watch) Configure(lists Lists, now time.Time) {
	parsed, listed := crons{}, map[*job]bool{}
	// The configuration wins over the file.
	for _, spec := range lists.Config {
		j := w.define(spec.key(), spec, fromConfig, parsed, now)
		listed[j] = true
	}
	w.unadded = List{}
	for spec := range lists.File.All() {
		switch j := w.jobs.Get(spec.key()); {
		case j == nil:
			w.unadded.add(spec)
		case !listed[j]:
			j = w.define(j.key, spec, fromFile, parsed, now)
			listed[j] = true
		}
	}
	for _, j := range w.jobs.All() {
		if j.Origin.listed() && !listed[j] && (j.Origin == fromConfig || lists.FileError == nil) {
			w.remove(j, now)
		}
	}
	w.AddMore(now)
	if lists.File != nil && !w.hadGoodFile.Get() {
		w.hadGoodFile.Set(true)
	}
	if lists.FileError == nil {
		w.clear(keyOf(alert.TypeBadJobsFile, ""), "", now)
		return
	}
	w.raise(occurrence{Alert: alert.Alert{
		Type: alert.TypeBadJobsFile, Severity: alert.Warning, Summary: "The jobs file is wrong, so its last good list is still in use",
		LatestError: w.redactor.Head(lists.FileError.Error(), redact.MaxText),
	}}, now)
}

// HasMore reports whether some of the file's jobs are yet to be added.
func (w *Watch) HasMore() bool { return len(w.unadded.jobs) > 0 }

// AddMore adds the next few of the file's new jobs. All at once, they would make a batch that takes
// several times their own memory to store, and would keep alerts waiting.
func (w *Watch) AddMore(now time.Time) {
	parsed, count := crons{}, min(len(w.unadded.jobs), maxAddedAtOnce)
	for _, j := range w.unadded.jobs[:count] {
		spec := j.spec()
		w.define(spec.key(), spec, fromFile, parsed, now)
	}
	w.unadded.jobs = w.unadded.jobs[count:]
	if w.HasMore() {
		return
	}
	w.unadded = List{}
	for _, j := range w.jobs.All() {
		if !j.Origin.listed() {
			w.dropIfSuperseded(j, now)
		}
	}
}

// define adds a job or changes its spec. Its deadlines start afresh only if its slots change.
func (w *Watch) define(key string, spec Spec, from origin, parsed crons, now time.Time) *job {
	j := w.jobs.Get(key)
	if j != nil && j.Origin == from && reflect.DeepEqual(j.Spec, spec) {
		return j
	}
	var lastLogged runlog.Day
	if j != nil && j.onEachNode() != (spec.Nodes == nodesEach) {
		lastLogged, j.LastLogged = j.LastLogged, 0 // It begins anew, but keeps its runs.
		w.remove(j, now)
		j = nil
	}
	if j == nil {
		j = &job{key: key, LastLogged: lastLogged}
	} else {
		w.unindex(j)
		w.clear(keyOf(alert.TypeUnknownJob, key), "", now)
	}
	rescheduled := j.Spec.expression() != spec.expression()
	for _, inst := range j.instances {
		w.withdrawTolerance(inst)
	}
	for _, alertType := range j.incidents {
		w.agenda.Advance(w.incidents.Get(keyOf(alertType, key)), now) // A lower fail_after may end its hold.
	}
	j.Spec, j.Origin = spec, from
	w.index(j, parsed)
	w.jobs.Put(key, j)
	for _, inst := range j.instances {
		if rescheduled {
			inst.Slot = j.slotAfter(now)
		}
		w.save(inst)
	}
	if len(j.instances) == 0 {
		w.addFirstInstances(j, now)
	}
	return j
}

func (w *Watch) index(j *job, parsed crons) {
	j.cron, _ = parsed.parse(&j.Spec) // It was checked before it was defined.
	name := jobid.Fold(j.Spec.Name)
	w.byName[name] = append(w.byName[name], j)
	if j.onEachNode() {
		w.eachNodeJobs[j] = true
	}
	if !j.Origin.listed() {
		w.registered++
	}
}

func (w *Watch) unindex(j *job) {
	name := jobid.Fold(j.Spec.Name)
	w.byName[name] = slices.DeleteFunc(w.byName[name], func(other *job) bool { return other == j })
	if len(w.byName[name]) == 0 {
		delete(w.byName, name)
	}
	delete(w.eachNodeJobs, j)
	if !j.Origin.listed() {
		w.registered--
	}
}

// remove forgets a job and resolves its alerts.
func (w *Watch) remove(j *job, now time.Time) {
	for _, inst := range slices.Clone(j.instances) {
		w.removeInstance(inst, now)
	}
	w.clear(keyOf(alert.TypeUnknownJob, j.key), "", now)
	w.console.SetPaused(j.Spec.Game, j.Spec.Name, false, now)
	w.forgetRuns(j)
	w.unindex(j)
	w.jobs.Delete(j.key)
}
