package backtest

import (
	"regexp"
	"strings"
	"unicode"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"

	"github.com/jobwatch/jobwatch/internal/text/anyof"
)

const (
	pythonTrace = "Traceback (most recent call last):"
	// A level is among the first levelWords words after the time.
	levelWords = 8
)

var (
	// Node.js begins an uncaught error with its place.
	nodePlace  = regexp.MustCompile(`^(?:/|file://|node:|[A-Z]:\\)\S+:\d+$`)
	errorStart = regexp.MustCompile(`^(?:Uncaught )?[\w.$]*(?:Error|Exception)(?: \[\w+\])?(?::|$)`)
	goCall     = regexp.MustCompile(`^(?:\S+\(.*\)$|goroutine \d|created by |\[signal |exit status \d|runtime stack:|\.\.\.)`)
)

func startsGoCrash(line string) bool { return anyof.HasPrefix(line, "panic: ", "fatal error: ") }

// startsCrash recognises the first line of a runtime's last words.
func startsCrash(line string) bool {
	return startsGoCrash(line) || anyof.HasPrefix(line, "Exception in thread ", "Unhandled exception", "Unhandled Exception") || nodePlace.MatchString(line)
}

func startsError(line string) bool {
	return (strings.Contains(line, "Error") || strings.Contains(line, "Exception")) && errorStart.MatchString(line)
}

func isIndented(line string) bool { return anyof.HasPrefix(line, " ", "\t") }

// Unreal puts a time and a level before each frame.
func isUnrealFrame(line string) bool {
	return strings.Contains(line, ": Error: [Callstack]") || strings.Contains(line, ": Error: 0x")
}

// trace follows the lines of a record, to tell which further ones belong to a stack trace.
type trace struct {
	found  bool
	golang bool
	// python means that the line with the exception is yet to come, as node does for Node.js.
	python, node bool
	// chained means that another exception has been announced.
	chained bool
}

func (t *trace) see(line string) {
	frame := strings.TrimLeft(line, " \t")
	switch {
	case isIndented(line):
		t.found = t.found || anyof.HasPrefix(frame, "at ", `File "`)
	case strings.HasPrefix(line, pythonTrace):
		*t = trace{found: true, python: true}
	case announcesChain(line):
		t.chained = true
	case startsGoCrash(line), strings.HasPrefix(line, "goroutine ") && strings.HasSuffix(line, "]:"):
		t.found, t.golang = true, true
	case nodePlace.MatchString(line):
		t.found, t.node = true, true
	default:
		t.found = t.found || startsCrash(line) || startsError(line) || line == "stack traceback:"
		t.python, t.node = false, t.node && !startsError(line) && !strings.HasPrefix(line, "Node.js v")
	}
}

func announcesChain(line string) bool {
	return anyof.HasPrefix(line, "The above exception was the direct cause", "During handling of the above exception")
}

// ends reports whether the line names the exception of a trace that is under way, and so is no level.
func (t *trace) ends(line string) bool { return (t.python || t.node) && startsError(line) }

// awaits reports whether the line is part of a trace, whatever came before that.
func (t *trace) awaits(line string) bool {
	return isIndented(line) || t.python || t.node || announcesChain(line) || line == "}" ||
		anyof.HasPrefix(line, "Caused by: ", "stack traceback:", "Node.js v", "goroutine ", "> ", "--- End of ") ||
		t.chained && strings.HasPrefix(line, pythonTrace) || t.golang && goCall.MatchString(line)
}

// levelOf finds the level of a line, given as what goes up to the end of its time and the rest.
// A word is one if it is in capitals, set off by punctuation, or the first after the time.
func levelOf(lead, rest string) string {
	if lead == "" && isIndented(rest) {
		return ""
	}
	if word := strings.Trim(lead[:max(0, strings.IndexAny(lead, " :"))], "[]"); isLevel(word) {
		return word
	}
	words := 0
	for end := 0; words < levelWords; words++ {
		skip := strings.IndexFunc(rest[end:], unicode.IsLetter)
		if skip < 0 {
			break
		}
		start := end + skip
		end = len(rest) - len(strings.TrimLeftFunc(rest[start:], unicode.IsLetter))
		word, before, after := rest[start:end], rest[:start], rest[end:]
		if isLevel(word) && !startsError(rest) && (word == strings.ToUpper(word) ||
			words == 0 && lead != "" && !strings.HasPrefix(after, ".") ||
			strings.HasPrefix(after, "]") || strings.HasSuffix(before, "level=") ||
			strings.HasPrefix(after, ":") && (words == 0 || strings.HasSuffix(before, ": ") && strings.Contains(before, "Log"))) {
			return word
		}
		// Without a time, a level comes first or after bracketed fields.
		if lead == "" && words > 0 && !anyof.HasPrefix(rest, "[", "Log") {
			break
		}
	}
	return ""
}

func isLevel(word string) bool {
	return len(word) <= len("informational") && record.ParseSeverity(word) != plog.SeverityNumberUnspecified
}
