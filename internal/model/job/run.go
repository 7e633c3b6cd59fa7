package job

import (
	"cmp"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const (
	// Slack allows for the errors of a run being dated a little outside its start and end.
	Slack = 5 * time.Second
	// longestUnknownRun is how far back a run is taken to reach if nothing shows when it began.
	longestUnknownRun = time.Hour
)

// A Run is one run of a job, as far as it takes to tell which errors it logged.
type Run struct {
	// ID is empty unless the job gave one.
	ID       string
	From, To time.Time
}

// FailedRun returns the run that a job_failed alert is about.
func FailedRun(a alert.Alert) Run {
	return Run{ID: a.RunID, From: cmp.Or(a.RunStartedAt, a.LatestSeen.Add(-longestUnknownRun)), To: a.LatestSeen.Add(Slack)}
}

// Logged reports whether the run logged an error of that time and run id. Ids decide if both have one.
func (r Run) Logged(at time.Time, runID string) bool {
	if r.ID != "" && runID != "" {
		return r.ID == runID
	}
	return !at.Before(r.From) && !at.After(r.To)
}
