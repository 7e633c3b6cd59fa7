package counting

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// KeepForThreshold is the [Keep] of a gateway: a window until the threshold is met, and a tally from then on.
func KeepForThreshold(c *Counter, g *Group, s *Slot) {
	if g.Breached || g.rule.immediate {
		c.addToTally(g, s)
	}
	switch window := &g.tally.Window; {
	case g.rule.immediate:
	case window.wouldShiftMany(s):
		g.batch.early = append(g.batch.early, s.clone())
	default:
		window.add(s, g.rule.Threshold.resolution(), exactSlots)
	}
}

func (c *Counter) addToTally(g *Group, s *Slot) {
	if s.Failures == 0 {
		return
	}
	t := g.tally
	if t.Count == 0 {
		t.First = s.First
	}
	t.Count, t.First, t.Last = t.Count+s.Failures, min(t.First, s.First), max(t.Last, s.Last)
	if len(s.Players)+len(s.Nodes) == 0 {
		return
	}
	if g.affected == nil {
		g.affected = &affected{}
	}
	newPlayers, newNodes := g.affected.Players.Add(s.Players...), g.affected.Nodes.Add(s.Nodes...)
	if newPlayers || newNodes {
		c.affected.Put(g.key, g.affected)
	}
}

// ApplyThreshold judges a group at the end of a batch that has added to it.
func (c *Counter) ApplyThreshold(g *Group, now clock.Awake) {
	b, t, threshold := g.batch, g.tally, g.rule.Threshold
	active := !g.Breached
	switch {
	case !g.Breached:
		c.FindBreach(g)
	case g.rule.immediate:
		active = b.failed
	case b.failed:
		// A trickle below the threshold does not keep an incident open.
		_, active = threshold.breach(t.Window, b.firstFailure, 0)
	}
	if active {
		t.Active = now
	}
	t.Window = threshold.prune(t.Window, b.first)
	if g.Breached {
		t.Window = threshold.trim(t.Window)
	}
}

// FindBreach sets Breached, and begins the tally, if the window of a group meets its threshold.
func (c *Counter) FindBreach(g *Group) {
	threshold, window := g.rule.Threshold, g.tally.Window
	if start, found := threshold.breach(window, math.MinInt64, threshold.For); found {
		for i := range window[start:] {
			c.addToTally(g, &window[start+i])
		}
	}
	if g.tally.Count > 0 {
		g.Breached = true
		c.groups.Put(g.key, g)
		c.tallies.Put(g.key, g.tally)
	}
}

// KeepAlive starts a group's quiet time again.
func (c *Counter) KeepAlive(g *Group, now clock.Awake) {
	g.tally.Active = now
	c.tallies.Put(g.key, g.tally)
}

// QuietAt returns when a group has been quiet for long enough to resolve, or below its threshold to
// be forgotten.
func (g *Group) QuietAt() clock.Awake {
	if g.Breached {
		return g.tally.Active.Add(g.rule.ResolveAfter)
	}
	// The next part of a burst may come a whole poll later.
	return g.tally.Active.Add(max(2*g.rule.Threshold.Window+g.rule.Threshold.For, time.Hour))
}

// Shortfall says in plain words how far a group is from its threshold, and returns its latest window.
func (g *Group) Shortfall() (text string, latest Slot) {
	t, window := g.rule.Threshold, g.tally.Window
	if len(window) > 0 {
		latest = Slot{First: math.MaxInt64}
		for i := range window {
			if window[len(window)-1].First-window[i].Last <= int64(t.Window) {
				latest.add(&window[i])
			}
		}
	}
	has, needs := []string{alert.Plural(latest.Failures, "failure")}, []string{alert.Plural(t.Count, "failure")}
	if t.Players > 0 {
		has, needs = append(has, alert.Plural(latest.Players.Count(), "player")), append(needs, alert.Plural(t.Players, "player"))
	}
	if t.Ratio > 0 {
		has = append(has, alert.Plural(latest.Total, "record")+" in all")
		needs = append(needs, fmt.Sprintf("%.4g%% of at least %s to fail", 100*t.Ratio, alert.Plural(t.MinTotal, "record")))
	}
	text = fmt.Sprintf("its latest %v has %s; the rule %s needs %s", t.Window, strings.Join(has, " and "), g.Rule, strings.Join(needs, " and "))
	if t.For > 0 {
		text += fmt.Sprintf(", without a break for %v", t.For)
	}
	return text, latest
}
