// Package counting sorts log records into groups by the rules, and counts each once. An agent and a
// gateway count alike, and differ in what they keep of a group. It is given the time, and does no I/O.
package counting

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// An id is remembered for between one and two generations, unless max_ids comes first.
const idGeneration = 24 * time.Hour

// Stats counts what the counter has seen since it was made.
type Stats struct {
	Records, Duplicates int64
	// Undecided records made a condition fail to evaluate.
	Undecided int64
}

// Counter holds every group. Its methods must not be called concurrently.
type Counter struct {
	Stats    Stats
	Redactor redact.Redactor
	// Seen has the ids of the records that were counted.
	Seen *seen.Recent
	// Texts has the long texts of the groups.
	Texts *annex.Annex

	config  Config
	rules   []*rule
	byName  map[string]*rule
	notices map[string]*rule
	keep    Keep

	// secret stands in for a missing player_key.
	secret   store.Cell[string]
	groups   store.Table[Group]
	tallies  store.Table[Tally]
	affected store.Table[affected]

	// byHash has the unpacked groups that records have come for, and refsByHash the packed ones.
	byHash     map[uint64]*Group
	refsByHash map[uint64]store.Ref

	keyed   *keyedHash
	seed    maphash.Seed
	intake  intake
	sampler sampler
	text    *textReader
	// onlyErrors is [Config.CountsOnlyErrors].
	onlyErrors bool
}

// Keep adds a slot, which it must not retain, to what a group keeps: [KeepForReport] or [KeepForThreshold].
type Keep func(*Counter, *Group, *Slot)

// New returns a counter for a valid configuration, and adds its state to parts. Call Resume once
// they are loaded.
func New(config Config, keep Keep, parts map[string]store.Part) (*Counter, error) {
	c := &Counter{
		config: config, keep: keep, Seen: seen.NewRecent(config.MaxIDs, idGeneration, "seen", parts),
		// Whatever names a player is private, under any name.
		Redactor: redact.New(redact.Config{
			Patterns: config.Redaction.Patterns, Keep: config.Redaction.Keep,
			Attributes: append([]string{config.PlayerAttribute}, config.Redaction.Attributes...),
		}),
		seed: maphash.MakeSeed(), sampler: newSampler(), byHash: map[uint64]*Group{}, byName: map[string]*rule{},
		refsByHash: map[uint64]store.Ref{}, notices: newNotices(), Texts: annex.New("texts", parts),
	}
	c.groups.PackOnRequest()
	c.tallies.PackOnRequest()
	c.affected.PackOnRequest()
	parts["secret"], parts["groups"], parts["tallies"], parts["affected"] = &c.secret, &c.groups, &c.tallies, &c.affected
	if len(config.Rules) == 0 {
		config.Rules = []Rule{NewRule()}
	}
	for _, ruleConfig := range config.Rules {
		r, err := compile(ruleConfig)
		if err != nil {
			return nil, err
		}
		r.hash, r.latest = maphash.String(c.seed, r.Name), make([]hashedText, len(r.GroupBy))
		c.rules, c.byName[r.Name] = append(c.rules, r), r
	}
	var err error
	c.text, err = newTextReader()
	c.onlyErrors = config.CountsOnlyErrors()
	return c, err
}

// Resume takes up the loaded groups, under rules that may have changed. It returns the keys of the groups
// whose rule is gone, for the caller to forget.
func (c *Counter) Resume() (orphans []string) {
	if c.secret.Get() == "" {
		c.secret.Set(rand.Text())
	}
	c.keyed = newKeyedHash(string(c.config.PlayerKey), c.secret.Get())
	c.redactLabels()
	for key, g := range c.groups.All() {
		if rule := c.ruleOf(g.Rule, g.Names); rule != nil {
			rule.groups++
		} else {
			orphans = append(orphans, key)
		}
	}
	return orphans
}

// ruleOf returns the rule of a stored or reported group, or nil if there is none.
func (c *Counter) ruleOf(name string, names Names) *rule {
	if name == alert.TypeOverflow {
		if r := c.byName[names.label(overflowLabel)]; r != nil {
			return r.overflow
		}
		return c.rules[0].overflow // An agent of 0.1.0 has one overflow for all its rules.
	}
	return cmp.Or(c.byName[name], c.notices[name])
}

// Len returns the number of groups.
func (c *Counter) Len() int { return c.groups.Len() }

// Forget removes a group. A further record of its kind begins a new one.
func (c *Counter) Forget(g *Group) {
	c.Texts.Clear(&g.Sample.Error, &g.Sample.Stack)
	c.groups.Delete(g.key)
	c.tallies.Delete(g.key)
	c.affected.Delete(g.key)
	delete(c.byHash, g.hash)
	delete(c.refsByHash, g.hash)
	g.rule.groups--
}

// PrivateDigest returns a few hexadecimal digits that stand for a private text.
func (c *Counter) PrivateDigest(text string) string { return fmt.Sprintf("%x", c.keyed.sum(text)[:8]) }

// digestFormat is part of every rule's digest. It rises only if an agent that counts in the former
// way would be miscounted by its gateway.
const digestFormat = 1

// RuleDigests covers all that decides what an agent counts. Thresholds are the gateway's alone.
func (c *Counter) RuleDigests() map[string]string {
	digests := map[string]string{}
	for _, r := range c.rules {
		// An agent that does not part environments only groups more coarsely, which is no mismatch.
		groupBy := slices.DeleteFunc(slices.Sorted(slices.Values(r.GroupBy)), func(key string) bool { return key == record.Environment })
		digests[r.Name] = alert.GroupKey(string(c.keyed.sum(fmt.Sprintf("%q %q %t %q %d",
			r.Conditions, groupBy, r.Threshold.Ratio > 0, c.config.PlayerAttribute, digestFormat))))
	}
	return digests
}

// Absorb adds a breached group's tally to that of another, which takes its place.
func (c *Counter) Absorb(g, former *Group) {
	slot := Slot{First: former.tally.First, Last: former.tally.Last, Failures: former.tally.Count}
	if former.affected != nil {
		slot.Players, slot.Nodes = former.affected.Players, former.affected.Nodes
	}
	c.addToTally(g, &slot)
	c.Forget(former)
}
