package console

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// Incident is an incident as it stands, which may be ahead of the last alert about it.
type Incident struct {
	alert.Alert
	// Source names the poller that feeds it.
	Source string `json:"source,omitempty"`
	Stack  string `json:"stack,omitempty"`
	// Note says why it is not told, or does not resolve.
	Note       string    `json:"note,omitempty"`
	Chart      []Point   `json:"chart,omitempty"`
	ResolvedAt time.Time `json:"resolvedAt,omitzero"`
}

// Point is an incident's count at one time.
type Point struct {
	At    time.Time `json:"at"`
	Count int64     `json:"count"`
}

// The states of a job.
const (
	JobFailing = "failing"
	JobRunning = "running"
	JobOK      = "ok"
	JobNew     = "new"
	JobPaused  = "paused"
)

// Job is a watched job.
type Job struct {
	Name     string `json:"name"`
	Game     string `json:"game,omitempty"`
	State    string `json:"state"`
	Schedule string `json:"schedule,omitempty"`
	// OpenTypes has the types of its open incidents.
	OpenTypes    []string  `json:"troubles,omitempty"`
	Nodes        int       `json:"nodes,omitempty"`
	Deployment   string    `json:"deployment,omitempty"`
	LastCheckIn  time.Time `json:"lastCheckIn,omitzero"`
	NextDeadline time.Time `json:"nextDeadline,omitzero"`
	// Runs has the recent runs, oldest first.
	Runs []Run `json:"runs,omitempty"`
}

// Run is a run of a job, or a slot without one.
type Run struct {
	At time.Time `json:"at"`
	// Outcome is running, success, failure, missed, timeout, excused or stale.
	Outcome string  `json:"outcome"`
	Seconds float64 `json:"seconds,omitempty"`
}

// Poller is a log_poll receiver.
type Poller struct {
	Name     string    `json:"name"`
	Cursor   time.Time `json:"cursor,omitzero"`
	NextPoll time.Time `json:"nextPoll,omitzero"`
	// Polls has the recent polls, oldest first.
	Polls []Poll `json:"polls,omitempty"`
}

// Poll is one finished poll.
type Poll struct {
	RunID    string    `json:"runId"`
	At       time.Time `json:"at"`
	Seconds  float64   `json:"seconds"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	Cursor   time.Time `json:"cursor,omitzero"`
	RowsRead int64     `json:"rowsRead"`
	RowsNew  int64     `json:"rowsNew"`
	// RowsUndated were stamped with their arrival.
	RowsUndated int64 `json:"rowsUndated,omitempty"`
	// Class, Error and the start of the Answer describe a failure.
	Class  string `json:"class,omitempty"`
	Error  string `json:"error,omitempty"`
	Answer string `json:"answer,omitempty"`
}

// Destination is a webhook exporter, or its fallback.
type Destination struct {
	Name          string    `json:"name"`
	Format        string    `json:"format"`
	Pending       int       `json:"pending"`
	Failed        int       `json:"failed"`
	OldestPending time.Time `json:"oldestPending,omitzero"`
	PausedUntil   time.Time `json:"pausedUntil,omitzero"`
	FailingSince  time.Time `json:"failingSince,omitzero"`
	// Reason says why it is paused or failing.
	Reason string `json:"reason,omitempty"`
	// Of the kept deliveries that have ended as delivered or failed, OnTime met the deadline.
	OnTime          int     `json:"onTime"`
	Ended           int     `json:"ended"`
	DeadlineSeconds float64 `json:"deadlineSeconds"`
}

// The states of a delivery.
const (
	Pending   = "pending"
	Delivered = "delivered"
	Failed    = "failed"
	Silenced  = "silenced"
	Folded    = "folded"
	Discarded = "discarded"
)

// DeliveryStates lists them.
var DeliveryStates = []string{Pending, Delivered, Failed, Silenced, Folded, Discarded}

// Delivery is one alert on its way to one destination.
type Delivery struct {
	Key         string    `json:"key"`
	Destination string    `json:"destination"`
	State       string    `json:"state"`
	QueuedAt    time.Time `json:"queuedAt"`
	EndedAt     time.Time `json:"endedAt,omitzero"`
	// Into is the incident key of the message that stands for a folded one.
	Into     string      `json:"into,omitempty"`
	Alert    alert.Alert `json:"alert"`
	Attempts []Attempt   `json:"attempts"`
}

// Attempt is one request and its answer.
type Attempt struct {
	At     time.Time   `json:"at"`
	Class  retry.Class `json:"class"`
	Status int         `json:"status,omitempty"`
	// WaitSeconds is the wait that followed.
	WaitSeconds float64 `json:"waitSeconds,omitempty"`
	Answer      string  `json:"answer,omitempty"`
}
