package logtext

import (
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	// A level is looked for in the first maxHeader bytes of a line.
	maxHeader = 200
	// A sentence has begun after this many plain words, and a level's name in it is only a word.
	maxProse, maxProseUndated = 3, 1
)

// A header is a pass over the start of a line of plain text.
type header struct {
	text string
	pos  int
	// depth counts the open square brackets, and words those passed outside them.
	depth, words int
	// prose counts the words that read as a sentence, the first of which is at proseStart.
	prose, proseStart int
	indented          bool
	// uptime means that the line begins with a count of seconds, which stands for a time.
	uptime bool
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
		if !h.beginsSentence(start, l.stamp.found || h.uptime) {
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
