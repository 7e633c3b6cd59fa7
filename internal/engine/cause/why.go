package cause

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxWhy leaves room for what failed in the shortest title that a chat allows.
const maxWhy = 140

var (
	// complaint matches the words in which programs say that something went wrong.
	complaint = regexp.MustCompile(`(?i)(?:error|exception)\b|\b(?:err|fatal|panic(?:ked)?|fail(?:s|ed|ure)?|cannot|can't|could not|couldn't|unable|` +
		`denied|refused|rejected|forbidden|unauthorized|invalid|missing|not found|no such|no space|does not exist|timed out|timeout|` +
		`exceeded|unreachable|unavailable|killed|segmentation fault|out of memory|deadlock|corrupt(?:ed)?|(?:is|disk) full)\b`)
	// allClear matches a count of no failures, which is not a complaint.
	allClear = regexp.MustCompile(`(?i)\b(?:0|no|without) (?:errors?|fail\w*)|(?:errors?|fail\w*)[=:] ?0\b`)
	// bareFrame matches the frames that filler does not: Go's relative paths, and Rust's numbered functions.
	bareFrame = regexp.MustCompile(`^\s+(?:\S+:\d+(?: \+0x[0-9a-f]+)?$|\d+: \S*::)`)
	// signOff matches the closing words of tar, make, npm and rsync, which only point to an error above.
	signOff = regexp.MustCompile(`Error is not recoverable|due to previous errors|\*\*\* \[.*\] Error \d+$|^rsync error: |^npm (?:error|ERR!)`)
	// sourceExcerpt matches what Node.js prints before an uncaught error: a place, its line of source and a caret.
	sourceExcerpt = regexp.MustCompile(`^\S+:\d+\r?\n.*\n\s*\^+\s*\n`)
	// progress matches a line that announces a step, such as "Loading accounts".
	progress = regexp.MustCompile(`^\w+ing\b|(?:\.\.\.|…)$`)
)

// Why says in one short line what went wrong, or "" if the alert does not show that. It reads only
// the alert's own text, which is already redacted.
func Why(a alert.Alert) string {
	var why string
	if a.Type == alert.TypeFailed {
		why = whyOfOutput(a.LatestError)
	} else {
		why = whyOfError(a)
	}
	return redact.Excerpt(strings.Join(strings.Fields(cmp.Or(why, Class(a))), " "), maxWhy)
}

// Headline joins what failed and why, either of which may be empty.
func Headline(what, why string) string {
	if what == "" || why == "" {
		return what + why
	}
	return what + ": " + why
}

// whyOfError returns a logged error's first line or, if that only opens a traceback, its last.
func whyOfError(a alert.Alert) string {
	a.LatestError = sourceExcerpt.ReplaceAllString(strings.TrimSpace(a.LatestError), "")
	first, _, hasMore := strings.Cut(a.LatestError, "\n")
	first = strings.TrimSpace(first)
	if !hasMore {
		return first
	}
	said := Lines(a)
	switch {
	case len(said) == 0 || strings.Contains(said[0], "\n"): // All of it is filler.
		return first
	case strings.HasPrefix(first, "Traceback"):
		return said[len(said)-1]
	case first == said[0] || filler.MatchString(first):
		return completed(said[0], said[1:])
	}
	return first
}

// completed adds the next line to one that only introduces it, as Rust's "panicked at main.rs:2:5:" does.
func completed(line string, following []string) string {
	if strings.HasSuffix(line, ":") && len(following) > 0 {
		return line + " " + following[0]
	}
	return line
}

// whyOfOutput returns the last line of a failed run's output that is logged as an error, or has no
// level and sounds like one. Any other last line only says how far the run got, and a
// sign-off counts only if nothing before it does.
func whyOfOutput(output string) (why string) {
	all := slices.DeleteFunc(statements(pythonSource.ReplaceAllString(output, "$1")), bareFrame.MatchString)
	for i, line := range slices.Backward(all) {
		message, severity := messageOf(line)
		if strings.HasPrefix(line, EarlierRun) {
			break
		}
		if severity >= plog.SeverityNumberError || severity == plog.SeverityNumberUnspecified && complains(message, len(all) == 1) {
			if !signOff.MatchString(line) {
				return completed(message, all[i+1:])
			}
			why = message
		}
	}
	return why
}

// complains reports whether a line sounds like an error. One that is alone needs no telling word,
// since a client that reports a failure sends only the error.
func complains(line string, alone bool) bool {
	return complaint.MatchString(allClear.ReplaceAllString(line, "")) || alone && !progress.MatchString(line) && !allClear.MatchString(line)
}

// messageOf returns a line of output without the time, level and fields that a logger put around it.
func messageOf(line string) (string, plog.SeverityNumber) {
	parsed, r := levelParser.Text(line, time.Time{}), record.New()
	parsed.CopyTo(r.Log)
	return cmp.Or(r.Message(), line), parsed.Severity
}
