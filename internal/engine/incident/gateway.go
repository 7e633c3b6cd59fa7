package incident

import (
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/distinct"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// agentLife is how long the gateway can still tell a silent agent's repeat.
const agentLife = 7 * 24 * time.Hour

type agent struct {
	Number   int64 `cbor:"number"`
	ForgetAt int64 `cbor:"forgetAt"`
}

func (e *Engine) takeReport(r record.Record, now time.Time) {
	var data []byte
	if body := r.Log.Body(); body.Type() == pcommon.ValueTypeBytes {
		data = body.Bytes().AsRaw()
	}
	if e.config.Role == Agent {
		e.out.Add(Message{Report: data})
		return
	}
	var rep report
	if store.Unmarshal(data, &rep) != nil {
		e.mismatch("unknown", "a summary could not be read: is an agent newer than its gateway?", now)
		return
	}
	node := e.redactor.Attribute(record.Host, rep.Node)
	if !maps.Equal(rep.Rules, e.reporter.digests) {
		e.mismatch(node, "the conditions, group_by, ratio, player_attribute or player_key differ for "+differing(rep.Rules, e.reporter.digests), now)
	}
	if len(rep.Summaries) == 0 {
		return
	}
	// Nodes that were cloned from one image share the agent's id.
	key := alert.GroupKey(rep.Agent, rep.Node)
	if last := e.agents.Get(key); last != nil && rep.Number <= last.Number {
		e.Stats.Duplicates++
		return
	}
	e.agents.Put(key, &agent{Number: rep.Number, ForgetAt: e.awake(now) + int64(agentLife)})
	for i := range rep.Summaries {
		e.merge(&rep.Summaries[i], node)
	}
}

func differing(a, b map[string]string) string {
	both := maps.Clone(b)
	maps.Copy(both, a)
	maps.DeleteFunc(both, func(name, _ string) bool { return a[name] == b[name] })
	return "rule " + strings.Join(slices.Sorted(maps.Keys(both)), ", ")
}

func (e *Engine) mismatch(node, why string, now time.Time) {
	at := now.UnixNano()
	e.merge(&summary{
		Rule: TypeMismatch, Key: alert.GroupKey(TypeMismatch), Sample: sample{At: at, Error: why},
		Window: window{{First: at, Last: at, Failures: 1, Total: 1}},
	}, node)
}

func (e *Engine) merge(s *summary, node string) {
	key := redact.Cut(s.Key, redact.MaxLabel)
	g := e.groups.Get(key)
	if g == nil {
		rule := e.byName[s.Rule]
		if rule == nil {
			// The mismatch has been raised, and its incident counts what no rule here can.
			rule, key, s.Names = e.byName[TypeMismatch], alert.GroupKey(TypeMismatch), names{}
		}
		g = e.group(rule, key, s.Names.redacted(e.redactor))
	}
	if !g.rule.byGame || !g.rule.byJob {
		e.agree(g, s.Names.Game, s.Names.Job)
	}
	nodes := distinct.Sketch{uint32(seen.IDOf(node))}
	failed := false
	for i := range s.Window {
		part := &s.Window[i]
		part.Last = e.intake.date(part.Last)
		part.First, part.Nodes = min(e.intake.date(part.First), part.Last), nil
		if part.Failures = max(0, part.Failures); part.Failures > 0 {
			part.Nodes, failed = nodes, true
		}
		e.Stats.Records += max(0, part.Total)
		e.add(g, part)
	}
	if !failed {
		return
	}
	s.Sample.At = e.intake.date(s.Sample.At)
	if b := g.batch; s.Sample.At >= b.newest {
		b.newest, b.summary = s.Sample.At, &s.Sample
	}
	if len(g.NodeNames) < namedNodes || !g.open() {
		if g.noteNode(node) {
			e.groups.Put(g.key, g)
		}
	}
}
