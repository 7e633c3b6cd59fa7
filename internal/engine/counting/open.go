package counting

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// maxOpenGroups bounds [OpenGroups]. A group past it is only reported sooner than it need be.
const maxOpenGroups = 10_000

// OpenGroups is what an agent can know of its gateway's incidents, though no answer comes back: where
// its own reports have met a threshold, the fleet's have too. It is not stored. The zero value is empty.
type OpenGroups struct {
	byKey map[string]*openGroup
}

type openGroup struct {
	window Window
	fatal  bool
	// until is a time before which the gateway cannot have found the group quiet.
	until, reportedAt time.Time
}

// NoteReported adds what is about to be reported of a group.
func (o *OpenGroups) NoteReported(g *Group, now time.Time) {
	threshold, known := g.rule.Threshold, o.byKey[g.key]
	// One node's ratio says nothing of the fleet's.
	if threshold.Ratio > 0 || len(g.tally.Window) == 0 || known == nil && len(o.byKey) >= maxOpenGroups {
		return
	}
	if o.byKey == nil {
		o.byKey = map[string]*openGroup{}
	}
	if known == nil {
		known = &openGroup{}
		o.byKey[g.key] = known
	}
	for _, slot := range g.tally.Window {
		slot.Players = slot.Players[:min(len(slot.Players), threshold.Players)]
		known.window.add(&slot, threshold.resolution(), 0)
	}
	if _, met := threshold.breach(known.window, g.tally.Window[0].First, threshold.For); met {
		known.until = now.Add(g.rule.ResolveAfter / 2)
	}
	known.window, known.fatal, known.reportedAt = threshold.prune(known.window, math.MaxInt64), known.fatal || g.tally.Fatal, now
	if threshold.For == 0 {
		known.window = threshold.trim(known.window)
	}
}

// Has reports whether a group's incident will still be open at a time, and its new errors are only more of the same.
func (o *OpenGroups) Has(g *Group, at time.Time) bool {
	known := o.byKey[g.key]
	return known != nil && at.Before(known.until) && (known.fatal || !g.tally.Fatal)
}

// ForgetBefore drops the groups that were last reported before a time.
func (o *OpenGroups) ForgetBefore(at time.Time) {
	maps.DeleteFunc(o.byKey, func(_ string, known *openGroup) bool { return known.reportedAt.Before(at) })
}

// ThresholdDigest covers what [OpenGroups] takes to be the same on the gateway.
func (c *Counter) ThresholdDigest() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c.byName)) {
		parts = append(parts, fmt.Sprint(name, c.byName[name].Threshold, c.byName[name].ResolveAfter))
	}
	return alert.GroupKey(parts...)
}
