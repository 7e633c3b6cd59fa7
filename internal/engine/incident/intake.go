package incident

import (
	"context"
	"math"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// maxSkew is how far ahead of its arrival a record may be dated. One beyond it is dated on arrival.
const maxSkew = time.Minute

// setAside is how many records have their ids looked up together.
const setAside = 128

// intake is the scratch space of one batch. Counting a record allocates nothing.
type intake struct {
	now        time.Time
	identifier seen.Identifier
	touched    []*group
	spare      []*batch

	// For each record set aside: its id, and for each rule whether it is a failure.
	records  []record.Record
	ids      []seen.ID
	failures []bool

	player        [1]uint32
	normalised    []byte
	fingerprint   uint64
	fingerprinted bool // the current record
}

func (in *intake) begin(now time.Time) { in.now, in.identifier = now, seen.Identifier{} }

func (in *intake) touch(g *group) *batch {
	if g.batch == nil {
		if len(in.touched) == len(in.spare) {
			in.spare = append(in.spare, new(batch))
		}
		g.batch = in.spare[len(in.touched)]
		*g.batch = batch{first: math.MaxInt64, firstFailure: math.MaxInt64}
		in.touched = append(in.touched, g)
	}
	return g.batch
}

func (in *intake) end() {
	for _, g := range in.touched {
		*g.batch, g.batch = batch{}, nil
	}
	clear(in.touched)
	in.touched, in.identifier = in.touched[:0], seen.Identifier{}
}

// date keeps an event time from lying in the future, or so far back that differences overflow.
func (in *intake) date(at int64) int64 {
	if now := in.now.UnixNano(); at <= 0 || at > now+int64(maxSkew) {
		return now
	}
	return at
}

func (in *intake) fingerprintOf(r record.Record) uint64 {
	if !in.fingerprinted {
		in.normalised = fingerprint.Append(in.normalised[:0], r.Message(), r.Text(record.Stacktrace))
		in.fingerprint, in.fingerprinted = fingerprint.Sum(in.normalised), true
	}
	return in.fingerprint
}

// takeRecord sets a record aside, if some rule counts it: only then is it worth an id.
func (e *Engine) takeRecord(ctx context.Context, r record.Record) {
	in, wanted := &e.intake, false
	e.Stats.Records++
	for _, rule := range e.rules {
		failure, undecided := rule.fails(ctx, r)
		if undecided {
			e.Stats.Undecided++
		}
		in.failures, wanted = append(in.failures, failure), wanted || failure || rule.Threshold.Ratio > 0
	}
	if !wanted {
		in.failures = in.failures[:len(in.failures)-len(e.rules)]
		return
	}
	in.records, in.ids = append(in.records, r), append(in.ids, in.identifier.ID(r))
	if len(in.records) == setAside {
		e.countSetAside()
	}
}

func (e *Engine) countSetAside() {
	in := &e.intake
	e.seen.Prefetch(in.ids)
	for i, r := range in.records {
		if !e.seen.Add(in.ids[i]) {
			e.Stats.Duplicates++
			continue
		}
		at := in.date(r.Time(in.now).UnixNano())
		in.fingerprinted = false
		for j, rule := range e.rules {
			if failure := in.failures[i*len(e.rules)+j]; failure || rule.Threshold.Ratio > 0 {
				e.count(rule, r, at, failure)
			}
		}
	}
	clear(in.records)
	in.records, in.ids, in.failures = in.records[:0], in.ids[:0], in.failures[:0]
}

func (e *Engine) count(rule *rule, r record.Record, at int64, failure bool) {
	g := e.groupOf(rule, r)
	s := slot{First: at, Last: at, Total: 1}
	if !failure {
		if g.rule == rule { // A good record is no part of an overflow.
			e.add(g, &s)
		}
		return
	}
	s.Failures = 1
	if player := r.Text(e.config.PlayerAttribute); player != "" {
		e.intake.player[0] = e.keyed.player(player)
		s.Players = e.intake.player[:]
	}
	if b := e.add(g, &s); at >= b.newest {
		b.newest, b.record, b.summary = at, r, nil
	}
	if !rule.byGame || !rule.byJob {
		game, job := g.Names.Game, g.Names.Job
		if !rule.byGame {
			game = r.Text(record.Game)
		}
		if !rule.byJob {
			job = r.Text(record.Job)
		}
		e.agree(g, game, job)
	}
}

// add counts a slot, which it does not keep.
func (e *Engine) add(g *group, s *slot) *batch {
	b := e.intake.touch(g)
	b.first = min(b.first, s.First)
	if s.Failures > 0 {
		b.failed, b.firstFailure = true, min(b.firstFailure, s.First)
	}
	threshold := &g.rule.Threshold
	if e.config.Role == Agent {
		g.tally.Window.add(s, threshold.resolution(), 0)
		return b
	}
	if g.open() || g.rule.immediate {
		e.include(g, s)
	}
	if !g.rule.immediate {
		g.tally.Window.add(s, threshold.resolution(), exactSlots)
	}
	return b
}

// include counts a slot's failures as part of the incident.
func (e *Engine) include(g *group, s *slot) {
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
	if g.reach == nil {
		g.reach = &reach{}
	}
	if players, nodes := g.reach.Players.Add(s.Players...), g.reach.Nodes.Add(s.Nodes...); players || nodes {
		e.reaches.Put(g.key, g.reach)
	}
}

func (e *Engine) agree(g *group, game, job string) {
	former := g.Names.Job
	if g.Names.agree(game, job) {
		e.groups.Put(g.key, g)
		if g.Names.Job != former {
			e.leaveJob(former, g)
			e.tellOrphans(former)
		}
	}
}
