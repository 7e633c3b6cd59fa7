package cause

import (
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// EarlierRun begins each line that is put before a run's output, and that only an earlier run printed.
const EarlierRun = "earlier run: "

// maxUntoldText leaves half of an alert's text to the latest run.
const maxUntoldText = redact.MaxText / 2

// Untold is the lines that a job's failed runs have printed, and no one has heard. It is stored.
type Untold []string

// UntoldIn returns the lines of an alert's text that was held, with those that it had from earlier runs.
func UntoldIn(text string) (untold Untold) {
	for line := range lines(text) {
		untold = untold.With(strings.TrimPrefix(line, EarlierRun))
	}
	return untold
}

// With adds lines, and drops the oldest if there is no room.
func (u Untold) With(more ...string) Untold {
	for _, line := range more {
		if line = redact.Cut(line, maxUntoldText); !slices.Contains(u, line) {
			u = append(u, line)
		}
	}
	for size := len(strings.Join(u, "")); size > maxUntoldText; u = u[1:] {
		size -= len(u[0])
	}
	return u
}

// Before returns the latest run's output, after the lines that neither it nor its error class says.
func (u Untold) Before(class, output string) string {
	earlier := slices.DeleteFunc(slices.Clone(u), func(line string) bool {
		return line == class || Repeats(strings.TrimSuffix(line, "…"), output)
	})
	if len(earlier) == 0 {
		return output
	}
	text := EarlierRun + strings.Join(earlier, "\n"+EarlierRun) + "\n"
	return strings.TrimSpace(text + redact.CutStart(output, max(redact.MaxLabel, redact.MaxText-len(text))))
}
