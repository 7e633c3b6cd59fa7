package backtest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

var dateInName = regexp.MustCompile(`\d{4}-\d\d-\d\d`)

// readText reads a program's own log, as log_tail would.
func (r *reader) readText(in io.Reader) error {
	if len(r.config.tailers) > 0 {
		return fmt.Errorf("to say how its lines are read, %w", tailers.choose(r.config.tailers))
	}
	tail := r.config.Tail
	zone, err := schedule.Zone(cmp.Or(tail.Timezone, r.config.Mapping.Timezone))
	if err != nil {
		return err
	}
	parser, err := logtext.NewParser(logtext.Options{
		Zone: zone, MinSeverity: record.ParseSeverity(tail.MinSeverity), Fields: tail.Fields, Pattern: tail.Pattern,
	})
	if err != nil {
		return err
	}
	add := r.textAdder()
	var addErr error
	lines := parser.NewReader(logtext.Checkpoint{}, func(read *logtext.Record) {
		if addErr == nil {
			addErr = add(read)
		}
	})
	firstDay, err := time.ParseInLocation(time.DateOnly, dateInName.FindString(filepath.Base(r.input.Name)), zone)
	if err != nil {
		firstDay = r.input.Modified
	}
	lines.StartDay(firstDay)

	buffer := make([]byte, headSize)
	for err = nil; err == nil && addErr == nil; {
		var n int
		n, err = in.Read(buffer)
		lines.Feed(buffer[:n], r.input.Modified)
	}
	if !errors.Is(err, io.EOF) {
		return cmp.Or(addErr, err)
	}
	lines.Flush()
	r.noteStats(lines.Stats())
	return addErr
}

// textAdder returns the function that takes each record of a log.
func (r *reader) textAdder() func(*logtext.Record) error {
	logs, log := r.single()
	resource := logs.ResourceLogs().At(0)
	resource.ScopeLogs().At(0).Scope().SetName(logtext.Scope)
	for key, value := range r.config.Tail.Resource {
		resource.Resource().Attributes().PutStr(key, value)
	}
	empty, name := plog.NewLogRecord(), filepath.Base(r.input.Name)
	onlyErrors := r.config.Incident.Counting.CountsOnlyErrors()
	return func(read *logtext.Record) error {
		read.Severity = cmp.Or(read.Severity, r.config.Level)
		if onlyErrors && read.Severity < plog.SeverityNumberError {
			return r.passOver(read.Time)
		}
		r.lines++
		empty.MoveTo(log)
		log.Attributes().PutStr("log.file.name", name)
		log.Attributes().PutStr(record.UID, "line "+strconv.FormatInt(r.lines, 10))
		read.CopyTo(log)
		return r.add(logs, read.Time)
	}
}

func (r *reader) noteStats(stats logtext.Stats) {
	if stats.Leveled == 0 && stats.Lines > 0 && r.config.Level == plog.SeverityNumberUnspecified {
		r.note("no line shows a level; if they are all errors, add --level error")
	}
	if stats.Dateless {
		r.note("times have no date that can be read, so they start from the date in the file's name or of its last change")
	}
	if stats.UnknownZone != "" {
		r.note("several zones are called %s; name yours with --timezone", stats.UnknownZone)
	}
	if stats.Cut > 0 {
		r.note("text that was too long was cut %s", alert.Plural(stats.Cut, "time"))
	}
	if stats.Binary > 0 {
		r.note("binary data was passed over, in %s", alert.Plural(stats.Binary, "line"))
	}
}
