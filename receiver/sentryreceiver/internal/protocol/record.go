package protocol

import (
	"cmp"
	"encoding/hex"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/anyof"
)

// maxTags is the tags of an event, or the attributes of a log, that are kept beside those with a meaning.
const maxTags = 100

// common is what an event and a log both have.
type common struct {
	at                         time.Time
	level                      plog.SeverityNumber
	message                    string
	release, environment, host string
	traceID, spanID            string
	game, job, monitor         string
	user                       player
	tags                       []tag
}

type player struct{ id, username, name, email, address string }

type tag struct{ key, value string }

func (c *common) addTag(key, value string) {
	switch key {
	case "game":
		c.game = value
	case "job":
		c.job = value
	case "monitor.slug":
		c.monitor = value
	}
	// A sender must not speak for jobwatch's own components.
	if key != "" && value != "" && len(c.tags) < maxTags && !anyof.HasPrefix(key, "jobwatch.", "poll.") {
		c.tags = append(c.tags, tag{key, value})
	}
}

// recordOf writes the tags first, so that none replaces a field.
func (q *Request) recordOf(c *common, eventName, id string) plog.LogRecord {
	log := plog.NewLogRecord()
	log.SetEventName(eventName) // With a name, no tag can make it an alert or a check-in.
	log.SetTimestamp(pcommon.NewTimestampFromTime(q.timeOf(c.at)))
	log.SetSeverityNumber(c.level)
	log.SetSeverityText(strings.ToUpper(c.level.String()))
	log.Body().SetStr(c.message)
	setTrace(log, c.traceID, c.spanID)

	attributes := log.Attributes()
	attributes.EnsureCapacity(len(c.tags) + 16)
	for _, t := range c.tags {
		attributes.PutStr(t.key, t.value)
	}
	user := c.user
	if user.address == "{{auto}}" {
		user.address = "" // It asks for the connection's address, which may be a proxy's.
	}
	q.putProject(attributes, id)
	record.PutFields(attributes, []record.Field{
		{Key: record.Game, Pointer: &c.game},
		{Key: record.Job, Pointer: new(cmp.Or(c.job, c.monitor))},
		{Key: record.Deployment, Pointer: &c.release},
		{Key: record.Environment, Pointer: &c.environment},
		{Key: record.Host, Pointer: &c.host},
		// Redaction knows these names, and takes their values out of the record's text too.
		{Key: record.Player, Pointer: new(cmp.Or(user.id, user.username, user.email, user.address))},
		{Key: "user.name", Pointer: &user.username},
		{Key: "user.full_name", Pointer: &user.name},
		{Key: "user.email", Pointer: &user.email},
		{Key: "client.address", Pointer: &user.address},
	})
	return log
}

func (q *Request) putProject(attributes pcommon.Map, id string) {
	record.PutFields(attributes, []record.Field{
		{Key: record.UID, Pointer: new("sentry/" + q.Project.ID + "/" + id)},
		{Key: "sentry.project", Pointer: &q.Project.ID},
		{Key: record.Game, Pointer: &q.Project.Game},
		{Key: record.Service, Pointer: &q.Project.Service},
	})
}

func setTrace(log plog.LogRecord, traceID, spanID string) {
	var trace pcommon.TraceID
	var span pcommon.SpanID
	_, _ = hex.Decode(trace[:], []byte(hexID(traceID, len(trace)))) // hexID has checked both.
	_, _ = hex.Decode(span[:], []byte(hexID(spanID, len(span))))
	log.SetTraceID(trace)
	log.SetSpanID(span)
}

// faultOf returns [Report.Fault] for the record of an event or a log.
func faultOf(log plog.LogRecord, name string) uint64 {
	if log.SeverityNumber() < plog.SeverityNumberError {
		return 0
	}
	parts := []string{name, log.SeverityText()}
	for _, key := range [...]string{record.Service, record.Environment, record.Game, record.Job, record.ErrorType} {
		parts = append(parts, Attribute(log, key))
	}
	return sum(parts...)
}

func sum(parts ...string) uint64 { return xxhash.Sum64String(strings.Join(parts, "\x00")) }

// Attribute returns the text of a record's attribute, or "".
func Attribute(log plog.LogRecord, key string) string {
	if value, ok := log.Attributes().Get(key); ok {
		return value.Str()
	}
	return ""
}
