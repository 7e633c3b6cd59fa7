// Package record reads the log records that pass between jobwatch's components.
package record

import (
	"iter"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/text/charset"
)

// The attributes that have a meaning to jobwatch.
const (
	UID              = "log.record.uid"
	Service          = "service.name"
	Environment      = "deployment.environment.name"
	Game             = "game.name"
	Job              = "job.name"
	RunID            = "job.run.id"
	Deployment       = "service.version"
	Host             = "host.name"
	Player           = "user.id"
	ErrorType        = "error.type"
	ExceptionType    = "exception.type"
	ExceptionMessage = "exception.message"
	Stacktrace       = "exception.stacktrace"
	// Original is the line of JSON or logfmt that a record was read from. Redaction finds its private fields there.
	Original = "log.record.original"
	// Fingerprint is the sender's own name for a fault. It stands in for the one made of type, text and stack.
	Fingerprint = "jobwatch.fingerprint"
	// PollSource names the log_poll receiver that read a row or made a check-in.
	PollSource = "poll.source"
	// PollID tells apart pollers of one name that read different endpoints or queries.
	PollID = "poll.id"
	// PollRunID is the id of the poll that read a row. It stands in for a missing RunID.
	PollRunID = "poll.run.id"

	// legacyEnvironment is the name that Environment had before version 1.27 of the conventions.
	legacyEnvironment = "deployment.environment"
	// legacyEventName is where SDKs older than the event name field put it.
	legacyEventName = "event.name"
)

// Record is a log record together with its resource's attributes.
type Record struct {
	Resource pcommon.Map
	Log      plog.LogRecord
	// ResourceLogs and ScopeLogs hold the record. Only OTTL needs them.
	ResourceLogs plog.ResourceLogs
	ScopeLogs    plog.ScopeLogs
}

// New returns an empty record that is in no batch.
func New() Record {
	resourceLogs := plog.NewResourceLogs()
	scopeLogs := resourceLogs.ScopeLogs().AppendEmpty()
	return Record{resourceLogs.Resource().Attributes(), scopeLogs.LogRecords().AppendEmpty(), resourceLogs, scopeLogs}
}

// All yields every record of a batch, in order.
func All(logs plog.Logs) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, resourceLogs := range logs.ResourceLogs().All() {
			resource := resourceLogs.Resource().Attributes()
			for _, scopeLogs := range resourceLogs.ScopeLogs().All() {
				for _, log := range scopeLogs.LogRecords().All() {
					if !yield(Record{resource, log, resourceLogs, scopeLogs}) {
						return
					}
				}
			}
		}
	}
}

// NewBatch returns an empty batch and the slice to which its records are appended.
func NewBatch() (plog.Logs, plog.LogRecordSlice) {
	logs := plog.NewLogs()
	return logs, logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
}

// Value returns an attribute of the record, or else of its resource.
func (r Record) Value(key string) (pcommon.Value, bool) {
	if value, ok := r.Log.Attributes().Get(key); ok {
		return value, true
	}
	return r.Resource.Get(key)
}

// Text returns [Record.Value] as text, or "".
func (r Record) Text(key string) string {
	if value, ok := r.Value(key); ok {
		return TextOf(value)
	}
	return ""
}

// EventName returns the name of the event that the record is, or "".
func (r Record) EventName() string {
	if name := r.Log.EventName(); name != "" {
		return name
	}
	if name, ok := r.Log.Attributes().Get(legacyEventName); ok {
		return name.Str()
	}
	return ""
}

// Body returns the body as valid UTF-8, which senders do not ensure.
func (r Record) Body() string { return charset.UTF8(TextOf(r.Log.Body())) }

// Message returns the body as text, with the exception's message if the body lacks it: log bridges
// put "request failed" in one and the cause in the other. It is not redacted.
func (r Record) Message() string {
	body, cause := r.Body(), charset.UTF8(r.Text(ExceptionMessage))
	switch {
	case strings.Contains(body, cause):
		return body
	case strings.Contains(cause, body):
		return cause
	}
	// The cause goes on the first line, which headlines and fingerprints read.
	first, rest, multiline := strings.Cut(body, "\n")
	if multiline {
		return first + ": " + cause + "\n" + rest
	}
	return body + ": " + cause
}

// EnvironmentOf returns the environment that a resource names, or "".
func EnvironmentOf(resource pcommon.Map) string {
	for _, key := range [...]string{Environment, legacyEnvironment} {
		if value, ok := resource.Get(key); ok {
			return TextOf(value)
		}
	}
	return ""
}

// ErrorClass returns the class that the record states, or "".
func (r Record) ErrorClass() string {
	if class := r.Text(ErrorType); class != "" {
		return class
	}
	return r.Text(ExceptionType)
}

// Time returns when the event happened, else when it was observed, else arrival.
func (r Record) Time(arrival time.Time) time.Time {
	switch {
	case r.Log.Timestamp() != 0:
		return r.Log.Timestamp().AsTime()
	case r.Log.ObservedTimestamp() != 0:
		return r.Log.ObservedTimestamp().AsTime()
	}
	return arrival
}

// Severity returns the severity number, or else what the severity text means.
func (r Record) Severity() plog.SeverityNumber {
	if number := r.Log.SeverityNumber(); number != plog.SeverityNumberUnspecified {
		return number
	}
	return ParseSeverity(r.Log.SeverityText())
}
