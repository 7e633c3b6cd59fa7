package console

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// Held is what a source can say of a held incident without building its alert. One silence or cause
// may hold many thousands, and every list of the console has to look at them all.
type Held struct {
	Key    string
	Status alert.Status
	Hold   hold.Hold

	Type, Game, Job       string
	Severity              alert.Severity
	FirstSeen, ResolvedAt time.Time

	// Run is that of a job_failed.
	Run job.Run
	// LatestSeen and RunID are those of the latest error. RunID is empty if it may be a poll's.
	LatestSeen time.Time
	RunID      string
	// Unjoined means that it is errors which stand for no failed run.
	Unjoined bool
}

// HeldOf returns the outline of an incident whose alert is at hand.
func HeldOf(key string, status alert.Status, h hold.Hold, a *alert.Alert) Held {
	return Held{
		Key: key, Status: status, Hold: h, Type: a.Type, Game: a.Game, Job: a.Job, Severity: a.Severity,
		FirstSeen: a.FirstSeen, ResolvedAt: a.ResolvedAt, Run: job.FailedRun(*a), LatestSeen: a.LatestSeen, RunID: a.RunID,
	}
}
