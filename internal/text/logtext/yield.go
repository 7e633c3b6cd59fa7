package logtext

import (
	"cmp"
	"encoding/hex"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

func (j *Joiner) yieldEntry(e *entry) {
	if e.isCut {
		j.cut++
	}
	if e.lines > 1 && e.first.text == "{" {
		text, f := e.message(), newFields(j.parser.schema)
		if f.readJSON(text) {
			j.yieldFields(&f, &line{text: text}, &e.wrapper, e.span)
			return
		}
	}
	r := &j.record
	r.Severity = cmp.Or(e.severity(), e.wrapper.severity)
	if !j.wants(r, e.span) {
		return
	}
	j.start(&e.first.stamp, &e.wrapper, e.span)
	r.Message = e.message()
	if r.Severity == e.first.severity {
		r.Level = e.first.level
	}
	j.send()
}

// wants counts a record's lines, and reports whether its severity is high enough.
func (j *Joiner) wants(r *Record, s span) bool {
	if r.Severity != unknown {
		j.leveled += s.lines
	}
	return j.keepsAll || cmp.Or(r.Severity, info) >= j.parser.minSeverity
}

// start resets the record, but for its severity. A wrapper's time is the surer, if it states a zone.
func (j *Joiner) start(own *stamp, w *wrapper, s span) {
	r := &j.record
	*r = Record{Start: s.start, End: s.end, Severity: r.Severity, Attributes: r.Attributes[:0]}
	if w.stamp.zoned || !own.found {
		own = &w.stamp
	}
	r.Time = j.calendar.time(own)
	r.put(record.Host, w.host)
	r.put(record.Service, w.service)
}

func (j *Joiner) send() {
	r := &j.record
	if len(r.Message) > MaxRecord || len(r.Stack) > MaxRecord {
		j.cut++
		r.Message, r.Stack = shortened(r.Message), shortened(r.Stack)
	}
	j.yield(r)
}

func shortened(text string) string { return strings.ToValidUTF8(text[:min(len(text), MaxRecord)], "") }

// yieldFields makes a record of a line of JSON or logfmt, which no other line can go on from.
func (j *Joiner) yieldFields(f *fields, l *line, w *wrapper, s span) {
	r := &j.record
	if f.has(clefField) && f.values[levelField].rank <= numberRank {
		f.values[levelField], f.severity = value{}, info // A number under `level` is the user's own property.
	}
	r.Severity = f.severity
	var inner Record
	if r.Severity == unknown {
		inner = j.readMessage(f)
		r.Severity = cmp.Or(inner.Severity, w.severity)
	}
	if !j.wants(r, s) {
		return
	}
	j.start(&l.stamp, w, s)
	if own := stampOf(f.text(timeField)); own.found && !w.stamp.zoned {
		r.Time = j.calendar.time(&own)
	}
	cause := f.text(causeField)
	r.Level, r.Stack = cmp.Or(f.text(levelField), inner.Level), cmp.Or(f.text(stackField), inner.Stack)
	r.Message = cmp.Or(inner.Message, trimRight(f.text(messageField)), cause, l.text)
	r.Original = l.text
	r.put(record.ExceptionMessage, cause)
	for m := firstAttribute; int(m) < len(f.values); m++ {
		if f.has(m) {
			r.put(f.schema.attributes[m], f.text(m))
		}
	}
	for _, a := range inner.Attributes {
		r.put(a.Name, a.Value)
	}
	if id := f.text(traceIDField); len(id) == hex.EncodedLen(len(r.TraceID)) {
		if _, err := hex.Decode(r.TraceID[:], []byte(id)); err != nil {
			r.TraceID = pcommon.TraceID{}
		}
	}
	j.send()
}

// readMessage finds the level of JSON that has no field for it.
func (j *Joiner) readMessage(f *fields) (inner Record) {
	if f.has(messageField) && j.depth < maxDepth {
		inner = j.parser.text(f.text(messageField), j.calendar.near, j.depth+1)
	}
	if inner.Severity == unknown && (f.has(stackField) || f.has(causeField)) {
		inner.Severity = failure
	}
	return inner
}
