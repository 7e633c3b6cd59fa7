package cause

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/text/logtext"
)

var (
	// nodeProperties matches the last frame of a trace, and the error's plain properties that Node.js prints after it.
	nodeProperties = regexp.MustCompile(`(?m)^( +at .*) \{\n(?: +\w+: .*\n)+\}$`)
	// exceptionName matches what a runtime puts before the message of an exception that no one caught.
	exceptionName = regexp.MustCompile(`^[\w.]*(?:Error|Exception): `)

	// Only a pattern can make options invalid.
	levelParser, _ = logtext.NewParser(logtext.Options{})
)

// statements returns the lines of a program's output that may say why it ended.
func statements(output string) []string {
	all, _ := join(nodeProperties.ReplaceAllString(output, "$1"))
	return all
}

// IsSilent reports whether a program's output says nothing of why it ended.
func IsSilent(output string) bool { return len(statements(output)) == 0 }

// EndsIn reports whether a job's output is about an error that the job logged: it quotes the error,
// and after that only logs below the level of a warning. What came before is taken for the run's progress,
// unless it is marked as from another run, or is a crash: a program may log on its way out.
func EndsIn(output, logged string) bool {
	all := statements(output)
	for _, line := range all {
		if earlier, found := strings.CutPrefix(line, EarlierRun); found && !Repeats(earlier, logged) {
			return false
		}
	}
	for i, line := range slices.Backward(all) {
		if isAbout(line, logged) {
			return isCrash(line) || !slices.ContainsFunc(all[:i], func(earlier string) bool { return isCrash(earlier) && !isAbout(earlier, logged) })
		}
		if !isRoutine(line) {
			break
		}
	}
	return len(all) == 0
}

func isAbout(line, logged string) bool {
	for loggedLine := range lines(logged) {
		if Repeats(loggedLine, line) {
			return true
		}
	}
	return Repeats(line, logged) || isExceptionOf(line, logged)
}

// DiedOf reports whether output ends in an uncaught exception whose message a logged error ends in too.
func DiedOf(output, logged string) bool {
	all := statements(output)
	return len(all) > 0 && isExceptionOf(all[len(all)-1], logged)
}

func isExceptionOf(line, logged string) bool {
	name := exceptionName.FindString(line)
	return name != "" && strings.HasSuffix(logged, " "+line[len(name):])
}

// withoutProgress leaves out what was logged below the level of a warning, if an error was logged after it.
func withoutProgress(all []string) []string {
	for i, line := range slices.Backward(all) {
		if severityOf(line) >= plog.SeverityNumberError {
			return append(slices.DeleteFunc(slices.Clone(all[:i]), isRoutine), all[i:]...)
		}
	}
	return all
}

// isCrash knows an exception or a panic, which is an error though it names no level.
func isCrash(line string) bool {
	read := levelParser.Text(line, time.Time{})
	return read.Level == "" && read.Severity >= plog.SeverityNumberError
}

func isRoutine(line string) bool {
	severity := severityOf(line)
	return severity != plog.SeverityNumberUnspecified && severity < plog.SeverityNumberWarn
}

func severityOf(line string) plog.SeverityNumber { return levelParser.Text(line, time.Time{}).Severity }

// quotesInFields reports whether one line of a text has all of a line's clauses. A structured logger
// prints "save failed: disk full" as a message and an error, each a quoted field of its own.
func quotesInFields(text, line string) bool {
	clauses := strings.Split(strings.TrimSpace(line), ": ")
	for printed := range strings.Lines(strings.ReplaceAll(text, `\"`, `"`)) {
		lacks := func(clause string) bool { return !strings.Contains(printed, clause) }
		if !slices.ContainsFunc(clauses, lacks) {
			return true
		}
	}
	return false
}
