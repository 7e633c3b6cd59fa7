package logtext

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// Scope is the instrumentation scope of records that have been through a [Reader], and so need no
// second reading if they have no severity.
const Scope = "github.com/jobwatch/jobwatch/receiver/logtailreceiver"

// Record is one entry of a log. Its texts are valid UTF-8, and are not redacted.
type Record struct {
	// Start and End are the offsets in the file of its first byte and of the one after its last.
	// No two records of a file have the same Start. Those of several writers can overlap.
	Start, End int64
	// Severity is unspecified if the record shows none. Level is how the log spells it, if it does.
	Severity plog.SeverityNumber
	Level    string
	// Time is zero if the record shows none.
	Time time.Time
	// Message is what follows the time and the level, with the lines that go on from it.
	Message string
	// Stack is a trace that has a field of its own. In plain text, a trace is part of the message.
	Stack string
	// Original is the line, if it is JSON or logfmt.
	Original   string
	TraceID    pcommon.TraceID
	Attributes []Attribute
}

// put sets an attribute, unless the value is empty.
func (r *Record) put(name, value string) {
	if value == "" {
		return
	}
	for i := range r.Attributes {
		if r.Attributes[i].Name == name {
			r.Attributes[i].Value = value
			return
		}
	}
	r.Attributes = append(r.Attributes, Attribute{name, value})
}

// An Attribute is a field of a record, under the name that it has in OpenTelemetry.
type Attribute struct{ Name, Value string }

// CopyTo writes what the record has into log. It replaces the body, and leaves any severity, time,
// trace id or attribute that log already has.
func (r *Record) CopyTo(log plog.LogRecord) {
	log.Body().SetStr(r.Message)
	if log.SeverityNumber() == plog.SeverityNumberUnspecified {
		log.SetSeverityNumber(r.Severity)
		log.SetSeverityText(r.Level)
	}
	if log.Timestamp() == 0 && !r.Time.IsZero() {
		log.SetTimestamp(pcommon.NewTimestampFromTime(r.Time))
	}
	if !r.TraceID.IsEmpty() && log.TraceID().IsEmpty() {
		log.SetTraceID(r.TraceID)
	}
	putMissing(log.Attributes(), record.Stacktrace, r.Stack)
	putMissing(log.Attributes(), record.Original, r.Original)
	for _, a := range r.Attributes {
		putMissing(log.Attributes(), a.Name, a.Value)
	}
}

func putMissing(attributes pcommon.Map, name, value string) {
	if value == "" {
		return
	}
	if _, ok := attributes.Get(name); !ok {
		attributes.PutStr(name, value)
	}
}
