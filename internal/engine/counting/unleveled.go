package counting

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
)

// textReader finds the level, message and fields of records that arrive as raw text, as those of the
// stock file_log, journald and syslog receivers do.
type textReader struct {
	parser *logtext.Parser
	joiner *logtext.Joiner
	// lines are the batch's latest records, all from one stream. The joiner numbers them by position.
	lines  []record.Record
	stream string
	// count is given what was read, with the records that it was read from.
	count func(*logtext.Record, []record.Record)
}

func newTextReader() (*textReader, error) {
	parser, err := logtext.NewParser(logtext.Options{Zone: time.Local})
	if err != nil {
		return nil, err
	}
	t := &textReader{parser: parser}
	t.joiner = parser.NewJoiner(func(read *logtext.Record) { t.count(read, t.lines[read.Start:read.End]) })
	return t, nil
}

// isRaw reports whether a record's text has yet to be read.
func isRaw(r record.Record) bool {
	if r.Log.SeverityNumber() != plog.SeverityNumberUnspecified {
		return isSyslog(r)
	}
	return r.Severity() == plog.SeverityNumberUnspecified && r.ScopeLogs.Scope().Name() != logtext.Scope
}

// isSyslog recognises the syslog receiver's records. Their severity is the priority, which is the same
// for all that a program prints.
func isSyslog(r record.Record) bool {
	switch r.Log.SeverityText() {
	case "info", "notice", "warning", "err":
		_, ok := r.Log.Attributes().Get("facility")
		return ok
	}
	return false
}

// streamOf names what a record is one line of, or returns "" if it stands alone.
func streamOf(r record.Record) string {
	if r.Log.Body().Type() == pcommon.ValueTypeMap {
		if _, ok := r.Log.Body().Map().Get("MESSAGE"); ok {
			return "journald"
		}
		return ""
	}
	if isSyslog(r) {
		return "syslog"
	}
	if path := r.Text("log.file.path"); path != "" {
		return path
	}
	return r.Text("log.file.name")
}

func (t *textReader) add(r record.Record, now time.Time) {
	text, stream := strings.TrimRight(r.Body(), "\r\n"), streamOf(r)
	if stream != t.stream || len(t.lines) > 0 && r.ResourceLogs != t.lines[0].ResourceLogs {
		t.flush()
	}
	t.stream, t.lines = stream, append(t.lines, r)
	if stream != "" && !strings.ContainsAny(text, "\r\n") {
		t.joiner.Add(text, int64(len(t.lines)-1), now)
		return
	}
	t.joiner.Flush()
	read := t.parser.Text(text, now)
	t.count(&read, t.lines[len(t.lines)-1:])
}

func (t *textReader) flush() {
	t.joiner.Flush()
	clear(t.lines)
	t.lines = t.lines[:0]
}

// readText counts a raw record, at the latest when the batch ends.
func (c *Counter) readText(ctx context.Context, r record.Record) {
	if c.text.count == nil {
		c.text.count = func(read *logtext.Record, lines []record.Record) { c.countText(ctx, read, lines) }
	}
	c.text.add(r, c.intake.now)
}

// countText counts a copy of the first line's record, since a batch is shared and must not change.
func (c *Counter) countText(ctx context.Context, read *logtext.Record, lines []record.Record) {
	original := lines[0]
	if read.Severity == plog.SeverityNumberUnspecified {
		read.Severity, read.Level = original.Log.SeverityNumber(), original.Log.SeverityText()
	}
	if read.Severity == plog.SeverityNumberUnspecified {
		read.Severity = logtext.Level("", read.Level)
	}
	if c.onlyErrors && read.Severity < plog.SeverityNumberError {
		return
	}
	r := original
	r.Log = plog.NewLogRecord()
	original.Log.CopyTo(r.Log)
	r.Log.SetSeverityNumber(plog.SeverityNumberUnspecified)
	if original.Log.Body().Type() == pcommon.ValueTypeMap && read.Original == "" {
		read.Original = original.Body() // journald's entries may have fields of their own.
	}
	read.CopyTo(r.Log)

	// Conditions see the body as it came, so that one may still look for a level's name or a key in it.
	copyBodies(lines, r.Log.Body())
	if c.judge(ctx, r) {
		if read.Message != "" {
			r.Log.Body().SetStr(read.Message)
		}
		c.await(r, original)
	}
}

func copyBodies(lines []record.Record, to pcommon.Value) {
	if first := lines[0].Log.Body(); len(lines) == 1 || first.Type() == pcommon.ValueTypeMap {
		first.CopyTo(to)
		return
	}
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Body()
	}
	to.SetStr(strings.Join(texts, "\n"))
}
