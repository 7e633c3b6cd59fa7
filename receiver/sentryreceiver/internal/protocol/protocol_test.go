package protocol

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

var noon = time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)

const (
	someID  = "9ec79c33ec9942ab8353589fcb2e04dc"
	traceID = "743ad8bbfdd84e99bc38b4729e2864de"
)

func newRequest() *Request {
	return &Request{Project: Project{ID: "1", Game: "arena-eu", Environment: "production"}, Arrival: noon, Reserve: func(int) error { return nil }}
}

func item(itemType, payload string) string {
	return fmt.Sprintf("{\"type\":%q,\"length\":%d}\n%s\n", itemType, len(payload), payload)
}

func readOne(t *testing.T, itemType, payload string) plog.LogRecord {
	t.Helper()
	q := newRequest()
	require.NoError(t, q.ReadEnvelope(strings.NewReader("{}\n"+item(itemType, payload))))
	require.Len(t, q.Reports, 1)
	return q.Reports[0].Record
}

func deflate(data []byte) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(data) // A buffer takes all.
	_ = w.Close()
	return out.Bytes()
}

const dotnetEvent = `{
	"event_id": "9ec79c33-ec99-42ab-8353-589fcb2e04dc", "timestamp": "2026-10-18T13:59:58.1234567+02:00",
	"logentry": {"message": "Payout of {Match} failed", "params": [17]}, "logger": "Arena.Payouts",
	"release": "arena@1.4.0", "environment": "staging", "server_name": "node-7",
	"exception": {"values": [
		{"type": "System.IO.IOException", "value": "disk full", "stacktrace": {"frames": [
			{"function": "Write", "module": "Arena.Ledger", "filename": "Ledger.cs", "lineno": 41, "in_app": true, "vars": {"pin": "kqzv"}, "context_line": "kqzv"},
			{"function": "Flush", "module": "System.IO.FileStream", "in_app": false}]}},
		{"type": "Arena.PayoutException", "value": "not paid", "mechanism": {"type": "generic", "handled": false}}]},
	"contexts": {"trace": {"trace_id": "743ad8bbfdd84e99bc38b4729e2864de", "span_id": "a1b2c3d4e5f60718"}, "device": {"name": "kqzv"}},
	"user": {"id": 42, "username": "zaphod", "email": "z@example.invalid", "ip_address": "{{auto}}", "other": {"a": "kqzv"}},
	"tags": {"job": "payout", "team": "economy", "log.record.uid": "x", "jobwatch.fingerprint": "x", "poll.source": "x"},
	"request": {"url": "kqzv"}, "breadcrumbs": [{"message": "kqzv"}], "extra": {"a": "kqzv"}
}`

func TestAnEventBecomesARecordWithNothingElseOfIt(t *testing.T) {
	log := readOne(t, "event", dotnetEvent)
	assert.Equal(t, "Payout of 17 failed", log.Body().Str())
	assert.Equal(t, plog.SeverityNumberError, log.SeverityNumber())
	assert.Equal(t, noon.Add(-2*time.Second+123456700), log.Timestamp().AsTime())
	assert.Equal(t, traceID+"a1b2c3d4e5f60718", log.TraceID().String()+log.SpanID().String())
	attributes := log.Attributes().AsRaw()
	assert.Len(t, attributes[record.Fingerprint], 16)
	delete(attributes, record.Fingerprint)
	assert.Equal(t, map[string]any{
		"log.record.uid": "sentry/1/" + someID, "sentry.event_id": someID, "sentry.project": "1", "sentry.logger": "Arena.Payouts",
		"game.name": "arena-eu", "job.name": "payout", "job": "payout", "team": "economy",
		"service.version": "arena@1.4.0", "deployment.environment.name": "staging", "host.name": "node-7",
		"user.id": "42", "user.name": "zaphod", "user.email": "z@example.invalid",
		"exception.type": "Arena.PayoutException", "exception.message": "not paid",
		"exception.stacktrace": "Arena.PayoutException: not paid\nCaused by: System.IO.IOException: disk full\n" +
			"    at Flush (System.IO.FileStream) [library]\n    at Write (Ledger.cs:41)",
	}, attributes)
}

func TestEachShapeOfAFieldIsRead(t *testing.T) {
	body := func(log plog.LogRecord) any { return log.Body().Str() }
	level := func(log plog.LogRecord) any { return log.SeverityText() }
	age := func(log plog.LogRecord) any { return noon.Sub(log.Timestamp().AsTime()) }
	attribute := func(key string) func(plog.LogRecord) any {
		return func(log plog.LogRecord) any { return Attribute(log, key) }
	}
	for _, test := range []struct {
		event string
		field func(plog.LogRecord) any
		want  any
	}{
		{`{"message": "a"}`, body, "a"},
		{`{"message": {"formatted": "a 1", "message": "a %s"}}`, body, "a 1"},
		{`{"logentry": {"message": "%(a)s at 5%%", "params": {"a": "x"}}}`, body, "x at 5%"},
		{`{"logentry": {"message": "{1} {0:N2} {2}", "params": ["a", "b"]}}`, body, "b a {2}"},
		{`{"logentry": {"message": "%s, %s, %s, (%s)", "params": [["disk full"], {"slot": 1}, null, ""]}}`, body, `["disk full"], {"slot":1}, null, ()`},
		{`{"logentry": {"message": "` + strings.Repeat("{0}", maxPlaceholders+1) + `", "params": ["a"]}}`, body, strings.Repeat("a", maxPlaceholders) + "{0}"},
		{`{"exception": [{"type": "E"}], "message": null, "user": 7, "tags": "x"}`, body, "E"},
		{`{"exception": {"type": "E", "value": 404}}`, body, "404"},
		{"{\"message\": \"a\xff\", \"extra\": NaN}", body, "aÿ"},
		{`{"tags": [["game", "a"], null, ["job"]]}`, attribute(record.Game), "a"},
		{`{"contexts": {"monitor": {"slug": "a"}}}`, attribute(record.Job), "a"},
		{`{"user": {"email": "z@example.invalid"}}`, attribute(record.Player), "z@example.invalid"},
		{`{"level": "warning"}`, level, "WARN"},
		{`{"level": "loud"}`, level, "ERROR"},
		{`{"level": "error", "exception": [{"mechanism": {"type": "excepthook"}}]}`, level, "FATAL"},
		{`{"timestamp": 1792324799.5}`, age, time.Second / 2},
		{`{"timestamp": "2026-10-18T11:59:00.000000"}`, age, time.Minute},
		{`{"timestamp": 1e300}`, age, time.Duration(0)},
		{`{"timestamp": "0001-01-01T00:00:00Z"}`, age, time.Duration(0)},
		{ // Godot
			`{"exception": {"values": [{"type": "SCRIPT ERROR", "value": "null instance"}]}, "threads": {"values": [{"id": 2},
			{"current": true, "stacktrace": {"frames": [{"function": "_ready", "filename": "res://main.gd", "lineno": 3, "in_app": true}]}}]}}`,
			attribute(record.Stacktrace), "SCRIPT ERROR: null instance\n    at _ready (res://main.gd:3)",
		},
		{ // The native SDK's own signal handler
			`{"exception": {"values": [{"type": "SIGSEGV", "stacktrace": {"frames": [{"instruction_addr": "0x7f001234"}]}}]},
			"debug_meta": {"images": [{"code_file": "/home/zaphod/libgame.so", "image_addr": "0x7f000000", "image_size": 65536}]}}`,
			attribute(record.Stacktrace), "SIGSEGV\n    at +0x1234 (libgame.so)",
		},
	} {
		assert.Equal(t, test.want, test.field(readOne(t, "event", test.event)), test.event)
	}
}

func TestASendersWrongClockIsCorrected(t *testing.T) {
	q := newRequest()
	require.NoError(t, q.ReadEnvelope(strings.NewReader(`{"sent_at": "2020-01-01T00:00:10Z"}`+"\n"+item("event", `{"timestamp": "2020-01-01T00:00:00Z"}`))))
	assert.Equal(t, noon.Add(-10*time.Second), q.Reports[0].Record.Timestamp().AsTime())
}

func TestWhichEventsAreOneFault(t *testing.T) {
	// A frame is a function, which is the application's if it has a capital. The innermost is last.
	event := func(class, value, functions, fingerprint string) string {
		var frames []string
		for i, function := range strings.Fields(functions) {
			frames = append(frames, fmt.Sprintf(`{"function": %q, "filename": "/v%d/a.js", "lineno": %d, "in_app": %t}`, function, len(value), len(value)+i, function < "a"))
		}
		return fmt.Sprintf(`{"fingerprint": [%s], "tags": {"shard": %[2]q}, "exception": [{"type": %[2]q, "value": %q, "stacktrace": {"frames": [%s]}}]}`,
			fingerprint, class, value, strings.Join(frames, ","))
	}
	const usual = `"{{ default }}"`
	for name, test := range map[string]struct {
		a, b string
		same bool
	}{
		"other numbers, lines and directories": {event("E", "match 1", "Pay", ""), event("E", "match 9001", "Pay", ""), true},
		"another library frame":                {event("E", "x", "Pay send", ""), event("E", "x", "retry Pay post write", ""), true},
		"a caller beneath many library frames": {event("E", "x", "Pay a b c d", ""), event("E", "x", "Refund a b c d", ""), false},
		"only library frames":                  {event("E", "x", "a b", ""), event("E", "x", "a c", ""), false},
		"another type":                         {event("E", "x", "Pay", ""), event("F", "x", "Pay", ""), false},
		"another text":                         {event("E", "locked", "Pay", ""), event("E", "full", "Pay", ""), false},
		"its own fingerprint":                  {event("E", "x", "Pay", `"db"`), event("F", "y", "Refund", `"db"`), true},
		"numbers in its own":                   {event("E", "x", "Pay", `"http", 404`), event("E", "x", "Pay", `"http", 500`), false},
		"parts that join alike":                {event("E", "x", "Pay", `"1", "23"`), event("E", "x", "Pay", `"12", "3"`), false},
		"the default alone":                    {event("E", "x", "Pay", ""), event("E", "x", "Pay", `"{{default}}"`), true},
		"the default and the same part":        {event("E", "x 1", "Pay", usual+`, "eu"`), event("E", "x 22", "Pay", usual+`, "eu"`), true},
		"the default and another part":         {event("E", "x", "Pay", usual+`, "eu"`), event("E", "x", "Pay", usual+`, "us"`), false},
		"another default and the same part":    {event("E", "x", "Pay", usual+`, "eu"`), event("E", "x", "Refund", usual+`, "eu"`), false},
		"a tag":                                {event("E", "x", "Pay", `"{{ tags.shard }}"`), event("E", "y", "Refund", `"{{ tags.shard }}"`), true},
		"an unknown variable":                  {event("E", "x", "Pay", `"{{ odd }}"`), event("E", "x", "Refund", `"{{ odd }}"`), false},
	} {
		a, b := Attribute(readOne(t, "event", test.a), record.Fingerprint), Attribute(readOne(t, "event", test.b), record.Fingerprint)
		assert.Equal(t, test.same, a == b, name)
	}
}

func TestEachLogOfABatchIsARecordWithAnIDOfItsOwn(t *testing.T) {
	const log = `{"timestamp": 1792324799, "level": "error", "body": "shop closed", "attributes": {"game": {"value": "arena-us", "type": "string"},
		"sentry.release": {"value": "v4"}, "sentry.message.parameter.0": {"value": "kqzv"}, "shop": {"value": 4, "type": "integer"}}}`
	var ids []string
	for range 2 {
		q := newRequest()
		require.NoError(t, q.ReadEnvelope(strings.NewReader("{}\n"+item("log", `{"items": [`+log+`,`+log+`]}`))))
		for _, report := range q.Reports {
			attributes := report.Record.Attributes().AsRaw()
			assert.Subset(t, attributes, map[string]any{"game.name": "arena-us", "service.version": "v4", "shop": "4"})
			assert.NotContains(t, fmt.Sprint(attributes), "kqzv")
			ids = append(ids, Attribute(report.Record, record.UID))
		}
	}
	assert.NotEqual(t, ids[0], ids[1])
	assert.Equal(t, ids[:2], ids[2:], "a batch that is sent again")
}

func checkInOf(t *testing.T, log plog.LogRecord) checkin.CheckIn {
	c, err := checkin.FromRecord(record.Record{Resource: pcommon.NewMap(), Log: log}, noon)
	require.NoError(t, err)
	return c
}

func TestACheckInRegistersItsJob(t *testing.T) {
	log := readOne(t, "check_in", `{"check_in_id": "`+someID+`", "monitor_slug": "payout", "status": "error", "duration": 1.5, "release": "v4",
		"environment": "staging", "monitor_config": {"schedule": {"type": "crontab", "value": "0 3 * * *"}, "timezone": "Europe/Berlin",
		"checkin_margin": 5, "max_runtime": 90, "failure_issue_threshold": 3, "recovery_threshold": 2}}`)
	assert.Equal(t, checkin.CheckIn{
		ID: "sentry/1/payout (staging)/" + someID + "/failure", Job: "payout (staging)", Game: "arena-eu", Status: checkin.Failure, At: noon,
		RunID: someID, Duration: 1500 * time.Millisecond, Deployment: "v4",
		Schedule: checkin.Schedule{Cron: "0 3 * * *", Timezone: "Europe/Berlin", Grace: 5 * time.Minute, MaxRuntime: 90 * time.Minute, FailAfter: 3, RecoverAfter: 2},
	}, checkInOf(t, log))
}

func TestAnIntervalIsTheLongestThatItCanBe(t *testing.T) {
	for schedule, want := range map[string]time.Duration{
		"10 minute": 10 * time.Minute, "2 hour": 2 * time.Hour, "1 day": day, "2 week": 14 * day,
		"1 month": 31 * day, "3 month": 92 * day, "1 year": 366 * day, "2 year": 731 * day,
		"0 day": 0, "1 fortnight": 0, "99999 year": 0,
	} {
		value, unit, _ := strings.Cut(schedule, " ")
		q := newRequest()
		err := q.ReadEnvelope(strings.NewReader("{}\n" + item("check_in", fmt.Sprintf(
			`{"monitor_slug": "payout", "status": "error", "monitor_config": {"schedule": {"type": "interval", "value": %s, "unit": %q}}}`, value, unit))))
		assert.Equal(t, want == 0, err != nil, schedule)
		require.Len(t, q.Reports, 1, "a bad schedule must not hide the failure")
		assert.Equal(t, want, checkInOf(t, q.Reports[0].Record).Schedule.Every, schedule)
	}
}

var envelopes = []struct {
	name, body string
	reports    int
	err        string
}{
	{"no items", `{}`, 0, ""},
	{"no length and no last newline", "{}\n{\"type\":\"event\"}\n{}", 1, ""},
	{"CRLF and blank lines", "{}\r\n{\"type\":\"event\",\"length\":2}\r\n{}\r\n\r\n", 1, ""},
	{"newlines in a payload", "{}\n" + item("attachment", "a\n{\"type\":\"event\"}\n{}\n") + item("session", "") + item("event", "{\n}"), 1, ""},
	{"a transaction", "{}\n" + item("transaction", dotnetEvent), 0, ""},
	{"every kind", "{}\n" + item("event", dotnetEvent) + item("log", `{"items":[{}]}`) + item("check_in", `{"monitor_slug":"a","status":"ok"}`), 3, ""},
	{"nothing", "", 0, "the envelope's header is not a JSON object"},
	{"a bad item before a good one", "{}\n" + item("event", "kqzv") + item("event", "{}"), 1, "an event is not a JSON object"},
	{"a short item after a good one", "{}\n" + item("event", "{}") + "{\"type\":\"attachment\",\"length\":9000000000000}\nkqzv", 1, "shorter than its length"},
	{"a negative length", "{}\n{\"type\":\"event\",\"length\":-1}\n{}", 0, "not a whole number"},
	{"no type", "{}\n{}\n{}", 0, "has no type"},
	{"an unknown status", "{}\n" + item("check_in", `{"monitor_slug":"a","status":"kqzv"}`), 0, "must be in_progress, ok or error"},
	{"an agent's name", "{}\n" + item("check_in", `{"monitor_slug":"jobwatch.agent","status":"ok"}`), 0, "jobwatch's own"},
	{"deep nesting", "{}\n" + item("event", strings.Repeat(`{"a":`, 301)+"1"+strings.Repeat("}", 301)), 0, "at most 300 levels"},
}

func TestEnvelopesAreReadAsFarAsTheyMakeSense(t *testing.T) {
	for _, test := range envelopes {
		for _, body := range []io.Reader{strings.NewReader(test.body), iotest.OneByteReader(strings.NewReader(test.body))} {
			q := newRequest()
			err := q.ReadEnvelope(body)
			assert.Len(t, q.Reports, test.reports, test.name)
			if test.err == "" {
				assert.NoError(t, err, test.name)
			} else if assert.ErrorContains(t, err, test.err, test.name) {
				assert.NotContains(t, err.Error(), "kqzv")
			}
		}
	}
}

func TestEachLimitIsKept(t *testing.T) {
	large := item("event", `{"a":"`+strings.Repeat("x", MaxItem-10)+`"}`)
	for limit, body := range map[string]string{
		"65536 bytes":   strings.Repeat(" ", maxHeader+1),
		"2097152 bytes": "{}\n" + item("event", strings.Repeat(" ", MaxItem+1)),
		"8388608 bytes": "{}\n" + strings.Repeat(large, 5),
		"1000 items":    "{}\n" + strings.Repeat(item("session", ""), MaxItems+1),
		"2000 records":  "{}\n" + item("log", `{"items":[`+strings.Repeat("{},", MaxRecords)+`{}]}`),
		"100000 commas": "{}\n" + item("event", `{"a":[`+strings.Repeat("0,", maxValues)+`0]}`),
	} {
		err := newRequest().ReadEnvelope(strings.NewReader(body))
		assert.ErrorIs(t, err, ErrTooLarge, limit)
		assert.ErrorContains(t, err, limit)
	}
}

func TestTheStoreEndpointTakesJSONOrZlibInBase64(t *testing.T) {
	for _, body := range []string{dotnetEvent, base64.StdEncoding.EncodeToString(deflate([]byte(dotnetEvent)))} {
		q := newRequest()
		require.NoError(t, q.ReadStore(strings.NewReader(body)))
		assert.Equal(t, someID, q.EventID)
		assert.Len(t, q.Reports, 1)
	}
}

func TestOnlyWhatAnSDKHasLostCountsAsDiscarded(t *testing.T) {
	q := newRequest()
	require.NoError(t, q.ReadEnvelope(strings.NewReader("{}\n"+item("client_report", `{"discarded_events": [
		{"reason": "network_error", "category": "error", "quantity": 3}, {"reason": "before_send", "category": "error", "quantity": 10},
		{"reason": "queue_overflow", "category": "span", "quantity": 100}]}`))))
	assert.EqualValues(t, 3, q.Discarded)
}

func FuzzEnvelope(f *testing.F) {
	for _, test := range envelopes {
		f.Add([]byte(test.body))
	}
	f.Add([]byte("{}\n" + minidumpItem(dump(0x1234)) + item("unreal_report", string(unrealReport("CR1", crashContext)))))
	f.Add([]byte("{}\n" + item("check_in", `{"monitor_slug":"a","status":"ok","duration":1,"monitor_config":{"max_runtime":1,"schedule":{"type":"interval","value":3,"unit":"month"}}}`)))
	f.Fuzz(func(t *testing.T, body []byte) {
		q, piecemeal := newRequest(), newRequest()
		err := q.ReadEnvelope(bytes.NewReader(body))
		assertSound(t, q)
		piecemealErr := piecemeal.ReadEnvelope(iotest.OneByteReader(bytes.NewReader(body)))
		require.Equal(t, fmt.Sprint(err), fmt.Sprint(piecemealErr), "how a body arrives must not matter")
		require.Len(t, piecemeal.Reports, len(q.Reports))
	})
}

// assertSound checks what the pipeline relies on.
func assertSound(t *testing.T, q *Request) {
	for _, report := range q.Reports {
		log := report.Record
		require.NotEmpty(t, Attribute(log, record.UID))
		require.NotZero(t, log.SeverityNumber())
		require.WithinRange(t, log.Timestamp().AsTime(), time.Unix(0, 1), noon)
		written := fmt.Sprint(log.Body().AsString(), log.Attributes().AsRaw())
		require.Equal(t, strings.ToValidUTF8(written, "?"), written)
		if report.Kind == CheckIn {
			require.GreaterOrEqual(t, checkInOf(t, log).Schedule.Every, time.Duration(0))
		} else {
			require.Contains(t, []string{EventName, LogEventName}, log.EventName())
		}
	}
}
