package heartbeat

import (
	"fmt"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/runlog"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// An ending is what is known of a run that has finished.
type ending struct {
	outcome runlog.Outcome
	// began is when its start arrived or, without one, its finish. previousEnd is the finish before it.
	began, previousEnd time.Time
	// delay is [run.Delay].
	delay time.Duration
	// overran means that it was counted as a bad run at its deadline.
	overran, slow bool
}

// enforceMinItems turns a success with too few items into a failure. A run that gives no count fails
// too, since a script that has stopped early gives none.
func (in *arrival) enforceMinItems(least int64) {
	if in.Status != checkin.Success || in.Items >= least || least == 0 {
		return
	}
	shortfall := "did not report its items"
	if in.HasItems() {
		shortfall = "handled " + alert.Plural(in.Items, "item")
	}
	in.Status = checkin.Failure
	in.Output = strings.TrimSpace(fmt.Sprintf("%s\nerror: the run %s, and min_items is %d", strings.TrimSpace(in.Output), shortfall, least))
}

// judge raises or resolves what a finished run calls for.
func (w *Watch) judge(inst *instance, in *arrival, e ending) {
	if inst.Standing == nil && len(inst.job.incidents) == 0 && e.outcome != failed {
		return
	}
	w.endSlow(inst, e, in.now)
	switch {
	case e.outcome == failed:
		w.takeFailure(inst, in, e)
	case e.began.Before(inst.BadAt) || in.At.Before(inst.FailedAt):
		// This success is older than the last bad run, and so resolves nothing.
	case e.outcome == stale:
		w.takeOldSuccess(inst, in)
	default:
		w.takeSuccess(inst, in, e)
		inst.dropSpentStanding(in.now)
	}
}

func (w *Watch) takeFailure(inst *instance, in *arrival, e ending) {
	inst.BadAt, inst.FailedAt = agenda.Latest(inst.BadAt, e.began), agenda.Latest(inst.FailedAt, in.At)
	what := "failed"
	if in.ExitStatus != 0 {
		what = fmt.Sprintf("failed with exit status %d", in.ExitStatus)
	}
	a := w.alertFrom(in)
	a.RunStartedAt = e.earliestStart(in).UTC()
	if !e.overran {
		inst.countBad(run{Host: in.host(), Began: e.began, Slot: in.ScheduledAt}, in.now)
	}
	logged := jobid.FailedRun(a)
	inst.tolerate(logged.From, agenda.Latest(logged.To, in.now), in.now)
	w.raiseFault(inst, badRuns, inst.occurrence(alert.TypeFailed, what, a), in.now)
}

// countBad counts a run that has failed, or missed its start or its finish.
func (inst *instance) countBad(r run, now time.Time) {
	s := inst.streak(badRuns)
	s.Bad = max(s.Bad+1, inst.noteFailedHost(r, now))
}

func (w *Watch) takeSuccess(inst *instance, in *arrival, e ending) {
	if e.overran && inst.job.Origin == fromPoller {
		// A poller that is always too slow is one incident, and not one for each poll.
		w.resolveRecovered(inst, badRuns, in.now, alert.TypeFailed, alert.TypeMissedStart)
		return
	}
	if len(inst.Open) == 0 {
		w.countGood(inst, overlaps, in.now)
	}
	s := inst.streak(badRuns)
	inst.forgetFailedHost(in.host())
	if inst.isBesideFailure(in, e) {
		return
	}
	inst.endSpell(in.now)
	bad := s.Bad
	w.countGood(inst, badRuns, in.now)
	if e.overran {
		s.Bad = bad // Or a job that always overruns would never reach fail_after.
	}
}
