package heartbeat

import (
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxUntoldText leaves half of an alert's text to the latest run.
const maxUntoldText = redact.MaxText / 2

// causes is what the failed runs of one incident have printed, so that a job which is already broken
// and then fails for another reason is told again.
type causes struct {
	Known cause.Known `cbor:"1,keyasint,omitempty"`
	// Untold has the lines that were new since the last alert.
	Untold []string `cbor:"2,keyasint,omitempty"`
	// Count is how many runs have brought something new.
	Count int `cbor:"3,keyasint,omitempty"`
	// IsNews means that Untold has a new cause. Mere variants of a known line wait for the next alert.
	IsNews bool `cbor:"4,keyasint,omitempty"`
}

func (c *causes) markTold() { c.Untold, c.IsNews = nil, false }

func (c *causes) learn(class, output string) {
	classLines, newClass := c.Known.Learn(class)
	outputLines, newOutput := c.Known.Learn(output)
	if newClass || newOutput {
		c.IsNews = true
		c.Count++
	}
	for _, line := range slices.Concat(classLines, outputLines) {
		if line = redact.Cut(line, maxUntoldText); !slices.Contains(c.Untold, line) {
			c.Untold = append(c.Untold, line)
		}
	}
	size := len(strings.Join(c.Untold, ""))
	for ; size > maxUntoldText; c.Untold = c.Untold[1:] {
		size -= len(c.Untold[0])
	}
}

// text returns the latest run's output, after what only earlier runs have printed and no one has heard.
func (c *causes) text(class, output string) string {
	earlier := slices.DeleteFunc(slices.Clone(c.Untold), func(line string) bool {
		return line == class || cause.Repeats(strings.TrimSuffix(line, "…"), output)
	})
	if len(earlier) == 0 {
		return output
	}
	text := cause.EarlierRun + strings.Join(earlier, "\n"+cause.EarlierRun) + "\n"
	return strings.TrimSpace(text + redact.CutStart(output, max(redact.MaxLabel, redact.MaxText-len(text))))
}
