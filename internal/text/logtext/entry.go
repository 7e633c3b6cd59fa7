package logtext

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
)

// maxStrays is how many lines of no known shape may come between two parts of a trace.
const maxStrays = 12

// A phase says which lines an entry expects, beyond the usual ones.
type phase uint8

const (
	usual phase = iota
	// inTraceback awaits Python's exception, which comes last, and inChain another traceback.
	inTraceback
	inChain
	// inNodePreamble awaits the error that Node.js prints after its place and its source line.
	inNodePreamble
	inGoroutines
	inDump
	inUnrealPrelude
	inUnrealReport
)

// An entry is a record of plain text whose lines are being gathered.
type entry struct {
	first   line
	wrapper wrapper
	span
	// text has all the lines, once there is more than the first.
	text  []byte
	isCut bool

	implied plog.SeverityNumber
	phase   phase
	// These say what the entry has had: frames, a frame that only a trace has, and an exception's line.
	framed, traced, excepted bool
	afterBlank               bool
	// inFrames means that the latest lines are frames, of a trace in which all are indented.
	inFrames bool
	// died means that a shell has reported the program's end.
	died bool

	// strays follow the span, and are not yet in the text.
	strays []strayLine

	// reason is what a traceback ends with, which goes before it, at traceAt.
	reason  string
	traceAt int
	// preamble is the length of what Node.js prints before the reason, which goes last.
	preamble int
}

type strayLine struct {
	line    line
	wrapper wrapper
	span
}

// A span is some lines of a file.
type span struct{ start, end, lines int64 }

func (e *entry) begin(l *line, w *wrapper, s span) {
	*e = entry{first: *l, wrapper: *w, span: s, text: e.text[:0], strays: e.strays[:0]}
	if l.mark != unmarked || l.implied != unknown {
		e.see(l)
	}
}

func (e *entry) severity() plog.SeverityNumber {
	stated := e.first.severity
	switch {
	case stated == unknown && e.implied == unknown && e.traced:
		return failure
	case stated == unknown, stated >= failure, e.first.category != "" && e.first.level == "":
		return max(stated, e.implied)
	}
	return stated
}

// matters reports whether the entry is, or may become, a warning or worse.
func (e *entry) matters() bool {
	return e.phase != usual || cmp.Or(e.severity(), e.wrapper.severity) >= warning
}

func (e *entry) isMidTrace() bool {
	return e.matters() && (e.phase != usual || e.framed || e.excepted && e.lines > 1 || e.first.mark == crash)
}

// add appends a line that was accepted, after the strays that it shows to belong.
func (e *entry) add(l *line, s span) {
	if e.lines == 1 && e.first.mark != banner {
		e.text = append(e.text, e.first.text[:min(len(e.first.text), MaxRecord)]...)
	}
	goesOn := e.lines == 1 && isDotnetHeading(&e.first) || e.awaitsText() && e.first.mark == crash
	for i := range e.strays {
		e.write("\n", e.strays[i].line.text)
	}
	e.end, e.lines, e.strays = s.end, e.lines+int64(len(e.strays))+s.lines, e.strays[:0]
	before := len(e.text)
	switch indented := is(at(l.text, 0), space); {
	case l.mark == banner && e.phase == inUnrealPrelude:
		// The report repeats the reason.
		e.text, e.first.category = e.text[:0], l.category
	case l.mark == banner, l.text == "":
	case goesOn:
		e.write(" ", trimLeft(l.text))
	case !indented && (l.mark == frame && e.phase != inUnrealReport || e.phase == inTraceback && !endsTraceback(l)):
		// Shippers trim the indent, by which a fingerprint knows these lines.
		e.write("\n\t", l.text)
	case e.afterBlank:
		e.write("\n\n", l.text)
	default:
		e.write("\n", l.text)
	}
	e.afterBlank = false
	if l.mark == traceback && e.reason == "" && e.phase != inTraceback {
		e.traceAt = before
	}
	if l.mark == exception && e.phase == inNodePreamble {
		e.preamble = before
	}
	e.see(l)
}

func (e *entry) write(separator, text string) {
	room := max(0, MaxRecord-len(e.text)-len(separator))
	e.isCut = e.isCut || len(text) > room
	if room > 0 {
		e.text = append(append(e.text, separator...), text[:min(len(text), room)]...)
	}
}

// isDotnetHeading recognises `fail: Arena.Shop[0]`, whose message is on the next line.
func isDotnetHeading(l *line) bool {
	return len(l.level) == 4 && is(l.level[0], lower) && strings.HasSuffix(l.text, "]") && !strings.Contains(l.text, " ")
}

// endsTraceback recognises the name of any Python exception, which need not end in Error.
func endsTraceback(l *line) bool {
	name := typeName(l.text)
	return name != "" && (is(name[0], upper) || strings.Contains(name, ".")) && at(l.text, len(name)) != ' '
}

// see notes what a line of the entry says about the rest.
func (e *entry) see(l *line) {
	if l.severity == unknown || l.mark != exception {
		e.implied = max(e.implied, l.implied)
	}
	switch {
	case e.phase == inTraceback && endsTraceback(l):
		e.phase, e.reason, e.excepted = usual, l.text, true
	case e.phase == inTraceback && e.lines == 2 && e.first.mark == traceback && isPythonMain(l.text),
		e.phase == inNodePreamble && strings.HasPrefix(trimLeft(l.text), "^"):
		e.implied = fatal
	case e.phase == inTraceback && strings.HasPrefix(l.text, "  | ") && isException(l.text[4:]), e.phase == inTraceback && strings.HasPrefix(l.text, "  | ExceptionGroup"):
		e.reason = l.text[4:]
	case e.phase == inTraceback && strings.HasSuffix(l.text, "+------------------------------------"):
		e.phase = usual
	}
	e.inFrames = beginsIndentedFrames(l) || e.inFrames && is(at(l.text, 0), space) && l.mark != sequel
	switch l.mark {
	case frame:
		e.framed, e.traced = true, true
		if e.lines == 1 && isSyntaxErrorPlace(l.text) {
			e.phase = inTraceback
		}
	case call:
		e.framed = true
	case exception, crash:
		e.excepted = l.mark == exception || strings.Contains(l.text, "Exception:") || strings.Contains(l.text, "Error:")
		if e.phase == inNodePreamble {
			e.phase = usual
		}
	case goroutine:
		e.phase = inGoroutines
	case traceback:
		e.phase = inTraceback
	case chain:
		e.phase = inChain
	case nodePlace:
		if e.lines == 1 {
			e.phase = inNodePreamble
		}
	case dump:
		e.phase = inDump
	case banner:
		e.phase = inUnrealReport
	case prelude:
		if e.lines == 1 && e.severity() >= failure {
			e.phase = inUnrealPrelude
		}
	case death:
		if e.lines > 1 {
			e.implied = fatal
		}
	case killed:
		e.phase, e.died = usual, true
	case unmarked, sequel, detail:
	}
}

// beginsIndentedFrames leaves out Go, which puts a function's name above each place, with no indent.
func beginsIndentedFrames(l *line) bool {
	return l.mark == frame && (is(at(l.text, 0), space) && !isGoPlace(trimLeft(l.text)) || l.text == "stack traceback:")
}

// isPythonMain recognises the outermost frame of an exception that nothing caught.
func isPythonMain(frame string) bool {
	return strings.HasSuffix(frame, "in <module>") || strings.HasSuffix(frame, "in _run_module_as_main")
}

// message returns the entry's text with its reason first, since an alert shows only the start.
func (e *entry) message() string {
	if e.lines == 1 {
		return trimLeft(e.first.text)
	}
	text := string(e.text)
	switch {
	case e.preamble > 0:
		text = text[e.preamble:] + "\n" + text[:e.preamble]
	case e.reason != "":
		text = text[:e.traceAt] + "\n" + e.reason + "\n" + strings.TrimLeft(text[e.traceAt:], "\n")
	}
	return cmp.Or(trimLeft(strings.ToValidUTF8(text, "")), e.first.text)
}
