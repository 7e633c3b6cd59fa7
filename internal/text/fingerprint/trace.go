package fingerprint

import (
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/anyof"
)

const (
	// maxFrames are enough to separate two callers of one helper; outer frames vary with the route to the fault.
	maxFrames = 3
	// maxHeading is the lines kept of the text before the frames.
	maxHeading = 4
)

// frames holds the innermost distinct frames of a section, innermost first.
type frames struct {
	list [maxFrames]frame
	n    int
}

func (fs *frames) add(f frame) {
	switch {
	case slices.Contains(fs.list[:fs.n], f): // the depth of a recursion varies
	case f.innermostLast:
		copy(fs.list[1:], fs.list[:])
		fs.list[0], fs.n = f, min(fs.n+1, maxFrames)
	case fs.n < maxFrames:
		fs.list[fs.n] = f
		fs.n++
	}
}

// A section is one exception of a chain.
type section struct {
	own, borrowed frames
	heading       int    // lines of text so far
	unwritten     string // the latest line past maxHeading
	framed        bool   // a frame has been seen
	python        bool   // the heading follows the frames
	ignored       bool   // Java's suppressed exceptions depend on what was open at the time
}

func (s *section) add(f frame) {
	s.framed, s.python = true, f.innermostLast
	switch {
	case s.ignored:
	case f.origin == panicking:
		// The frames so far belong to the handler that recovered.
		s.own, s.borrowed = frames{}, frames{}
	case f.origin == application:
		s.own.add(f)
	case f.origin == library:
		s.borrowed.add(f)
	}
}

// appendFrames adds the application's frames, or for want of any the libraries'.
func (s *section) appendFrames(dst []byte, record int) []byte {
	fs := &s.own
	if fs.n == 0 {
		fs = &s.borrowed
	}
	for _, f := range fs.list[:fs.n] {
		dst = appendFrame(appendSeparator(dst, record), f)
	}
	return dst
}

// appendTrace adds text of several lines to the record that starts at dst[record].
func appendTrace(dst []byte, record int, text string) []byte {
	var s section
	start := len(dst)
	for first := true; text != "" && len(dst)-record < maxText; first = false {
		var raw string
		raw, text, _ = strings.Cut(text, "\n")
		row, indented := trimRow(raw[:min(len(raw), maxLine)])
		if row == "" {
			continue
		}
		if f, ok := parseFrame(row, text, first); ok {
			dst = appendLine(dst, record, s.unwritten)
			s.unwritten = ""
			s.add(f)
			continue
		}
		switch {
		case strings.HasPrefix(row, "goroutine ") && strings.HasSuffix(row, "]:"):
			if s.framed {
				text = "" // only the first goroutine is the one that failed
			}
		case strings.HasPrefix(row, "STATEMENT:  ") && !first:
			text = "" // PostgreSQL ends with the query, whose values and length vary
		case strings.HasPrefix(row, "Suppressed: "):
			s.ignored = true
		case s.ignored && indented:
		case anyof.HasPrefix(row, "Caused by:", "[cause]:", "---> ", "Rethrow as "), s.python && !indented:
			if s.python {
				dst = s.appendFrames(appendLine(dst, record, row), record)
				s = section{framed: true}
			} else {
				dst = appendLine(s.appendFrames(dst, record), record, row)
				s = section{heading: maxHeading, framed: true}
			}
		case strings.HasPrefix(row, "--- End of inner exception"):
			dst = s.appendFrames(dst, record)
			s = section{framed: true}
		case s.framed, anyof.HasPrefix(row, "Traceback (most", "Exception Group Traceback", "stack traceback:", "[signal "):
		case s.heading == 2 && strings.Trim(row, "^") == "":
			// Node.js shows the place and the source line of an uncaught error before its stack.
			dst, s = dst[:start], section{}
		case s.heading < maxHeading:
			dst = appendLine(dst, record, withoutThread(row))
			s.heading++
			if f, ok := assertionFrame(row); ok {
				s.borrowed.add(f)
			}
		default:
			s.unwritten = row
		}
	}
	return s.appendFrames(dst, record)
}

// trimRow removes the indent, and what Unreal, FiveM and Python's exception groups put before each line.
func trimRow(raw string) (row string, indented bool) {
	if rest, ok := strings.CutPrefix(strings.TrimLeft(raw, " "), "| "); ok {
		raw = rest
	}
	row = strings.TrimSpace(raw)
	indented = at(raw, 0) == ' ' || at(raw, 0) == '\t'
	if anyof.HasPrefix(row, "[", "Log") {
		if head, rest, ok := strings.Cut(row, ": Error:"); ok && (strings.Contains(head, "]Log") || skip(head, 0, alnum) == len(head)) {
			row = rest
		} else if head, rest, ok := strings.Cut(row, "]"); ok && strings.Contains(head, "script:") {
			row = rest
		}
	}
	return trimColours(strings.TrimSpace(row)), indented
}

func trimColours(s string) string {
	for at(s, 0) == '^' && is(at(s, 1), digit) {
		s = s[2:]
	}
	for at(s, len(s)-2) == '^' && is(at(s, len(s)-1), digit) {
		s = s[:len(s)-2]
	}
	return s
}

// withoutThread makes an uncaught Java exception match the same one when logged.
func withoutThread(row string) string {
	if rest, ok := strings.CutPrefix(row, `Exception in thread "`); ok {
		if _, fault, ok := strings.Cut(rest, `" `); ok {
			return fault
		}
	}
	return row
}
