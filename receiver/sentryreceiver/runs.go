package sentryreceiver

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/protocol"
)

const (
	// maxRuns bounds the runs that a project remembers. The oldest gives way.
	maxRuns = 1000
	// defaultRunLife is how long a run that has no max_runtime may be open, as in heartbeat.
	defaultRunLife = 30 * time.Minute
)

// runs gives an error the job and the run id of the monitor's run in which it was captured, so that
// incident makes one incident of the two. SDKs join them by nothing but a trace id.
type runs struct {
	mu sync.Mutex
	// recent has the runs that are open or have just failed, oldest first.
	recent []run
}

type run struct {
	job, id string
	trace   pcommon.TraceID
	failed  bool
	until   time.Time
	// strict means that its monitor is known to tolerate no bad run. Only then may a trace id alone give it an
	// error, which may be any of its process's and would go untold with a tolerated run.
	strict bool
}

// link takes the check-ins among the reports, and marks the errors.
func (r *runs) link(p protocol.Project, reports []protocol.Report, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent = slices.DeleteFunc(r.recent, func(old run) bool { return now.After(old.until) })
	for _, report := range reports {
		if report.Kind == protocol.CheckIn {
			r.takeCheckIn(report.Record, now)
		} else if report.Fault != 0 && len(r.recent) > 0 {
			r.mark(p, report.Record, now)
		}
	}
}

func (r *runs) takeCheckIn(log plog.LogRecord, now time.Time) {
	c, _ := checkin.FromRecord(record.Record{Resource: pcommon.NewMap(), Log: log}, now) // It was made from a valid one.
	i := slices.IndexFunc(r.recent, func(known run) bool { return known.job == c.Job && known.id == c.RunID })
	hasConfig := c.Schedule.Cron != "" || c.Schedule.Every > 0
	current := run{
		job: c.Job, id: c.RunID, trace: log.TraceID(), until: now.Add(cmp.Or(c.Schedule.MaxRuntime, defaultRunLife)),
		strict: hasConfig && c.Schedule.FailAfter <= 1,
	}
	if i >= 0 {
		current.strict = current.strict || r.recent[i].strict // Some SDKs give the configuration only at the start.
		if c.Status == checkin.Start {
			r.recent[i].strict = current.strict
			return // Its end came first.
		}
		r.recent = slices.Delete(r.recent, i, i+1)
	}
	switch c.Status {
	case checkin.Success:
		return
	case checkin.Failure:
		// An SDK's wrapper reports the failure, and only then lets its caller catch the error.
		current.failed, current.until = true, now.Add(job.Slack)
	}
	r.recent = append(r.recent[max(0, len(r.recent)+1-maxRuns):], current)
}

func (r *runs) mark(p protocol.Project, log plog.LogRecord, now time.Time) {
	if now.Sub(log.Timestamp().AsTime()) > time.Minute {
		return // It was kept from an earlier life of its process.
	}
	name := protocol.Attribute(log, record.Job)
	if name != "" {
		name = p.JobName(name, protocol.Attribute(log, record.Environment))
	}
	var ofTrace, ofJob []run
	for _, known := range r.recent {
		sameJob := job.Fold(known.job) == job.Fold(name)
		if (sameJob || name == "") && known.trace == log.TraceID() && !known.trace.IsEmpty() {
			ofTrace = append(ofTrace, known)
		} else if sameJob {
			ofJob = append(ofJob, known)
		}
	}
	if found, ok := likeliest(ofTrace); ok && (found.strict || name != "") {
		record.PutFields(log.Attributes(), []record.Field{{Key: record.Job, Pointer: &found.job}, {Key: record.RunID, Pointer: &found.id}})
	} else if len(ofJob) > 0 {
		log.Attributes().PutStr(record.Job, ofJob[0].job) // The times say which run it was.
	}
}

// likeliest chooses among the runs of one trace, which is often a whole process: the latest to fail, or else the only one.
func likeliest(candidates []run) (_ run, found bool) {
	for _, candidate := range slices.Backward(candidates) {
		if candidate.failed || len(candidates) == 1 {
			return candidate, true
		}
	}
	return run{}, false
}
