package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/runlog"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// goodOutput is how much of a good run's output is kept. Most runs are good, and redaction takes time.
const goodOutput = 1024

// Runs returns the log of the runs that have ended.
func (w *Watch) Runs() *runlog.Log { return &w.runs }

// logged returns a past run as the log has it, without what it reported.
func (inst *instance) logged(p pastRun) runlog.Run {
	return runlog.Run{At: p.At, Outcome: p.Outcome, Seconds: p.Seconds, ID: p.ID ^ hashOf(inst.Node), Host: inst.Node}
}

// hostOf names the host of an open run, if it is the last that has checked in.
func (inst *instance) hostOf(r run) string {
	if r.Host == hashOf(inst.Place.Host) {
		return inst.Place.Host
	}
	return inst.Node
}

// endUnfinished notes a run that sent no finish, or a slot that had no run.
func (w *Watch) endUnfinished(inst *instance, r run, took time.Duration, how runlog.Outcome) {
	if how == excused && r.SpansDowntime && inst.job.Origin != fromPoller && !inst.job.Paused && !inst.stopped() {
		inst.Unwatched = agenda.Latest(inst.Unwatched, r.Began)
	}
	ended := inst.logged(inst.addPast(r.ID, r.Began, took, how))
	ended.Host = cmp.Or(inst.hostOf(r), inst.Node)
	w.logRun(inst.job, nil, ended)
}

// logFinish logs a finished run, in place of the former word on it if there is one.
func (w *Watch) logFinish(inst *instance, in *arrival, former *pastRun, p pastRun) {
	ended := inst.logged(p)
	ended.ExitStatus = in.ExitStatus
	if in.Host != "" {
		ended.Host = inst.Place.Host
	}
	if in.HasItems() {
		ended.Items = new(in.Items)
	}
	if in.Output != "" {
		limit := goodOutput
		if p.Outcome == failed {
			limit = redact.MaxText
		}
		ended.Output = w.redactor.For(in.record).Tail(in.Output, limit)
	}
	if p.Outcome == succeeded {
		inst.SucceededAt = uint32(in.now.Unix())
	}
	if former == nil {
		w.logRun(inst.job, nil, ended)
	} else {
		w.logRun(inst.job, new(inst.logged(*former)), ended)
	}
}

// logUnpaired logs a finish that ends no open run. Without an id, it is taken for the end of a run
// that has timed out, if nothing has run since.
func (w *Watch) logUnpaired(inst *instance, in *arrival, p pastRun) {
	for _, former := range slices.Backward(inst.Past[:len(inst.Past)-1]) {
		if former.Outcome == timedOut && p.ID == 0 {
			took := cmp.Or(in.Duration, in.now.Sub(time.UnixMilli(former.At)))
			w.logFinish(inst, in, &former, pastRun{ID: former.ID, At: former.At, Seconds: float32(took.Seconds()), Outcome: p.Outcome})
			return
		}
		if former.Outcome != missed {
			break
		}
	}
	w.logLateStart(inst, in, inst.Past[:len(inst.Past)-1])
	w.logFinish(inst, in, nil, p)
}

// logLateStart notes that a run which begins now is that of the slot just missed, unless it is in time for the next.
func (w *Watch) logLateStart(inst *instance, in *arrival, past []pastRun) {
	if !inst.Missing || len(past) == 0 || past[len(past)-1].Outcome != missed || inst.Slot.IsZero() || inst.takesSlot(in) {
		return
	}
	former := inst.logged(past[len(past)-1])
	late := former
	late.Outcome = runlog.Late
	w.logRun(inst.job, &former, late)
}

func (w *Watch) logRun(j *job, former *runlog.Run, ended runlog.Run) {
	if former == nil {
		w.runs.Add(j.key, ended)
	} else {
		w.runs.Revise(j.key, *former, ended)
	}
	if day := runlog.DayOf(time.UnixMilli(ended.At)); day > j.LastLogged {
		j.LastLogged = day
		w.jobs.Put(j.key, j)
	}
}

func (w *Watch) forgetRuns(j *job) {
	if j.LastLogged != 0 {
		j.LastLogged = 0
		w.runs.Forget(j.key)
	}
}

// expireRuns, once a day, deletes the runs of the jobs that have none left to show. Those of any other
// job expire when its next is filed.
func (w *Watch) expireRuns(now time.Time) {
	first := runlog.FirstKept(now)
	if first == w.firstKept {
		return
	}
	w.firstKept = first
	for key, j := range w.jobs.All() {
		if j.LastLogged != 0 && j.LastLogged < first {
			w.forgetRuns(j)
			w.jobs.Put(key, j)
		}
	}
}

// OpenRuns returns the latest of a job's runs that have yet to end, oldest first.
func (w *Watch) OpenRuns(id string) (open []console.RunDetail) {
	j := w.jobs.Get(id)
	if j == nil {
		return nil
	}
	for _, inst := range j.instances {
		for _, r := range inst.Open {
			open = append(open, console.RunDetail{Run: console.Run{At: r.Began.UTC(), Outcome: running}, Host: cmp.Or(inst.hostOf(r), inst.Node)})
		}
	}
	slices.SortFunc(open, func(a, b console.RunDetail) int { return a.At.Compare(b.At) })
	return open[max(0, len(open)-keptRuns):]
}
