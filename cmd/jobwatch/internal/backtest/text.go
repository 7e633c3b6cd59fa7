package backtest

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// A passage is the lines of one record of plain text.
type passage struct {
	at    time.Time
	level string
	// stamped means that its first line has a time.
	stamped bool
	text    []byte
	trace   trace
}

// severity returns the passage's level, or else what its text shows.
func (p *passage) severity() plog.SeverityNumber {
	if number := record.ParseSeverity(p.level); number != plog.SeverityNumberUnspecified {
		return number
	}
	if p.trace.found {
		return plog.SeverityNumberError
	}
	return plog.SeverityNumberUnspecified
}

// takes reports whether a line without a level goes on with the passage. rest is what follows its time.
func (p *passage) takes(rest string, stamped bool) bool {
	switch number := record.ParseSeverity(p.level); {
	case len(p.text) == 0, startsCrash(rest):
		return false
	case p.trace.awaits(rest):
		return true
	case strings.HasPrefix(rest, pythonTrace):
		// An uncaught error follows whatever was logged last.
		return !p.trace.found && number >= plog.SeverityNumberError
	case startsError(rest) && (number < plog.SeverityNumberWarn || p.trace.golang):
		return false
	}
	return !stamped && (p.stamped || p.level != "")
}

func (p *passage) append(line, rest string) {
	p.trace.see(rest)
	if len(p.text) < fingerprint.MaxInput {
		p.text = append(append(p.text, line...), '\n')
	}
}

func (r *reader) readText(in *bufio.Reader) error {
	zone, err := schedule.Zone(r.config.Mapping.Timezone)
	if err != nil {
		return err
	}
	calendar := newCalendar(r.input, zone)
	logs, log := r.single()
	log.Attributes().PutStr("log.file.name", filepath.Base(r.input.Name))
	var p passage
	judged := false
	finish := func() error {
		if len(p.text) == 0 {
			return nil
		}
		r.lines++
		log.Attributes().PutStr(record.UID, "line "+strconv.FormatInt(r.lines, 10))
		log.Body().SetStr(strings.TrimSpace(string(p.text)))
		log.SetSeverityText(p.level)
		log.SetSeverityNumber(cmp.Or(p.severity(), r.config.Level))
		judged = judged || log.SeverityNumber() != plog.SeverityNumberUnspecified
		if log.SetTimestamp(0); !p.at.IsZero() {
			log.SetTimestamp(pcommon.NewTimestampFromTime(p.at))
		}
		return r.add(logs, p.at)
	}

	for err == nil {
		var line string
		if line, err = readLine(in); line == "" {
			continue
		}
		at, lead, rest := calendar.read(line)
		if lead != "" {
			rest = strings.TrimPrefix(rest, " ")
		}
		level := levelOf(lead, rest)
		if len(p.text) > 0 && isUnrealFrame(rest) || level == "" && p.takes(rest, lead != "") || p.trace.ends(rest) {
			p.append(rest, rest)
			continue
		}
		if err := finish(); err != nil {
			return err
		}
		p = passage{at: at, level: level, stamped: lead != "", text: p.text[:0]}
		p.append(line, rest)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if err := finish(); err != nil {
		return err
	}
	if !judged && r.records > 0 {
		r.note("no line shows a level; if they are all errors, add --level error")
	}
	if calendar.dateless {
		r.note("times have no date that can be read, so they start from the date in the file's name or of its last change")
	}
	return nil
}

// readLine returns a line without colours and trailing space, cut to the size of the buffer.
func readLine(in *bufio.Reader) (string, error) {
	start, err := in.ReadSlice('\n')
	line := string(start)
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = in.ReadSlice('\n')
	}
	// Files that were joined keep their byte-order marks, and one that was truncated starts with zeros.
	return strings.TrimRight(strings.TrimLeft(redact.Plain(line), "\uFEFF\x00"), " \t\r\n"), err
}
