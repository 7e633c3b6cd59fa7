package logtext

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	// A level is looked for in the first maxHeader bytes of a line.
	maxHeader = 200
	// A sentence has begun after this many plain words, and a level's name in it is only a word.
	maxProse, maxProseUndated = 3, 1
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
	uptime := start > 0 && is(text[start], digit) && at(text, skip(text, start, digit)) == '.'
	padded := start == 0 || text[0] == ' ' && (start <= 2 || uptime)
	h := header{text: text}
	if padded && h.readTime(l, start) {
		l.text = text[skipOne(text, h.pos, ' '):]
	}
	body := trimLeft(l.text)
	if l.stamp.found && l.readUnreal(body) {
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
	case is(text[0], lower) && at(text, skip(text, 0, word|joiner)) == '=' && f.readLogfmt(text):
		l.format = "logfmt"
	default:
		return false
	}
	l.text, l.structured = text, true
	return true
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

// A header is a pass over the start of a line of plain text.
type header struct {
	text string
	pos  int
	// depth counts the open square brackets, and words those passed outside them.
	depth, words int
	// prose counts the words that read as a sentence, the first of which is at proseStart.
	prose, proseStart int
	indented          bool
}

// readTime reads a time at i, which may be in brackets.
func (h *header) readTime(l *line, i int) bool {
	open := at(h.text, i)
	if open == '[' || open == '(' {
		i++
	}
	end := l.stamp.read(h.text, i)
	if end < 0 {
		return false
	}
	switch c := at(h.text, end); {
	case open == '[' && c == ']', open == '(' && c == ')':
		end++
	case open == '[':
		h.depth++
	}
	h.pos = skipOne(h.text, end, ':')
	return true
}

// readLevel takes the first level that stands where a logger would put one.
func (h *header) readLevel(l *line, f *fields) bool {
	text := h.text
	for limit := min(len(text), maxHeader); h.pos < limit; {
		start, c := h.pos, text[h.pos]
		if !is(c, word) {
			if c == '{' && h.prose == 0 && !h.indented {
				return l.readStructured(text[start:], f)
			}
			if !h.passPunctuation(c) {
				return false
			}
			continue
		}
		if !l.stamp.found && !h.indented && h.prose == 0 && start > 0 {
			if end := l.stamp.read(text, start); end >= 0 {
				h.pos, h.words = end, 0
				continue
			}
		}
		h.pos = skip(text, start, word)
		if at(text, h.pos) == '=' && h.depth == 0 && h.words < 2 && at(text, start-1) == ' ' && l.readStructured(text[start:], f) {
			return true
		}
		if h.takeLevel(l, start) {
			return true
		}
		if h.indented || !h.passWord(start, l.stamp.found) {
			break
		}
	}
	return false
}

// passPunctuation reports whether the header can go on after c.
func (h *header) passPunctuation(c byte) bool {
	h.pos++
	switch c {
	case '[':
		h.depth++
	case ']':
		h.depth = max(0, h.depth-1)
	case '"', '\'':
		return h.depth > 0
	case '^': // FiveM's colours
		if is(at(h.text, h.pos), digit) {
			h.pos++
		}
	}
	return true
}

// passWord reports whether the header can go on after the word that began at start.
func (h *header) passWord(start int, dated bool) bool {
	if h.depth > 0 {
		return true
	}
	name := h.text[start:h.pos]
	if !is(name[0], digit) {
		h.words++
	}
	if at(h.text, h.pos) == ' ' && is(at(h.text, h.pos+1), letter) && isAll(name, letter) && (start == 0 || h.text[start-1] == ' ') {
		if h.prose == 0 {
			h.proseStart = start
		}
		// Godot's USER SCRIPT ERROR is one phrase.
		if h.prose == 0 || !isAll(name, upper) {
			h.prose++
		}
	}
	return h.prose <= maxProseUndated || dated && h.prose <= maxProse
}

// takeLevel completes the line if the word from start to h.pos is its level.
func (h *header) takeLevel(l *line, start int) bool {
	name := h.text[start:h.pos]
	if isPostgresDetail(name) && strings.HasPrefix(h.text[h.pos:], ":  ") {
		l.mark, l.text = detail, h.text[start:]
		return true
	}
	severity := record.ParseSeverity(name)
	if severity == unknown && h.depth > 0 && (name == "Message" && at(h.text, h.pos) == ':' || name == "Note") {
		severity = info // BepInEx and MySQL
	}
	if severity == unknown {
		return false
	}
	switch {
	case !h.isLabel(start, l.stamp.found):
		if !h.beginsSentence(start, l.stamp.found) {
			return false
		}
		l.state(severity, name, h.text[start:])
	case h.prose > 0:
		l.state(severity, name, h.text[h.proseStart:])
	default:
		l.state(severity, name, h.message(l))
	}
	return true
}

func isPostgresDetail(name string) bool {
	switch name {
	case "DETAIL", "HINT", "QUERY", "CONTEXT", "LOCATION", "STATEMENT":
		return true
	}
	return false
}

// isLabel reports whether a level's name is set off as one: by capitals, brackets, bars, tabs or a colon.
func (h *header) isLabel(start int, dated bool) bool {
	text, name := h.text, h.text[start:h.pos]
	before, after := at(text, start-1), at(text, h.pos)
	if len(name) == 3 && strings.EqualFold(name, "log") || len(name) == 7 && strings.EqualFold(name, "display") {
		return after == ':' && at(text, h.pos+1) == ' ' && at(text, h.pos+2) == ' ' // Only PostgreSQL's is a level.
	}
	if isAll(name, upper|digit) {
		inName := before == '.' && after != ':' || after == '.' && is(at(text, h.pos+1), word) || before == '/' && h.depth == 0
		return !inName && before != '=' && after != '='
	}
	if h.indented {
		return false
	}
	lead := trimRight(text[:start])
	opening, closing := at(lead, len(lead)-1), at(text, skip(text, h.pos, space))
	switch {
	case h.depth > 0:
		return closing == ']' && (strings.IndexByte("[:/", opening) >= 0 || is(opening, digit|upper) && before == ' ') || closing == ':' && opening == '['
	case opening == '|' && closing == '|', before == '\t' && after == '\t', before == '<' && after == '>':
		return true
	}
	first := h.words == 0 || h.prose == 0 && before == ' ' && (opening == ':' || opening == ']' || opening == '|') && isUsualLevel(name)
	return first && (after == ':' && at(text, h.pos+1) != ':' || dated && h.words == 0 && (after == '\t' || closing == '[' || closing == '|'))
}

// beginsSentence recognises "Error saving world" and "12:00:04 warn slow tick", but not "Critical hit".
func (h *header) beginsSentence(start int, dated bool) bool {
	name := h.text[start:h.pos]
	// In Python's `name - LEVEL - message`, a logger can have a level's name.
	if rest, ok := strings.CutPrefix(h.text[h.pos:], " - "); ok {
		if next, _, ok := strings.Cut(rest, " - "); ok && record.ParseSeverity(next) != unknown {
			return false
		}
	}
	return h.words == 0 && h.depth == 0 && !h.indented && at(h.text, h.pos) == ' ' && isUsualLevel(name) &&
		(dated || name == "Error" || name == "Fatal")
}

func isUsualLevel(name string) bool {
	for _, usual := range [...]string{"debug", "info", "warn", "warning", "error", "fatal"} {
		if strings.EqualFold(name, usual) {
			return true
		}
	}
	return false
}

// message returns what follows the level, without the rest of its brackets and any time.
func (h *header) message(l *line) string {
	text, level := h.text, h.pos
	if end := strings.IndexByte(text[h.pos:], ']'); h.depth > 0 && end >= 0 {
		h.pos += end + 1
	}
	h.pos = skipSeparators(text, h.pos)
	if !l.stamp.found && h.readTime(l, h.pos) {
		h.pos = skipSeparators(text, skipOne(text, h.pos, ']'))
	}
	if h.pos == len(text) && h.words > 0 && level == len(text) {
		return trimLeft(l.text) // The level ends a phrase, as in "payout: FAIL".
	}
	return withoutNginxIDs(text[h.pos:])
}

func skipSeparators(text string, i int) int {
	for i < len(text) {
		switch c := text[i]; {
		case c == ' ' || c == ':' || c == '\t' || c == '|' || c == '>':
		case c == '-' && (at(text, i+1) == ' ' || at(text, i+1) == '-' && at(text, i+2) == ' '):
		default:
			return i
		}
		i++
	}
	return i
}

// withoutNginxIDs removes the process, thread and connection from `31#31: *7 message`.
func withoutNginxIDs(message string) string {
	process := skip(message, 0, digit)
	if at(message, process) != '#' || process == 0 {
		return message
	}
	rest, ok := strings.CutPrefix(message[skip(message, process+1, digit):], ": ")
	if !ok {
		return message
	}
	if at(rest, 0) == '*' {
		return trimLeft(rest[skip(rest, 1, digit):])
	}
	return rest
}
