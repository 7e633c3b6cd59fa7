package redact

import (
	"slices"
	"strings"
)

// An anchor is a line that an excerpt keeps. The lines below it come next, and with above those above.
type anchor struct {
	line  int
	above bool
}

// findAnchors returns the lines that say most about a failure, the most telling first.
func findAnchors(lines []string) []anchor {
	const none = -1
	// Of the lines that name an exception, thrown is the first and cause the deepest. Python prints a
	// chain the other way round, and each exception after its frames.
	first, last, thrown, cause, firstRaised, lastRaised, lastHeading := none, none, none, none, none, none, none
	inTraceback, inFrames, heading := false, false, none
	for i, line := range lines {
		text, indented := unindent(line)
		if text == "" || text == ellipsis {
			continue
		}
		if first == none {
			first = i
		}
		last = i
		frame := indented && hasAnyPrefix(text, "at ", "from ") && !inTraceback || hasAnyPrefix(text, "#0 ", "stack traceback:")
		switch {
		case strings.HasPrefix(text, `File "`) || strings.HasSuffix(text, "(most recent call last):"):
			inTraceback = true
		case inTraceback && !indented:
			inTraceback, lastRaised = false, i
			if firstRaised == none {
				firstRaised = i
			}
		case namesCause(text, indented):
			cause, heading = i, i
		case hasAnyPrefix(text, "panic: ", "fatal error: ") || strings.Contains(text, " panicked at "):
			if thrown == none {
				thrown = i
			}
		case frame && !inFrames:
			lastHeading = heading
			if thrown == none {
				thrown = heading
			}
		case !indented && !frame:
			heading = i
		}
		inFrames = frame
	}
	var anchors []anchor
	for _, a := range []anchor{
		{first, false}, {cause, false}, {lastRaised, true}, {firstRaised, true}, {thrown, false}, {lastHeading, false},
		// Where no runtime is recognised, the last words are the best guess.
		{last, max(cause, lastRaised, thrown) == none},
	} {
		if a.line != none && !slices.ContainsFunc(anchors, func(b anchor) bool { return a.line == b.line }) {
			anchors = append(anchors, a)
		}
	}
	return anchors
}

// namesCause knows Java, .NET and Node.js. Java indents the causes of what it only suppressed.
func namesCause(text string, indented bool) bool {
	return !indented && strings.Contains(text, "Caused by:") || strings.Contains(text, "---> ") || strings.Contains(text, "[cause]: ")
}

// unindent returns a line without the space around it, or the bar beside a Python exception group.
func unindent(line string) (text string, indented bool) {
	line = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(line, `\n`), `\r`), " \r\n")
	if barred, ok := strings.CutPrefix(strings.TrimLeft(line, " "), "| "); ok {
		line = barred
	}
	text = strings.TrimLeft(strings.TrimPrefix(line, `\t`), " \t")
	return text, len(text) < len(line)
}
