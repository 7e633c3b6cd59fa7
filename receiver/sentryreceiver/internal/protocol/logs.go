package protocol

import (
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// LogEventName marks the record of a log.
const LogEventName = "sentry.log"

func (q *Request) readLogs(payload io.Reader) error {
	const what = "a batch of logs"
	data, err := q.keep(what, payload)
	if err != nil {
		return err
	}
	// A log has no id, but a batch that is sent again has the same bytes.
	batchID := fingerprint.Format(fingerprint.Sum(data))
	return parse(what, data, func(v *fastjson.Value) error {
		items := v.GetArray("items")
		if !v.Exists("items") {
			return errors.New(what + " has no items")
		}
		for i, item := range items {
			report := q.reportOfLog(readLog(item), batchID+"/"+strconv.Itoa(i))
			report.Bytes = len(data) / len(items)
			if err := q.add(report); err != nil {
				return err
			}
		}
		return nil
	})
}

func readLog(v *fastjson.Value) *common {
	c := &common{
		at: instant(v, "timestamp"), message: text(v, "body"), traceID: text(v, "trace_id"), spanID: text(v, "span_id"),
		level: cmp.Or(
			record.ParseSeverity(text(v, "level")),
			plog.SeverityNumber(number(v, float64(plog.SeverityNumberFatal4), "severity_number")),
			plog.SeverityNumberInfo),
	}
	v.GetObject("attributes").Visit(func(name []byte, attribute *fastjson.Value) {
		switch key, value := validText(name), text(attribute, "value"); key {
		case "sentry.release":
			c.release = value
		case "sentry.environment":
			c.environment = value
		case "server.address", "sentry.server.address":
			c.host = value
		case "sentry.trace.parent_span_id":
			c.spanID = cmp.Or(c.spanID, value)
		case "user.id":
			c.user.id = value
		case "user.name":
			c.user.username = value
		case "user.email":
			c.user.email = value
		default:
			// The body already has the message's template and parameters.
			if !strings.HasPrefix(key, "sentry.message.") {
				c.addTag(key, value)
			}
		}
	})
	return c
}

func (q *Request) reportOfLog(c *common, id string) Report {
	report := Report{Kind: Log, Record: q.recordOf(c, LogEventName, id)}
	if c.level >= plog.SeverityNumberError {
		report.Fault = faultOf(report.Record, string(fingerprint.Append(nil, c.message, "")))
	}
	return report
}
