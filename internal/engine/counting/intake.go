package counting

import (
	"cmp"
	"context"
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// maxSkew is how far ahead of its arrival a record may be dated. One beyond it is dated on arrival.
const maxSkew = time.Minute

// lookupSize is how many records have their ids looked up together.
const lookupSize = 128

// noID stands for the id of a record that cannot be told from a recurrence, and so counts each time.
const noID seen.ID = 0

// intake is the scratch space of one batch. Counting a record allocates nothing.
type intake struct {
	now        time.Time
	identifier seen.Identifier
	touched    []*Group
	spare      []*batch

	// For each record that awaits the look-up: its id, and for each rule whether it is a failure.
	records  []record.Record
	ids      []seen.ID
	failures []bool

	attributes    attributes
	slot          Slot
	player        [1]uint32
	normalized    []byte
	fingerprint   uint64
	fingerprinted bool // the current record
}

// batch is what the current batch has added to a group.
type batch struct {
	first, firstFailure int64
	// The newest failure is either a record or an agent's sample.
	newest          int64
	failed, sampled bool
	record          record.Record
	sample          *Sample
	// early has the slots that belong far from the window's end. They are sorted in once, as the batch ends.
	early []Slot
}

// Begin begins a batch, which [Counter.Count] and [Counter.Merge] add to.
func (c *Counter) Begin(now time.Time) { c.intake.now = now }

// End ends the batch. It calls counted with the groups that the batch has added to, in that order.
func (c *Counter) End(counted func([]*Group)) {
	in := &c.intake
	c.text.flush()
	c.text.count = nil
	c.countUnseen()
	for _, g := range in.touched {
		g.tally.Window.merge(g.batch.early, g.rule.Threshold.resolution())
		c.tallies.Put(g.key, g.tally)
	}
	counted(in.touched)
	for _, g := range in.touched {
		*g.batch, g.batch = batch{}, nil
	}
	for _, rule := range c.rules {
		clear(rule.latest) // It would keep raw text, and the batch that holds it, in memory.
	}
	clear(in.touched)
	in.touched, in.identifier, in.attributes = in.touched[:0], seen.Identifier{}, attributes{}
}

// ID returns the id of a record of the batch.
func (c *Counter) ID(r record.Record) seen.ID { return c.intake.identifier.ID(r) }

func (in *intake) touch(g *Group) *batch {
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

// EventTime keeps an event time from lying in the future, or so far back that differences overflow.
func EventTime(at int64, now time.Time) int64 {
	if arrival := now.UnixNano(); at <= 0 || at > arrival+int64(maxSkew) {
		return arrival
	}
	return at
}

func (in *intake) fingerprintOf(r record.Record) uint64 {
	if !in.fingerprinted {
		in.normalized = append(in.normalized[:0], r.Text(record.Fingerprint)...)
		if len(in.normalized) == 0 {
			in.normalized = fingerprint.Append(in.normalized, r.Message(), r.Text(record.Stacktrace))
		}
		in.fingerprint, in.fingerprinted = fingerprint.Sum(in.normalized), true
	}
	return in.fingerprint
}

// Count adds a record to the batch. It gets an id only if some rule counts it.
func (c *Counter) Count(ctx context.Context, r record.Record) {
	c.Stats.Records++
	switch {
	case isRaw(r):
		c.readText(ctx, r)
	case c.judge(ctx, r):
		c.await(r, r)
	}
}

// judge reports whether some rule counts the record. If so, await must be called next.
func (c *Counter) judge(ctx context.Context, r record.Record) bool {
	in, wanted := &c.intake, false
	for _, rule := range c.rules {
		failure, undecided := rule.fails(ctx, r)
		if undecided {
			c.Stats.Undecided++
		}
		in.failures = append(in.failures, failure)
		wanted = wanted || failure || rule.Threshold.Ratio > 0
	}
	if !wanted {
		in.failures = in.failures[:len(in.failures)-len(c.rules)]
	}
	return wanted
}

// await queues a record for the look-up, under the id of the one that arrived.
func (c *Counter) await(r, arrived record.Record) {
	in, id := &c.intake, noID
	if !seen.Anonymous(arrived) {
		id = in.identifier.ID(arrived)
	}
	in.records, in.ids = append(in.records, r), append(in.ids, id)
	if len(in.records) == lookupSize {
		c.countUnseen()
	}
}

func (c *Counter) countUnseen() {
	in := &c.intake
	c.Seen.Prefetch(in.ids)
	for i, r := range in.records {
		if in.ids[i] != noID && !c.Seen.Add(in.ids[i]) {
			c.Stats.Duplicates++
			continue
		}
		at := EventTime(int64(cmp.Or(r.Log.Timestamp(), r.Log.ObservedTimestamp())), in.now)
		in.fingerprinted = false
		in.attributes.read(r, c.config.PlayerAttribute)
		for j, rule := range c.rules {
			if failure := in.failures[i*len(c.rules)+j]; failure || rule.Threshold.Ratio > 0 {
				c.countByRule(rule, r, at, failure)
			}
		}
	}
	clear(in.records)
	in.records, in.ids, in.failures = in.records[:0], in.ids[:0], in.failures[:0]
}

func (c *Counter) countByRule(rule *rule, r record.Record, at int64, failure bool) {
	g, s := c.groupOf(rule, r), &c.intake.slot
	*s = Slot{First: at, Last: at, Total: 1}
	if !failure {
		if g.rule == rule { // A good record is no part of an overflow.
			c.add(g, s)
		}
		return
	}
	s.Failures = 1
	if player := c.intake.attributes.player; player != "" {
		c.intake.player[0] = c.keyed.player(player)
		s.Players = c.intake.player[:]
	}
	g.tally.Fatal = g.tally.Fatal || r.Severity() >= plog.SeverityNumberFatal
	if b := c.add(g, s); at >= b.newest {
		b.newest, b.record, b.sample = at, r, nil
	}
	if !rule.byGame || !rule.byJob {
		game, job := g.Names.Game, g.Names.Job
		if !rule.byGame {
			game = c.intake.attributes.game
		}
		if !rule.byJob {
			job = c.intake.attributes.job
		}
		c.dropDifferingNames(g, game, job)
	}
}

// add counts a slot, which it does not retain.
func (c *Counter) add(g *Group, s *Slot) *batch {
	b := c.intake.touch(g)
	b.first = min(b.first, s.First)
	if s.Failures > 0 {
		b.failed, b.firstFailure = true, min(b.firstFailure, s.First)
	}
	c.keep(c, g, s)
	return b
}

func (c *Counter) dropDifferingNames(g *Group, game, job string) {
	if g.Names.dropDiffering(game, job) {
		c.groups.Put(g.key, g)
	}
}
