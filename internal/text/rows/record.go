package rows

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/valyala/fastjson/fastfloat"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/charset"
	"github.com/jobwatch/jobwatch/internal/text/jsontree"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
)

// CopyTo writes the row into an empty log record, and returns about how many bytes of text that
// holds. A row without a time is stamped with its arrival.
func (r *Row) CopyTo(log plog.LogRecord, arrival time.Time) int {
	log.SetObservedTimestamp(pcommon.NewTimestampFromTime(arrival))
	log.SetTimestamp(log.ObservedTimestamp())
	if r.TimeErr == nil {
		log.SetTimestamp(pcommon.NewTimestampFromTime(r.Time))
	}
	if r.Err != nil {
		return r.copyFailure(log)
	}
	r.copyTraceID(log)
	size := r.copyTexts(log)
	for _, a := range r.decoder.paths.extras {
		if value := r.find(a.path...); value.Exists() {
			size += copyValue(value, log.Attributes().PutEmpty(a.name))
		}
	}
	r.copySeverity(log)
	r.readMessage(log)
	return size
}

// texts gathers a record's texts, so that one allocation makes them all.
type texts struct {
	all        []byte
	attributes []span
}

// span is where an attribute's value lies among the texts.
type span struct {
	name       string
	start, end int
}

func (t *texts) add(name string, value Value) {
	// Without the gap, two texts that each have half a character would be valid together.
	start := len(t.all) + 1
	t.all = value.appendLines(append(t.all, ' '))
	t.attributes = append(t.attributes, span{name, start, len(t.all)})
}

// jsonLine returns the first part of Fields.Within that is a line of JSON, as Loki's rows have.
func (r *Row) jsonLine() Value {
	for i := range r.scopes[1:] {
		if part := (Value{r.scopes[1+i].json}); part.is(jsontree.String) && bytes.HasPrefix(part.bytes(), []byte("{")) {
			return part
		}
	}
	return Value{}
}

func (r *Row) copyTexts(log plog.LogRecord) int {
	p, t := &r.decoder.paths, &r.decoder.texts
	t.all, t.attributes = r.message().appendLines(append(t.all[:0], r.uid...)), t.attributes[:0]
	messageEnd := len(t.all)
	for i := range p.texts {
		a := &p.texts[i]
		value := r.findText(a.path)
		// An object, such as a `host` that has only addresses, is meant only by a sole path.
		if !value.Exists() || value.is(jsontree.Object) && len(a.path) > 1 {
			continue
		}
		t.add(a.name, value)
	}
	if line := r.jsonLine(); line.Exists() {
		t.add(record.Original, line)
	}
	all, valid := string(t.all), utf8.Valid(t.all)
	cut := func(start, end int) string {
		if valid {
			return all[start:end]
		}
		return charset.Mend(all[start:end])
	}

	if message := cut(len(r.uid), messageEnd); message != "" {
		log.Body().SetStr(message)
	}
	attributes := log.Attributes()
	attributes.EnsureCapacity(1 + len(t.attributes) + len(p.extras) + spareAttributes)
	attributes.PutStr(record.UID, all[:len(r.uid)])
	for _, a := range t.attributes {
		if value := strings.TrimSpace(cut(a.start, a.end)); value != "" {
			attributes.PutStr(a.name, value)
		}
	}
	return len(all)
}

// spareAttributes leaves room for the source and the run, which a poller adds.
const spareAttributes = 4

// unreadableClass is the error class of a row that cannot be read.
const unreadableClass = "unreadable_row"

func (r *Row) copyFailure(log plog.LogRecord) int {
	log.SetSeverityNumber(plog.SeverityNumberError)
	log.Body().SetStr(r.Err.Error())
	log.Attributes().PutStr(record.UID, string(r.uid))
	log.Attributes().PutStr(record.ErrorType, unreadableClass)
	return len(r.uid) + len(log.Body().Str())
}

func (r *Row) message() Value {
	message := r.findText(r.decoder.paths.message)
	if row := (Value{r.scopes[0].json}); !message.Exists() && !row.isComposite() {
		return row
	}
	return message
}

// copySeverity takes the first alternative that is a known level. Its name tells the scale of a number.
func (r *Row) copySeverity(log plog.LogRecord) {
	for _, route := range r.decoder.paths.severity {
		level := r.find(route)
		if !level.Exists() || level.isComposite() {
			continue
		}
		log.SetSeverityText(charset.Mend(level.Text()))
		log.SetSeverityNumber(logtext.Level(route.path, strings.TrimSuffix(log.SeverityText(), ".0")))
		if log.SeverityNumber() != plog.SeverityNumberUnspecified {
			return
		}
	}
}

// readMessage reads the message as a log line if it is JSON, or if the row should have a level and has
// none. A source without levels sends only errors, whatever their first word. A row whose level stays
// unknown is an error too, which loses no alert.
func (r *Row) readMessage(log plog.LogRecord) {
	if len(r.decoder.paths.severity) == 0 {
		log.SetSeverityNumber(plog.SeverityNumberError)
	}
	message := log.Body().Str()
	if strings.HasPrefix(message, "{") || message != "" && log.SeverityNumber() == plog.SeverityNumberUnspecified {
		line := r.decoder.lines.Text(message, log.Timestamp().AsTime())
		line.Message, line.Level = cmp.Or(line.Message, message), cmp.Or(line.Level, log.SeverityText())
		line.CopyTo(log)
	}
	log.SetSeverityNumber(cmp.Or(log.SeverityNumber(), plog.SeverityNumberError))
}

func (r *Row) copyTraceID(log plog.LogRecord) {
	var id pcommon.TraceID
	text := r.find(r.decoder.paths.traceID...).bytes()
	// Google Cloud puts the project's name before the digits.
	if start := len(text) - hex.EncodedLen(len(id)); start == 0 || start > 0 && text[start-1] == '/' {
		if _, err := hex.Decode(id[:], text[start:]); err == nil {
			log.SetTraceID(id)
		}
	}
}

// copyValue keeps booleans and the numbers that fit. All else becomes text, whose size it returns.
func copyValue(from Value, to pcommon.Value) int {
	text := charset.Mend(from.Text())
	switch from.json.Kind() {
	case jsontree.Number:
		copyNumber(text, to)
	case jsontree.Bool:
		to.SetBool(text == "true")
	default:
		to.SetStr(text)
	}
	return len(text)
}

func copyNumber(text string, to pcommon.Value) {
	if whole, err := fastfloat.ParseInt64(text); err == nil {
		to.SetInt(whole)
	} else if number, err := fastfloat.Parse(text); err == nil && strings.ContainsAny(text, ".eE") {
		to.SetDouble(number)
	} else {
		to.SetStr(text)
	}
}
