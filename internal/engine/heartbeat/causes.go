package heartbeat

import (
	"slices"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
)

// causes is what the failed runs of one incident have printed, so that a job which is already broken
// and then fails for another reason is told again.
type causes struct {
	Known cause.Known `cbor:"1,keyasint,omitempty"`
	// Untold has the lines that were new since the last alert.
	Untold cause.Untold `cbor:"2,keyasint,omitempty"`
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
	c.Untold = c.Untold.With(slices.Concat(classLines, outputLines)...)
}
