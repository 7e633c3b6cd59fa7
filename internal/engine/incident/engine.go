// Package incident turns log records into incidents. It is the core of the incident processor and
// of `jobwatch backtest`: it is given the time, and does no I/O.
//
// A [counting.Counter] sorts records into groups. A [fleet.Agent] then reports them, or a gateway
// opens an incident for each that meets its threshold, joins failed runs to the errors that they
// logged, and leaves it to the [lifecycle.Lifecycle] when to tell.
package incident

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// A role is what becomes of counted groups, and of the records that are not counted.
type role interface {
	Resume(clock.Gap)
	Skip(clock.Gap)
	Tick(now time.Time)
	Next() time.Time
	Counted(groups []*counting.Group, now time.Time)
	TakeAlert(a alert.Alert, now time.Time)
	TakeCheckIn(r record.Record, now time.Time)
	TakeReport(data []byte, now time.Time)
}

// Surroundings connect an engine to its component.
type Surroundings struct {
	Out     fleet.Outlet
	Clock   *clock.Clock
	Console lifecycle.Console
	// Log, which may be nil, is given each decision.
	Log func(key string, decision lifecycle.Decision)
}

// Stats counts what the engine has seen since it was made.
type Stats struct {
	counting.Stats
	Alerts, Open int64
}

// Engine is a runner's core. Its methods must not be called concurrently.
type Engine struct {
	clock   *clock.Clock
	parts   map[string]store.Part
	counter *counting.Counter
	// Both roles are loaded, so that a store can change from one to the other.
	agent   *fleet.Agent
	gateway *gateway
	role    role
	alerts  int64
}

// New returns an engine for a valid configuration. Load its Layout, if one is stored, and call Resume.
func New(config Config, around Surroundings) (_ *Engine, err error) {
	e := &Engine{clock: around.Clock, parts: map[string]store.Part{}}
	keep := counting.KeepForThreshold
	if config.Role == Agent {
		keep = counting.KeepForReport
	}
	if e.counter, err = counting.New(config.Counting, keep, e.parts); err != nil {
		return nil, err
	}
	around.Out = countAlerts{around.Out, &e.alerts}
	settings := fleet.Settings{Node: config.Node, CheckInInterval: config.CheckInInterval, SameThresholds: config.SameThresholds}
	e.agent = fleet.NewAgent(settings, e.counter, around.Out, e.parts)
	e.gateway = newGateway(config, e.counter, around, e.parts)
	e.role = e.gateway
	if config.Role == Agent {
		e.role = agentRole{e.agent, e.gateway}
	}
	return e, nil
}

// agentRole is an agent that resolves what its store holds from a time as a gateway.
type agentRole struct {
	*fleet.Agent
	former *gateway
}

func (a agentRole) Resume(gap clock.Gap) {
	a.former.incidents.resolveAll("this collector has become an agent", gap.To)
	a.Agent.Resume(gap)
}

type countAlerts struct {
	fleet.Outlet
	count *int64
}

func (c countAlerts) Add(m fleet.Message) {
	if m.Alert != nil {
		*c.count++
	}
	c.Outlet.Add(m)
}

// Redactor returns the engine's redactor, for its owner to share.
func (e *Engine) Redactor() redact.Redactor { return e.counter.Redactor }

// Layout returns all that the engine stores.
func (e *Engine) Layout() store.Layout {
	return store.Layout{Version: 3, Steps: map[int]store.Step{1: migrateFrom1, 2: store.AddsParts}, Parts: e.parts}
}

// Faults returns what the engine remembers of earlier incidents.
func (e *Engine) Faults() *novelty.Memory { return &e.gateway.incidents.lifecycle.Faults }

// Texts returns where the engine keeps long texts, for its owner to share.
func (e *Engine) Texts() *annex.Annex { return e.counter.Texts }

// Stats returns the engine's numbers.
func (e *Engine) Stats() Stats {
	return Stats{Stats: e.counter.Stats, Alerts: e.alerts, Open: int64(len(e.gateway.incidents.byGroup))}
}

// Resume takes up the loaded state, under rules that may have changed.
func (e *Engine) Resume(gap clock.Gap) {
	orphans := e.counter.Resume()
	e.gateway.load(orphans, gap.To)
	e.role.Resume(gap)
}

// Skip tells of a gap within this run.
func (e *Engine) Skip(gap clock.Gap) { e.role.Skip(gap) }

// Consume counts a batch whole, and then emits what it has caused.
func (e *Engine) Consume(ctx context.Context, logs plog.Logs, now time.Time) {
	var upstream []alert.Alert
	e.counter.Begin(now)
	for r := range record.All(logs) {
		switch r.EventName() {
		case checkin.EventName:
			e.role.TakeCheckIn(r, now)
		case fleet.ReportEventName:
			e.role.TakeReport(bytesOf(r.Log.Body()), now)
		case alert.NoticeEventName:
			e.counter.TakeNotice(ctx, r, cmp.Or(e.agent.Node(), Gateway))
		case alert.EventName:
			if a, err := alert.FromRecord(r); err == nil {
				upstream = append(upstream, a)
				e.Faults().Expect(a.FaultKey, now)
				continue
			}
			fallthrough // A malformed alert is still news of a failure.
		default:
			e.counter.Count(ctx, r)
		}
	}
	e.counter.End(func(groups []*counting.Group) { e.role.Counted(groups, now) })
	for _, a := range upstream {
		if e.counter.Seen.Add(seen.IDOf(a.IdempotencyKey())) {
			e.role.TakeAlert(a.Redacted(e.counter.Redactor), now)
		}
	}
	e.gateway.incidents.packIfMany()
}

// TellLoss raises store_lost, which an agent leaves to its gateway.
func (e *Engine) TellLoss(what string, now time.Time) {
	e.counter.Begin(now)
	e.counter.CountNotice(alert.TypeStoreLost, cmp.Or(e.agent.Node(), Gateway), e.counter.Redactor.Head(what, redact.MaxText))
	e.counter.End(func(groups []*counting.Group) { e.role.Counted(groups, now) })
}

func bytesOf(body pcommon.Value) []byte {
	if body.Type() != pcommon.ValueTypeBytes {
		return nil
	}
	return body.Bytes().AsRaw()
}

// Tick does what is due.
func (e *Engine) Tick(now time.Time) {
	e.counter.Seen.Age(e.clock.Awake(now))
	e.gateway.incidents.resolved.Expire(now)
	e.Faults().Expire(now)
	e.role.Tick(now)
	e.gateway.incidents.packIfDue(now)
}

// Next returns when Tick is next due, or the zero time. Consume can bring that forward.
func (e *Engine) Next() time.Time {
	return agenda.Earliest(e.role.Next(), e.gateway.incidents.resolved.Next())
}

// Leave has an agent send all that it holds, and say that its node is stopping on purpose.
func (e *Engine) Leave(now time.Time) { e.agent.Leave(now) }
