package logtext

import (
	"strings"
)

// A verdict says what an entry makes of the next line.
type verdict uint8

const (
	refuse verdict = iota
	accept
	// stray lines are accepted only if a frame follows. Otherwise each is a record of its own, so
	// that what a program happens to print after an error is no part of its fingerprint.
	stray
)

// judge says whether a line goes on with the entry.
func (e *entry) judge(l *line) verdict {
	switch {
	case e.phase == inUnrealPrelude || e.phase == inUnrealReport:
		return e.judgeInUnreal(l)
	case l.severity != unknown:
		// Some loggers put their header before each line of a trace.
		return acceptIf(l.severity == e.first.severity && (l.mark == frame || l.mark == sequel && e.framed))
	}
	indented := is(at(l.text, 0), space)
	switch l.mark {
	case frame:
		return acceptIf(e.phase != usual || !isSyntaxErrorPlace(l.text))
	case call, detail:
		return accept
	case sequel:
		return acceptIf(indented || e.matters() || e.framed)
	case goroutine:
		return acceptIf(e.matters() || e.first.severity == unknown)
	case chain:
		return acceptIf(e.reason != "" || indented)
	case death:
		return acceptIf(e.implied == fatal || l.implied == unknown && e.implied == failure)
	case killed:
		// After other lines, or a report like it, it is that of the next run.
		return acceptIf(e.implied == fatal && len(e.strays) == 0 && !e.died)
	case crash:
		return acceptIf(indented && e.implied == fatal)
	case dump, banner, prelude:
		// Mono has two headings, but the same one again is another crash.
		return acceptIf(e.phase == inDump && at(l.text, 0) != at(e.first.text, 0) || e.phase == inTraceback && indented)
	case traceback:
		// An uncaught error follows whatever was logged last.
		return acceptIf(e.phase == inChain || e.severity() >= failure && !e.framed && !e.excepted && len(e.strays) == 0 ||
			indented && e.phase == inTraceback)
	case exception:
		if !indented {
			return e.judgeException(l)
		}
	case nodePlace:
		if !indented && e.phase != inDump && !e.awaitsText() {
			return refuse
		}
	case unmarked:
	}
	return e.judgeUnmarked(l, indented)
}

func acceptIf(belongs bool) verdict {
	if belongs {
		return accept
	}
	return refuse
}

func (e *entry) judgeException(l *line) verdict {
	switch {
	case e.phase == inTraceback, e.phase == inNodePreamble, e.phase == inDump:
		return accept
	case e.framed, e.excepted, e.afterBlank && !e.first.stamp.found, len(e.strays) > 0, l.stamp.found, l.implied == fatal:
		return refuse
	case e.first.severity != warning:
		return acceptIf(e.first.severity >= failure)
	}
	// Under a warning, an exception is harmless. Java's and .NET's loggers name its package, and those
	// of Node.js give its frames. Unity prints one bare, after a warning that has nothing to do with it.
	switch name := typeName(l.text); {
	case strings.Contains(name, "."):
		return accept
	case strings.HasSuffix(name, "Error") && e.first.stamp.found:
		return stray
	}
	return refuse
}

// awaitsText reports whether the only line so far leaves its message to the next.
func (e *entry) awaitsText() bool {
	return e.lines == 1 && len(e.strays) == 0 && (e.first.text == "" || strings.HasSuffix(e.first.text, ":"))
}

func (e *entry) judgeUnmarked(l *line, indented bool) verdict {
	// Where every line has a time, as from a supervisor, one says nothing of where a record begins.
	dated := l.stamp.found
	switch {
	case indented && len(e.strays) == 0,
		e.phase == inTraceback && (!dated || e.first.stamp.found && e.first.severity == unknown),
		e.phase == inNodePreamble && e.lines < 5,
		e.phase == inDump && !dated && e.lines < maxDumpLines,
		e.awaitsText() && e.matters() && !dated:
		return accept
	case e.inFrames && e.phase == usual:
		// Any frames below this line are those of another failure.
		return refuse
	case len(e.strays) < maxStrays && e.matters() && (!dated || e.phase == inGoroutines):
		return stray
	}
	return refuse
}

// maxDumpLines ends a crash report that the next run's lines cannot be told from.
const maxDumpLines = 200

func (e *entry) judgeInUnreal(l *line) verdict {
	isOwn := l.category == e.first.category && l.severity >= failure || l.category == "" && !l.stamp.found
	switch {
	case l.mark == frame, l.mark == call, l.mark == sequel:
		return accept
	case l.mark == banner:
		return acceptIf(!e.framed && (l.implied != fatal || !strings.HasPrefix(e.first.text, "Ensure")))
	case e.phase == inUnrealReport:
		return acceptIf(isOwn && (!e.framed || l.text == "") && e.lines < maxDumpLines)
	case len(e.strays) < maxStrays && max(l.severity, l.implied) < failure:
		return stray
	}
	return refuse
}
