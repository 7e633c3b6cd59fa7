package counting

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// These bound [OpenGroups]. What is past them is only reported sooner than it need be.
const (
	maxOpenGroups  = 10_000
	maxDeployments = 4
)

// OpenGroups is what an agent can know of its gateway's incidents, though no answer comes back: where
// its own reports have met a threshold, the fleet's have too. It is not stored. The zero value is empty.
type OpenGroups struct {
	byKey map[string]*openGroup
}

type openGroup struct {
	window Window
	job    string // folded
	// fatal and deployments are what the gateway has been told of the open incident.
	fatal       bool
	deployments []string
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
	known.job = job.Fold(g.Names.Job)
	known.noteTold(g, now)
	for _, slot := range g.tally.Window {
		slot.Players = slot.Players[:min(len(slot.Players), threshold.Players)]
		known.window.add(&slot, threshold.resolution(), 0)
	}
	if _, met := threshold.breach(known.window, g.tally.Window[0].First, threshold.For); met {
		known.until = now.Add(g.rule.ResolveAfter / 2)
	}
	known.window = threshold.prune(known.window, math.MaxInt64)
	if threshold.For == 0 {
		known.window = threshold.trim(known.window)
	}
}

func (known *openGroup) noteTold(g *Group, now time.Time) {
	if !now.Before(known.until) {
		// This may be another incident, which has been told nothing.
		known.fatal, known.deployments = false, nil
	}
	known.reportedAt = now
	known.fatal = known.fatal || g.tally.Fatal
	if !slices.Contains(known.deployments, g.Sample.Deployment) {
		known.deployments = append(known.deployments, g.Sample.Deployment)
		known.deployments = known.deployments[max(0, len(known.deployments)-maxDeployments):]
	}
}

// Has reports whether a group's incident will still be open at a time, and its new errors are only more of the same.
func (o *OpenGroups) Has(g *Group, at time.Time) bool {
	known := o.byKey[g.key]
	if known == nil || !at.Before(known.until) {
		return false
	}
	// An error on another deployment may be a regression, which the next sample would hide.
	return slices.Contains(known.deployments, g.Sample.Deployment) && (known.fatal || !g.tally.Fatal)
}

// ForgetJob drops the groups of a job, and reports whether it had any.
func (o *OpenGroups) ForgetJob(name string) (had bool) {
	before, folded := len(o.byKey), job.Fold(name)
	maps.DeleteFunc(o.byKey, func(_ string, known *openGroup) bool { return known.job == folded })
	return len(o.byKey) < before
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
