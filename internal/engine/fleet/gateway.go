package fleet

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/retention"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	// agentLife is how long the gateway can still tell a silent agent's repeat.
	agentLife = 7 * 24 * time.Hour
	// maxRuns bounds what agents in a crash loop leave behind.
	maxRuns = 200_000
)

// lastReport is what the gateway remembers of one run of an agent.
type lastReport struct {
	Number   int64       `cbor:"number"`
	ForgetAt clock.Awake `cbor:"forgetAt"`
}

// A Gateway counts each of its agents' reports once.
type Gateway struct {
	counter    *counting.Counter
	agents     *retention.Table[lastReport]
	digests    map[string]string
	thresholds string
	names      names
}

// NewGateway returns a gateway, and adds its state to parts.
func NewGateway(counter *counting.Counter, parts map[string]store.Part) *Gateway {
	g := &Gateway{counter: counter, agents: retention.NewTable(retention.Policy[lastReport]{
		Since: func(r *lastReport) time.Time { return r.ForgetAt.Time() }, Limit: maxRuns,
	})}
	parts["agents"] = g.agents
	return g
}

// Resume takes up the loaded state, after the counter has.
func (g *Gateway) Resume() {
	g.digests, g.thresholds = g.counter.RuleDigests(), g.counter.ThresholdDigest()
}

// Expire forgets the agents that have been silent for long.
func (g *Gateway) Expire(now clock.Awake) { g.agents.Expire(now.Time(), nil) }

// Merge adds a report to the counter's batch. It returns the node that sent it, or "" for a repeat
// and for one that cannot be read.
func (g *Gateway) Merge(data []byte, now clock.Awake) (node string) {
	var r report
	if store.Unmarshal(data, &r) != nil {
		g.counter.CountNotice(alert.TypeMismatch, "unknown", "a summary could not be read: is an agent newer than its gateway?")
		return ""
	}
	node = g.counter.Redactor.Attribute(record.Host, r.Node)
	if !maps.Equal(r.Rules, g.digests) {
		g.counter.CountNotice(alert.TypeMismatch, node, "the conditions, group_by, label_attributes, ratio, player_attribute or player_key differ for "+differing(r.Rules, g.digests))
	}
	if r.Thresholds != "" && r.Thresholds != g.thresholds {
		g.counter.CountNotice(alert.TypeMismatch, node, "it has same_thresholds, but a threshold or resolve_after differs, so alerts can be late")
	}
	if g.names.add(&r, node, now) {
		g.counter.CountNotice(alert.TypeNameClash, node, "more than one agent is named "+node+"; give each its own host name or `node`")
	}
	if len(r.Summaries) == 0 {
		return node
	}
	key := alert.GroupKey(r.Agent, r.Node) + r.Run
	if last := g.agents.Get(key); last != nil && r.Number <= last.Number {
		g.counter.Stats.Duplicates++
		return ""
	}
	g.agents.Put(key, &lastReport{Number: r.Number, ForgetAt: now.Add(agentLife)})
	for i := range r.Summaries {
		g.counter.Merge(&r.Summaries[i], node)
	}
	return node
}

func differing(a, b map[string]string) string {
	both := maps.Clone(b)
	maps.Copy(both, a)
	maps.DeleteFunc(both, func(name, _ string) bool { return a[name] == b[name] })
	return "rule " + strings.Join(slices.Sorted(maps.Keys(both)), ", ")
}
