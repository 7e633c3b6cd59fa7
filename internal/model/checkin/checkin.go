// Package checkin defines the check-in, a job's report about one of its runs, as a log record.
package checkin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// EventName marks a log record as a check-in.
const EventName = "job.checkin"

// Status says what a check-in reports.
type Status string

// The statuses of a check-in.
const (
	Start   Status = "start"
	Success Status = "success"
	Failure Status = "failure"
	// Log carries output or a schedule, and says nothing about a run.
	Log Status = "log"
	// Missed and Overlap are a scheduler's own word that it skipped a slot, or found the last run
	// still going.
	Missed  Status = "missed"
	Overlap Status = "overlap"
	// Stop says that the sender is shutting down on purpose. Nothing is expected until it is back.
	Stop Status = "stop"
)

// AgentJob is the job name under which an agent says that its node is alive, or is stopping.
const AgentJob = "jobwatch.agent"

// MaxAgentInterval is the longest that an agent may leave between its check-ins.
const MaxAgentInterval = time.Hour

const itemsKey = "job.run.items"

var statuses = []Status{Start, Success, Failure, Log, Missed, Overlap, Stop}

// CheckIn is one report. Only Job and Status are required. It is stored while it waits for the next
// component, so its cbor names and those of its parts must not change.
type CheckIn struct {
	// ID is the same in each repeat of this check-in.
	ID     string `cbor:"ID"`
	Job    string `cbor:"Job"`
	Game   string `cbor:"Game"`
	Status Status `cbor:"Status"`
	// JobKey identifies the job where an agent has masked a part of its name.
	JobKey string `cbor:"JobKey,omitempty"`
	// At is when it happened, by the sender's clock if it gave a time.
	At time.Time `cbor:"At"`

	RunID       string    `cbor:"RunID"`
	RunNumber   int64     `cbor:"RunNumber"`
	ScheduledAt time.Time `cbor:"ScheduledAt"`
	StartedAt   time.Time `cbor:"StartedAt"`
	// Deadline is when the run must have finished.
	Deadline   time.Time     `cbor:"Deadline"`
	Duration   time.Duration `cbor:"Duration"`
	Items      int64         `cbor:"Items"`
	Deployment string        `cbor:"Deployment"`
	Host       string        `cbor:"Host"`
	// ZeroItems tells a run that reported 0 items from one that reported none. See [CheckIn.SetItems].
	ZeroItems bool `cbor:"ZeroItems,omitempty"`

	ExitStatus int64  `cbor:"ExitStatus"`
	ErrorClass string `cbor:"ErrorClass"`
	// Event is the scheduler's name for what happened.
	Event string `cbor:"Event"`
	// Output is the job's output or error. It is not redacted.
	Output string `cbor:"Output"`

	// Create registers an unknown job that has no schedule, as `create=1` does in Healthchecks.
	Create   bool     `cbor:"Create"`
	Schedule Schedule `cbor:"Schedule"`
	Poll     Poll     `cbor:"Poll"`
}

// Schedule registers a job that is not configured. It has either Cron or Every.
type Schedule struct {
	Cron       string        `cbor:"Cron"`
	Every      time.Duration `cbor:"Every"`
	Timezone   string        `cbor:"Timezone"`
	Dialect    string        `cbor:"Dialect"`
	Grace      time.Duration `cbor:"Grace"`
	MaxRuntime time.Duration `cbor:"MaxRuntime"`
	// The rest are as the keys of a configured job.
	Nodes        string        `cbor:"Nodes,omitempty"`
	FailAfter    int64         `cbor:"FailAfter,omitempty"`
	RecoverAfter int64         `cbor:"RecoverAfter,omitempty"`
	MinItems     int64         `cbor:"MinItems,omitempty"`
	SlowAfter    time.Duration `cbor:"SlowAfter,omitempty"`
}

// Poll is set when the job is a log_poll receiver.
type Poll struct {
	// ID says what it reads, and is also the `poll.id` attribute of its rows.
	ID string `cbor:"ID,omitempty"`
	// Source is also the `poll.source` attribute of the rows that it reads.
	Source   string `cbor:"Source"`
	RowsRead int64  `cbor:"RowsRead"`
	RowsNew  int64  `cbor:"RowsNew"`
	// Cursor is the stored cursor.
	Cursor time.Time `cbor:"Cursor"`
}

func (c *CheckIn) fields() []record.Field {
	return []record.Field{
		{Key: record.UID, Pointer: &c.ID},
		{Key: record.Job, Pointer: &c.Job},
		{Key: record.Game, Pointer: &c.Game},
		{Key: "job.digest", Pointer: &c.JobKey},
		{Key: "job.status", Pointer: (*string)(&c.Status)},
		{Key: record.RunID, Pointer: &c.RunID},
		{Key: "job.run.number", Pointer: &c.RunNumber},
		{Key: "job.run.scheduled_at", Pointer: &c.ScheduledAt},
		{Key: "job.run.started_at", Pointer: &c.StartedAt},
		{Key: "job.run.deadline", Pointer: &c.Deadline},
		{Key: "job.run.duration", Pointer: &c.Duration},
		{Key: itemsKey, Pointer: &c.Items},
		{Key: record.Deployment, Pointer: &c.Deployment},
		{Key: record.Host, Pointer: &c.Host},
		{Key: "process.exit.code", Pointer: &c.ExitStatus},
		{Key: record.ErrorType, Pointer: &c.ErrorClass},
		{Key: "job.event", Pointer: &c.Event},
		{Key: "job.create", Pointer: &c.Create},
		{Key: "job.schedule", Pointer: &c.Schedule.Cron},
		{Key: "job.every", Pointer: &c.Schedule.Every},
		{Key: "job.timezone", Pointer: &c.Schedule.Timezone},
		{Key: "job.dialect", Pointer: &c.Schedule.Dialect},
		{Key: "job.grace", Pointer: &c.Schedule.Grace},
		{Key: "job.max_runtime", Pointer: &c.Schedule.MaxRuntime},
		{Key: "job.nodes", Pointer: &c.Schedule.Nodes},
		{Key: "job.fail_after", Pointer: &c.Schedule.FailAfter},
		{Key: "job.recover_after", Pointer: &c.Schedule.RecoverAfter},
		{Key: "job.min_items", Pointer: &c.Schedule.MinItems},
		{Key: "job.slow_after", Pointer: &c.Schedule.SlowAfter},
		{Key: record.PollSource, Pointer: &c.Poll.Source},
		{Key: record.PollID, Pointer: &c.Poll.ID},
		{Key: "poll.rows_read", Pointer: &c.Poll.RowsRead},
		{Key: "poll.rows_new", Pointer: &c.Poll.RowsNew},
		{Key: "poll.cursor", Pointer: &c.Poll.Cursor},
	}
}

// SetItems reports how many items the run handled, which may be 0.
func (c *CheckIn) SetItems(count int64) { c.Items, c.ZeroItems = count, count == 0 }

// HasItems reports whether the run said how many items it handled.
func (c CheckIn) HasItems() bool { return c.Items != 0 || c.ZeroItems }

// Stream implements pending.Message: the check-ins of one job keep their order.
func (c CheckIn) Stream() string { return c.Game + "\x00" + c.Job }

// CopyTo writes the check-in into an empty log record.
func (c CheckIn) CopyTo(log plog.LogRecord) {
	log.SetEventName(EventName)
	if !c.At.IsZero() {
		log.SetTimestamp(pcommon.NewTimestampFromTime(c.At))
	}
	// A failure is INFO too: heartbeat raises its alert, and nothing should count it as an error.
	log.SetSeverityNumber(plog.SeverityNumberInfo)
	if c.Output != "" {
		log.Body().SetStr(c.Output)
	}
	record.PutFields(log.Attributes(), c.fields())
	if c.HasItems() {
		log.Attributes().PutInt(itemsKey, c.Items)
	}
}

// Is reports whether the record claims to be a check-in.
func Is(r record.Record) bool { return r.EventName() == EventName }

// FromRecord reverses [CheckIn.CopyTo]. With an error, the check-in holds what could be read.
func FromRecord(r record.Record, arrival time.Time) (CheckIn, error) {
	c := CheckIn{At: r.Time(arrival), Output: r.Message(), ErrorClass: r.ErrorClass()}
	err := r.ReadFields(c.fields())
	if items, found := r.Value(itemsKey); found {
		c.ZeroItems = items.AsString() == "0"
	}
	c.Status = Status(strings.ToLower(string(c.Status)))
	if c.Job == "" {
		err = errors.Join(err, fmt.Errorf("attribute %s is required", record.Job))
	}
	if !slices.Contains(statuses, c.Status) {
		err = errors.Join(err, fmt.Errorf("attribute job.status must be one of %v", statuses))
	}
	return c, err
}
