package console

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// Incident is an incident as it stands, which may be ahead of the last alert about it.
type Incident struct {
	alert.Alert
	// Source names the poller that feeds it.
	Source string `json:"source,omitempty"`
	Stack  string `json:"stack,omitempty"`
	// Output and LoggedError are the two texts of a failed run and its errors. LatestError is one of them.
	Output      string `json:"output,omitempty"`
	LoggedError string `json:"loggedError,omitempty"`
	// Joined has the key under which heartbeat knows the failed job that is part of this incident.
	Joined string `json:"joined,omitempty"`
	// BrokenJob is that key while the job is broken, even if the two are listed apart.
	BrokenJob string `json:"-"`
	// Fixed means that someone has said that its fault is mended.
	Fixed bool `json:"fixed,omitempty"`
	// ErrorsGroup is the group key of a failed run's errors, since GroupKey may be that of its failure.
	ErrorsGroup string `json:"-"`
	// Faults has the keys of all the faults that it has shown, for a [FaultSource].
	Faults []string `json:"-"`
	// Hold says what keeps it in its component, or did until it resolved.
	Hold     *Hold      `json:"hold,omitempty"`
	Timeline []Decision `json:"timeline,omitempty"`
	// Note says why it does not resolve.
	Note  string  `json:"note,omitempty"`
	Chart []Point `json:"chart,omitempty"`
}

// Hold is what keeps an alert from someone.
type Hold struct {
	Reason hold.Reason `json:"reason"`
	Detail string      `json:"detail"`
	// Until is absent if an event ends it.
	Until time.Time `json:"until,omitzero"`
	// Cause is the key of the incident that inhibits this one.
	Cause string `json:"cause,omitempty"`
}

// Decision is one step of an incident.
type Decision struct {
	At time.Time `json:"at"`
	// Kind is opened, held, told, joined, acknowledged, unacknowledged, resolved or fixed.
	// Told means that an alert left its component.
	Kind string `json:"kind"`
	// Version is that of the incident's last alert.
	Version int64  `json:"version,omitempty"`
	Why     string `json:"why"`
}

// Group is a group of errors that has not met its rule's threshold.
type Group struct {
	// Alert describes its latest window, and has no incident key.
	alert.Alert
	// Shortfall says in plain words what it has, and what the rule needs.
	Shortfall string `json:"shortfall"`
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
	// JobLate means that a run is due, and its grace has not passed.
	JobLate = "late"
	// JobFailed means that the last run was bad, though no incident is open.
	JobFailed = "failed"
	JobOK     = "ok"
	JobNew    = "new"
	JobPaused = "paused"
)

// JobStates lists them.
var JobStates = []string{JobFailing, JobRunning, JobLate, JobFailed, JobOK, JobNew, JobPaused}

// Job is a watched job.
type Job struct {
	// ID tells it from a job that looks the same, as two pollers may.
	ID       string `json:"id,omitempty"`
	Name     string `json:"name"`
	Game     string `json:"game,omitempty"`
	State    string `json:"state"`
	Schedule string `json:"schedule,omitempty"`
	// ScheduleWords says the schedule in English.
	ScheduleWords string `json:"scheduleWords,omitempty"`
	// OpenTypes has the types of its open incidents.
	OpenTypes    []string  `json:"troubles,omitempty"`
	Nodes        int       `json:"nodes,omitempty"`
	Deployment   string    `json:"deployment,omitempty"`
	LastCheckIn  time.Time `json:"lastCheckIn,omitzero"`
	NextDeadline time.Time `json:"nextDeadline,omitzero"`
	// Unwatched is the run or slot whose outcome jobwatch's downtime has hidden, until a later run finishes.
	Unwatched time.Time `json:"unwatched,omitzero"`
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
	// Late is set for a day after `recheck_after` has found rows, or until `overlap` is changed.
	Late *LateRows `json:"late,omitempty"`
	// Retrying is set while the poll that is under way has a request that fails.
	Retrying *Retry `json:"retrying,omitempty"`
	// PausedUntil is the end of a wait that the API has asked for.
	PausedUntil time.Time `json:"pausedUntil,omitzero"`
}

// Retry is a request that has failed, and is tried again.
type Retry struct {
	Failures int       `json:"failures"`
	Error    string    `json:"error"`
	NextTry  time.Time `json:"nextTry"`
}

// LateRows are rows that came later than a poller's `overlap`.
type LateRows struct {
	Rows    int64     `json:"rows"`
	FoundAt time.Time `json:"foundAt"`
	// Seconds is how late the latest of them was at least.
	Seconds float64 `json:"seconds"`
	// OverlapMinutes is an `overlap` that is sure to have covered them all.
	OverlapMinutes int `json:"overlapMinutes"`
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
	// RowsLate are those of the new rows that came later than `overlap`.
	RowsLate int64 `json:"rowsLate,omitempty"`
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
	// Waiting counts the alerts whose escalate_after has not passed. They are no backlog.
	Waiting int `json:"waiting,omitempty"`
	// Reason says why it is paused or failing.
	Reason string `json:"reason,omitempty"`
	// Refused has the recipients of e-mail whom the last delivery did not reach.
	Refused []string `json:"refused,omitempty"`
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
	// Waiting is an alert that has yet to be escalated. Skipped is one that the destination turned out not to need.
	Waiting = "waiting"
	Skipped = "skipped"
	// Unrouted is an alert that no destination takes, and so has none.
	Unrouted = "unrouted"
)

// DeliveryStates lists them.
var DeliveryStates = []string{Pending, Delivered, Failed, Silenced, Folded, Discarded, Waiting, Skipped, Unrouted}

// Delivery is one alert on its way to one destination.
type Delivery struct {
	Key         string    `json:"key"`
	Destination string    `json:"destination"`
	State       string    `json:"state"`
	QueuedAt    time.Time `json:"queuedAt"`
	EndedAt     time.Time `json:"endedAt,omitzero"`
	// Into is the incident key of the message that stands for a folded one.
	Into string `json:"into,omitempty"`
	// Cause is equal in deliveries that have the same cause.
	Cause uint64 `json:"-"`
	// Singles, in the delivery that began a digest, has the incidents that were sent singly before it and that it counts.
	Singles []string `json:"-"`
	// Unannounced means that its digest has news to send, and that the digest's members differ in cause.
	Unannounced bool `json:"-"`
	// Refused has the recipients whom a mail server has refused for good.
	Refused []string `json:"refused,omitempty"`
	// Hold says what keeps it from the destination.
	Hold     *Hold       `json:"hold,omitempty"`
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
