package protocol

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"time"

	"github.com/valyala/fastjson"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// EventName marks the record of an event.
const EventName = "sentry.event"

// fatalMechanisms report an exception that ends the process, and their SDKs give it no level or a lower one.
// "handled: false" says less, since web frameworks and game engines set it and carry on.
var fatalMechanisms = []string{"excepthook", "AppDomain.UnhandledException", "UncaughtExceptionHandler", "signalhandler"}

type event struct {
	common
	id                  string
	logger, transaction string
	// exceptions begins with the outermost. A message with a stack has one without type or value.
	exceptions  []exception
	fingerprint []string
	// trace is a stack that came as text.
	trace string
	bytes int
}

func (q *Request) takeEvent(v *fastjson.Value, size int) error {
	if text(v, "type") == "transaction" {
		q.Dropped = append(q.Dropped, "transaction")
		return nil
	}
	if q.event != nil {
		if err := q.finishEvent(); err != nil {
			return err
		}
	}
	q.event = readEvent(v)
	q.event.bytes = size
	return nil
}

func readEvent(v *fastjson.Value) *event {
	trace, user := v.Get("contexts", "trace"), v.Get("user")
	e := &event{
		id: hexID(text(v, "event_id"), 16), logger: text(v, "logger"), transaction: text(v, "transaction"),
		exceptions: readExceptions(v),
		common: common{
			at: instant(v, "timestamp"), level: record.ParseSeverity(text(v, "level")),
			message: cmp.Or(readMessage(v.Get("logentry")), readMessage(v.Get("message"))),
			release: text(v, "release"), environment: text(v, "environment"), host: text(v, "server_name"),
			traceID: text(trace, "trace_id"), spanID: text(trace, "span_id"), monitor: text(v, "contexts", "monitor", "slug"),
			user: player{text(user, "id"), text(user, "username"), text(user, "name"), text(user, "email"), text(user, "ip_address")},
		},
	}
	// Tags are an object, or a list of pairs.
	v.GetObject("tags").Visit(func(key []byte, value *fastjson.Value) { e.addTag(validText(key), text(value)) })
	for _, pair := range v.GetArray("tags") {
		e.addTag(cmp.Or(text(pair, "0"), text(pair, "key")), cmp.Or(text(pair, "1"), text(pair, "value")))
	}
	parts := v.GetArray("fingerprint")
	for _, part := range parts[:min(len(parts), maxTags)] {
		e.fingerprint = append(e.fingerprint, text(part))
	}
	if slices.ContainsFunc(e.exceptions, func(x exception) bool { return slices.Contains(fatalMechanisms, x.mechanism) }) {
		e.level = plog.SeverityNumberFatal
	}
	return e
}

// readMessage reads a string, or a template with its parameters.
func readMessage(v *fastjson.Value) string {
	if whole := cmp.Or(text(v), text(v, "formatted")); whole != "" {
		return whole
	}
	return fill(text(v, "message"), v.Get("params"))
}

// addCrash adds what a crash report says. An exception that the SDK has described itself stays the outermost.
func (e *event) addCrash(crash exception) {
	e.exceptions = append(e.exceptions, crash)
	// Unreal sends a minidump with a failed ensure too, which is no crash.
	e.level = cmp.Or(e.level, plog.SeverityNumberFatal)
}

func (q *Request) reportOf(e *event) Report {
	id := cmp.Or(e.id, q.EventID, newID())
	q.EventID = cmp.Or(q.EventID, id)
	var outermost exception
	if len(e.exceptions) > 0 {
		outermost = e.exceptions[0]
	}
	e.level, e.traceID = cmp.Or(e.level, plog.SeverityNumberError), cmp.Or(e.traceID, q.traceID)
	said := e.message
	e.message = cmp.Or(said, outermost.value, outermost.class, "an event without a message")

	log := q.recordOf(&e.common, EventName, id)
	attributes, stack, name := log.Attributes(), cmp.Or(e.trace, printStack(e.exceptions)), e.name(said)
	record.PutFields(attributes, []record.Field{
		{Key: "sentry.event_id", Pointer: &id},
		{Key: "sentry.logger", Pointer: &e.logger},
		{Key: "sentry.fingerprint", Pointer: &e.fingerprint},
		{Key: record.ExceptionType, Pointer: &outermost.class},
		{Key: record.ExceptionMessage, Pointer: &outermost.value},
		{Key: record.Stacktrace, Pointer: &stack},
		{Key: record.Fingerprint, Pointer: &name},
	})
	if name == "" {
		name = string(fingerprint.Append(nil, e.message, ""))
	}
	return Report{Kind: Event, Record: log, Fault: faultOf(log, name), Bytes: e.bytes + len(stack)}
}

func newID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

// timeOf puts a time of the sender's on this machine's clock.
func (q *Request) timeOf(at time.Time) time.Time {
	corrected := at.Add(q.skew)
	if at.IsZero() || corrected.Unix() <= 0 || corrected.After(q.Arrival) {
		return q.Arrival
	}
	return corrected
}
