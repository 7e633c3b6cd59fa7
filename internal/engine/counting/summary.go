package counting

import (
	"cmp"
	"slices"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/engine/distinct"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// slotsPerSummary bounds what an agent keeps of a group, however long its gateway is away.
const slotsPerSummary = 64

// A Summary is what an agent has counted of one group. It goes from agent to gateway, which may be
// of different releases, so a field is never given another meaning.
type Summary struct {
	Rule   string `cbor:"rule"`
	Key    string `cbor:"key"`
	Names  Names  `cbor:"names"`
	Sample Sample `cbor:"sample"`
	Window Window `cbor:"window"`
	Fatal  bool   `cbor:"fatal,omitempty"`
}

// KeepForReport is the [Keep] of an agent: a window of all that the next report will hold.
func KeepForReport(_ *Counter, g *Group, s *Slot) {
	window := &g.tally.Window
	window.add(s, g.rule.Threshold.resolution(), 0)
	if len(*window) > slotsPerSummary {
		window.halve()
	}
}

// Summary returns what an agent has counted of the group.
func (g *Group) Summary() Summary {
	return Summary{Rule: g.Rule, Key: g.key, Names: g.Names, Sample: g.WholeSample(), Window: g.tally.Window, Fatal: g.tally.Fatal}
}

// NodeID returns the number under which a node is counted.
func NodeID(node string) uint32 { return uint32(seen.IDOf(node)) }

// Merge adds a node's summary to the batch. It trusts none of its times, numbers or texts.
func (c *Counter) Merge(s *Summary, node string) {
	g, now := c.groupOfSummary(s), c.intake.now
	if !g.rule.byGame || !g.rule.byJob {
		c.dropDifferingNames(g, s.Names.Game, s.Names.Job)
	}
	nodes, failed := distinct.Sketch{NodeID(node)}, false
	for i := range s.Window {
		part := &s.Window[i]
		part.Last = EventTime(part.Last, now)
		part.First, part.Failures, part.Nodes = min(EventTime(part.First, now), part.Last), max(0, part.Failures), nil
		if part.Failures > 0 {
			part.Nodes, failed = nodes, true
		}
		c.Stats.Records += max(0, part.Total)
		c.add(g, part)
	}
	if !failed {
		return
	}
	g.tally.Fatal = g.tally.Fatal || s.Fatal
	s.Sample.At, s.Sample.Host = EventTime(s.Sample.At, now), cmp.Or(s.Sample.Host, node)
	if b := g.batch; s.Sample.At >= b.newest {
		b.newest, b.sample = s.Sample.At, &s.Sample
	}
	if (len(g.NodeNames) < namedNodes || !g.Breached) && !slices.Contains(g.NodeNames, node) {
		g.NodeNames = slices.Concat(g.NodeNames[max(0, len(g.NodeNames)+1-namedNodes):], []string{node})
		c.groups.Put(g.key, g)
	}
}

func (c *Counter) groupOfSummary(s *Summary) *Group {
	key := cmp.Or(redact.Cut(s.Key, redact.MaxLabel), alert.GroupKey(s.Rule)) // An incident takes "" for no group.
	if g := c.Group(key); g != nil {
		return g
	}
	if rule := c.ruleOf(s.Rule, s.Names); rule != nil {
		return c.findOrAdd(rule, key, s.Names.redacted(c.Redactor))
	}
	// The mismatch has been raised, and its incident counts what no rule here can.
	return c.findOrAdd(c.notices[alert.TypeMismatch], alert.GroupKey(alert.TypeMismatch), Names{})
}
