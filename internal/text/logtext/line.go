package logtext

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// A line is what one line says about itself, once it is out of any wrapper.
type line struct {
	// text follows the time and the level. Without a level, it keeps its indent.
	text   string
	format string
	stamp  stamp
	// severity is the level that the line states, and implied the one that its mark stands for.
	severity, implied plog.SeverityNumber
	level             string
	mark              mark
	// category is Unreal's, such as LogNet.
	category string
	// structured means that the line is JSON or logfmt, and has been read into fields.
	structured bool
	// continued means that its wrapper has further lines.
	continued bool
}

// read takes a line that is not blank, and has no space at its end.
func (l *line) read(text string, f *fields) {
	*l = line{text: text, format: "text"}
	if l.readStructured(text, f) || l.readKlog(text) {
		return
	}
	// A padded level or time is the only header that has an indent.
	start := skip(text, 0, space)
	uptime := isUptime(text[start:])
	padded := start == 0 || text[0] == ' ' && (start <= 2 || uptime)
	h := header{text: text, uptime: uptime}
	if padded && h.readTime(l, start) {
		l.text = text[skipOne(text, h.pos, ' '):]
	}
	body := trimLeft(l.text)
	if l.stamp.found && l.readUnreal(body) {
		l.stamp.usuallyUTC = text[0] == '[' && at(text, 5) == '.' // Any other time is a supervisor's.
		return
	}
	// Marks come first, since a trace's lines are full of the names of levels.
	if l.mark, l.implied = leadingMark(body); l.mark != unmarked {
		return
	}
	if !l.stamp.found && l.readUnreal(text) {
		return
	}
	if isException(body) && (!l.stamp.found || !strings.HasPrefix(body, "Error")) {
		l.mark, l.implied = exception, failure
		return
	}
	h.indented = start > 0 && !l.stamp.found && !uptime
	if padded && h.readLevel(l, f) {
		return
	}
	l.readMarks()
}

// isUptime recognises the seconds since the start, with which Factorio begins a line.
func isUptime(text string) bool {
	point := skip(text, 0, digit)
	return point > 0 && at(text, point) == '.' && is(at(text, point+1), digit) && at(text, skip(text, point+1, digit)) == ' '
}

// readMarks is for a line that states no level.
func (l *line) readMarks() {
	body := trimLeft(l.text)
	for _, find := range [...]func(string) (mark, plog.SeverityNumber){leadingMark, shapeMark, innerMark} {
		if l.mark, l.implied = find(body); l.mark != unmarked {
			return
		}
	}
	// An indented failure counts unless it is part of a record that states a level.
	if name := body[:skip(body, 0, upper)]; is(at(body, len(name)), space) || at(body, len(name)) == ':' {
		if severity := record.ParseSeverity(name); severity >= failure {
			l.implied = severity
		}
	}
}

func (l *line) readStructured(text string, f *fields) bool {
	switch {
	case text[0] == '{' && f.readJSON(text):
		l.format = "json"
	case is(text[0], space) && isJSONError(trimLeft(text), f):
		l.format, text = "json", trimLeft(text)
	case is(text[0], lower) && at(text, skip(text, 0, word|joiner)) == '=' && f.readLogfmt(text):
		l.format = "logfmt"
	default:
		return false
	}
	l.text, l.structured = text, true
	return true
}

// isJSONError tells an indented record from an object that another record prints.
func isJSONError(text string, f *fields) bool {
	return at(text, 0) == '{' && f.readJSON(text) && f.severity >= failure
}

// state sets the level that the line states, and the message that follows it.
func (l *line) state(severity plog.SeverityNumber, level, message string) {
	l.severity, l.level, l.text = severity, level, message
	l.mark, l.implied = leadingMark(message)
}

// readKlog reads `E0104 10:00:00.120000       7 room.go:41] message`.
func (l *line) readKlog(text string) bool {
	if at(text, 5) != ' ' || at(text, 8) != ':' || letterLevel(text[0]) == unknown {
		return false
	}
	date, end := number(text, 1, 4, 4)
	_, message, ok := strings.Cut(text, "] ")
	if end < 0 || !ok || l.stamp.readClock(text, 6, false) < 0 {
		return false
	}
	l.format, l.stamp.month, l.stamp.day = "klog", uint8(date/100), uint8(date%100)
	l.state(letterLevel(text[0]), text[:1], message)
	return true
}

// readUnreal reads `[ 17]LogNet: Error: message`. A line that names no verbosity has that of Log.
func (l *line) readUnreal(text string) bool {
	start := 0
	if at(text, 0) == '[' {
		start = skip(text, 1, space|digit) + 1
	}
	hasFrameCount := at(text, start-1) == ']'
	if !hasFrameCount && (!strings.HasPrefix(text, "Log") || !is(at(text, 3), upper)) {
		return false
	}
	end := skip(text, start, word)
	if at(text, end) != ':' || end == start || record.ParseSeverity(text[start:end]) != unknown || isException(text[start:]) {
		return false
	}
	l.format, l.category = "unreal", text[start:end]
	message := trimLeft(text[end+1:])
	name := message[:skip(message, 0, letter)]
	if isUnrealVerbosity(name) && at(message, len(name)) == ':' {
		l.state(record.ParseSeverity(name), name, trimLeft(message[len(name)+1:]))
	} else {
		l.state(info, "", text[start:])
		if m, implied := leadingMark(message); m == banner || m == prelude || m == frame {
			l.mark, l.implied, l.text = m, implied, message
		} else {
			l.mark, l.implied = unmarked, unknown
		}
	}
	// Elsewhere, a program may well outlive a failed assertion.
	if l.mark == prelude && strings.HasPrefix(l.text, "Assertion") {
		l.implied = fatal
	}
	return true
}

func isUnrealVerbosity(name string) bool {
	switch name {
	case "Fatal", "Error", "Warning", "Display", "Log", "Verbose", "VeryVerbose":
		return true
	}
	return false
}
