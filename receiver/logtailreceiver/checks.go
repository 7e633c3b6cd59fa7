package logtailreceiver

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/follow"
)

const (
	// unreadableGrace lets a rotation give its new file an owner and a mode.
	unreadableGrace = 5 * time.Second
	// namedFiles is how many files a text names.
	namedFiles = 5
)

// checks finds, after each scan, the failures that keep errors from being seen.
type checks struct {
	receiver    string
	resource    map[string]string
	silentAfter time.Duration
	redactor    redact.Redactor

	unreadableSince map[string]time.Time
	last            map[string]failure
}

// A failure is one that holds now. Until it has held long enough, it only keeps its incident open.
type failure struct {
	alert.Alert
	certain bool
}

// run returns the failures by group key, and whether they differ from those of the last run.
func (c *checks) run(files *follow.Set, grewAt, now time.Time) (failures map[string]failure, changed bool) {
	failures = map[string]failure{}
	unreadableSince := map[string]time.Time{}
	for _, pattern := range files.Patterns {
		if len(pattern.Unreadable) == 0 {
			continue
		}
		since, known := c.unreadableSince[pattern.Glob]
		if !known {
			since = now
		}
		unreadableSince[pattern.Glob] = since
		a := c.alert(alert.TypeLogUnreadable, pattern.Glob, alert.Plural(len(pattern.Unreadable), "log file")+" of "+pattern.Glob+" cannot be read")
		a.LatestError = strings.Join(describeErrors(pattern.Unreadable), "\n")
		failures[a.GroupKey] = failure{a.Redacted(c.redactor), now.Sub(since) >= unreadableGrace}
	}
	if c.silentAfter > 0 && now.Sub(grewAt) >= c.silentAfter {
		a := c.alert(alert.TypeLogSilent, "", fmt.Sprintf("No log file of %s has grown for %v", c.receiver, c.silentAfter))
		failures[a.GroupKey] = failure{a.Redacted(c.redactor), true}
	}
	changed = c.last == nil || !maps.EqualFunc(failures, c.last, func(a, b failure) bool {
		return a.certain == b.certain && a.Summary == b.Summary && a.LatestError == b.LatestError
	})
	c.unreadableSince, c.last = unreadableSince, failures
	return failures, changed
}

// alert names the host, since many nodes may have the same files.
func (c *checks) alert(alertType, glob, summary string) alert.Alert {
	host := c.resource[record.Host]
	return alert.Alert{
		Type: alertType, Severity: alert.Error, GroupKey: alert.GroupKey(alertType, host, c.receiver, glob),
		Summary: summary + " on " + host, Game: c.resource[record.Game], Nodes: 1, NodeNames: []string{host},
		Host: host, Environment: c.resource[record.Environment],
	}
}

// describeErrors gives the cause for the first few paths.
func describeErrors(errs map[string]error) (lines []string) {
	paths := slices.Sorted(maps.Keys(errs))
	for _, path := range paths[:min(len(paths), namedFiles)] {
		text := errs[path].Error()
		if !strings.Contains(text, path) {
			text = path + ": " + text
		}
		lines = append(lines, text)
	}
	if len(paths) > namedFiles {
		lines = append(lines, fmt.Sprintf("%d more", len(paths)-namedFiles))
	}
	return lines
}
