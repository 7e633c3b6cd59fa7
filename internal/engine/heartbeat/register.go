package heartbeat

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// findByName finds the one job that a check-in means when only one side names a game.
func (w *Watch) findByName(name, game string) (found *job) {
	for _, j := range w.byName[jobid.Fold(name)] {
		onlyJobHasGame := j.Origin != unknown && game == "" && j.Spec.Game != ""
		onlyCheckInHasGame := j.Origin.listed() && game != "" && j.Spec.Game == ""
		if onlyJobHasGame || onlyCheckInHasGame {
			if found != nil {
				return nil
			}
			found = j
		}
	}
	return found
}

// dropIfSuperseded removes an unlisted job whose check-ins now belong to another job of its name.
// It returns the job that takes them.
func (w *Watch) dropIfSuperseded(j *job, now time.Time) (successor *job) {
	successor = w.findByName(j.Spec.Name, j.Spec.Game)
	if successor == nil || j.Origin != unknown && !successor.Origin.listed() {
		return j
	}
	w.remove(j, now)
	return successor
}

// findOrRegister returns the job that a check-in is about, registering it if need be, or nil past the cap.
func (w *Watch) findOrRegister(in *arrival) *job {
	key := w.keyOfJob(in)
	j := w.jobs.Get(key)
	if j != nil && j.Origin == unknown {
		j = w.dropIfSuperseded(j, in.now)
	}
	if j == nil && in.JobKey == "" {
		j = w.findByName(in.Job, in.Game)
	}
	if j != nil && (j.Origin.listed() || j.Origin != unknown && !in.reschedules(j)) {
		w.notePoller(j, in)
		return j
	}
	if j == nil && w.registered >= w.settings.MaxRegistered {
		w.raiseBadCheckIn(in, fmt.Errorf("it is not listed, and %d jobs have already registered themselves (max_registered)", w.registered))
		return nil
	}

	spec, from := w.specOf(in, j)
	switch {
	case j != nil && from == unknown:
		return j
	case j != nil:
		key, spec.Game = j.key, j.Spec.Game
	}
	j = w.define(key, spec, from, crons{}, in.now)
	w.notePoller(j, in)
	if from == unknown {
		a := w.alertFrom(in)
		a.Type, a.Severity, a.Job, a.Game = alert.TypeUnknownJob, alert.Warning, spec.Name, spec.Game
		a.Summary, a.LatestError = spec.Name+" checked in, but is not a known job", ""
		if games := w.gamesOf(spec.Name); spec.Game == "" && len(games) > 1 {
			a.Summary = spec.Name + " checked in without a game, and that name is ambiguous"
			a.LatestError = redact.Cut("add ?game= to its URL, or give its check-in a game: one of "+strings.Join(games, ", "), redact.MaxText)
		} else if len(w.byName[jobid.Fold(spec.Name)]) > 1 {
			a.LatestError = "a job of this name is listed, so check the game"
		}
		w.raise(occurrence{Alert: a, subject: key}, in.now)
	}
	return j
}

// gamesOf returns the games that have a known job of this name, sorted.
func (w *Watch) gamesOf(name string) (games []string) {
	for _, j := range w.byName[jobid.Fold(name)] {
		if j.Origin != unknown && j.Spec.Game != "" {
			games = append(games, j.Spec.Game)
		}
	}
	slices.Sort(games)
	return games
}

// keyOfJob gives each poller of one name a job of its own. The first keeps the plain key.
func (w *Watch) keyOfJob(in *arrival) string {
	plain, own := cmp.Or(in.JobKey, jobid.Key(in.Job, in.Game)), alert.GroupKey(jobid.Fold(in.Job), jobid.Fold(in.Game), in.Poll.ID)
	if in.Poll.ID == "" {
		return plain
	}
	first := w.jobs.Get(plain)
	if w.jobs.Get(own) != nil || first != nil && first.Origin == fromPoller && first.PollID != "" && first.PollID != pollIDOf(in) {
		return own
	}
	return plain
}

func pollIDOf(in *arrival) string { return alert.GroupKey(in.Poll.ID) }

// notePoller keeps what a poller reads, and where it runs.
func (w *Watch) notePoller(j *job, in *arrival) {
	if j.Origin != fromPoller || in.Poll.ID == "" {
		return
	}
	local := w.Origin.SameProcess(in.record)
	if j.PollID == "" || j.Local != local {
		j.PollID, j.Local = cmp.Or(j.PollID, pollIDOf(in)), local
		w.jobs.Put(j.key, j)
	}
}

// reschedules reports whether the check-in describes the job in another way than its spec does.
func (in *arrival) reschedules(j *job) bool {
	if in.Schedule == (checkin.Schedule{}) {
		return false
	}
	described := in.describe(j.Spec)
	if described.grace() == j.Spec.grace() {
		described.Grace = j.Spec.Grace
	}
	return !reflect.DeepEqual(described, j.Spec)
}

// describe returns a spec with what the check-in says of its job. A schedule comes with all of the job's
// limits, so that one which is no longer sent is lifted. But grace and nodes stay until others are
// sent: the hosts of a job are not all changed at once, and a change of nodes begins the job anew.
func (in *arrival) describe(spec Spec) Spec {
	s := in.Schedule
	if in.hasSchedule() {
		spec.Schedule, spec.Dialect, spec.Timezone, spec.Every, spec.MaxRuntime = s.Cron, s.Dialect, s.Timezone, s.Every, s.MaxRuntime
	}
	if in.hasSchedule() || in.hasRules() {
		spec.FailAfter, spec.RecoverAfter, spec.MinItems, spec.SlowAfter = int(s.FailAfter), int(s.RecoverAfter), s.MinItems, s.SlowAfter
		spec.Nodes, spec.MaxRuntime = cmp.Or(s.Nodes, spec.Nodes), cmp.Or(s.MaxRuntime, spec.MaxRuntime)
		if s.Grace != 0 {
			spec.Grace = &s.Grace
		}
	}
	return spec
}

func (in *arrival) hasSchedule() bool { return in.Schedule.Cron != "" || in.Schedule.Every != 0 }

// hasRules reports whether the check-in says how its job's runs are judged, which registers it too.
func (in *arrival) hasRules() bool {
	s := in.Schedule
	return s.Nodes != "" || s.FailAfter != 0 || s.RecoverAfter != 0 || s.MinItems != 0 || s.SlowAfter != 0
}

// specOf returns the spec with which a check-in registers its job, which is nil if it is new. It raises
// an alert about a bad one.
func (w *Watch) specOf(in *arrival, j *job) (Spec, origin) {
	bare := Spec{Name: w.redactor.Name(in.Job), Game: w.redactor.Name(in.Game)}
	spec := bare
	switch {
	case j != nil && j.Origin != unknown:
		spec = j.Spec
	case in.hasSchedule():
	case in.Create:
		spec.Every, spec.Grace, spec.MaxRuntime = 24*time.Hour, new(time.Hour), time.Hour // As in Healthchecks.
	case !in.hasRules():
		return bare, unknown
	}
	spec = in.describe(spec)
	if err := spec.check(crons{}); err != nil {
		w.raiseBadCheckIn(in, err)
		return bare, unknown
	}
	if in.Poll.Source != "" {
		return spec, fromPoller
	}
	return spec, fromCheckIn
}

// raiseBadCheckIn raises the one alert about check-ins that could not be followed.
func (w *Watch) raiseBadCheckIn(in *arrival, err error) {
	a := w.alertFrom(in)
	a.Type, a.Severity, a.Summary = alert.TypeBadCheckIn, alert.Warning, "A check-in could not be followed"
	a.LatestError = w.redactor.For(in.record).Head(fmt.Sprintf("job %q, status %q: %v", in.Job, in.Status, err), redact.MaxText)
	w.raise(occurrence{Alert: a, repeat: defaultRepeat, life: 25 * time.Hour}, in.now)
}
