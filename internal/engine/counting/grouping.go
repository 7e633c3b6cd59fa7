package counting

import (
	"encoding/hex"
	"hash/maphash"
	"maps"
	"math/bits"
	"slices"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// overflowLabel names the rule that an overflow group belongs to.
const overflowLabel = "rule"

type hashedText struct {
	text string
	hash uint64
}

// groupOf finds a record's group by a hash of its raw values, which never leaves memory. Only the
// first record of a group pays for redaction and a durable key.
func (c *Counter) groupOf(rule *rule, r record.Record) *Group {
	const odd = 0x9e3779b97f4a7c15
	hash := rule.hash
	for i, key := range rule.GroupBy {
		text, withFingerprint := c.intake.attributes.groupValue(r, key)
		// Neighbouring records share most of their values.
		latest := &rule.latest[i]
		if text != latest.text {
			*latest = hashedText{text, maphash.String(c.seed, text)}
		}
		part := latest.hash
		if text == "" {
			part = 0
		}
		if withFingerprint {
			part ^= c.intake.fingerprintOf(r)
		}
		hash = (bits.RotateLeft64(hash, 23) ^ part) * odd
	}
	if g := c.byHash[hash]; g != nil {
		return g
	}
	if g := c.GroupAt(c.refsByHash[hash]); g != nil {
		c.setHash(g, hash)
		return g
	}
	key, names := c.describe(rule, r)
	g := c.findOrAdd(rule, key, names)
	if g.rule == rule {
		if !maps.Equal(g.Names.Pseudonyms, names.Pseudonyms) || g.Names.Fault != names.Fault {
			g.Names.Labels, g.Names.Pseudonyms, g.Names.Fault = names.Labels, names.Pseudonyms, names.Fault
			c.groups.Put(key, g)
		}
		c.setHash(g, hash)
	}
	return g
}

func (c *Counter) setHash(g *Group, hash uint64) {
	// An error.type that spells a fingerprint is a second hash for one key, and Forget removes only one.
	delete(c.byHash, g.hash)
	g.hash, c.byHash[hash] = hash, g
}

func (c *Counter) describe(rule *rule, r record.Record) (key string, n Names) {
	n.Game, n.Job = c.Redactor.Attribute(record.Game, r.Text(record.Game)), c.Redactor.Attribute(record.Job, r.Text(record.Job))
	private, parts := c.Redactor.ForLabels(r), []string{rule.Name}
	// plain has the parts of the key as it was if the group began before its values were private.
	plain, fault := []string{rule.Name}, []string{rule.Name}
	// Sorted, so that reordering group_by keeps the groups.
	for _, key := range slices.Sorted(slices.Values(rule.GroupBy)) {
		text, withFingerprint := c.intake.attributes.groupValue(r, key)
		if text == "" && slices.Contains(rule.optional, key) {
			continue
		}
		attribute := key
		if key == keyClass {
			attribute = record.ErrorType // The record's private values must not rewrite its class.
		}
		shown, part := private.Attribute(attribute, text), text
		if shown != text {
			n.setPseudonym(key, private.Pseudonym(key, text))
		}
		// A plain hash of a private value would let a guess be confirmed. The wary redactor decides, so
		// that the key is the same whether or not the value may be shown.
		if shown != text || private.Wary().Attribute(attribute, text) != text {
			part = hex.EncodeToString(c.keyed.sum(text))
		}
		if withFingerprint {
			shown = fingerprint.Format(c.intake.fingerprintOf(r))
			part, text = part+shown, text+shown
		}
		parts, plain = append(parts, key, part), append(plain, key, text)
		if key != record.Deployment {
			fault = append(fault, key, part)
		}
		if shown != "" && key != record.Game && key != record.Job && key != keyClass {
			n.Labels = append(n.Labels, key, shown)
		}
	}
	if len(fault) < len(parts) {
		n.Fault = alert.GroupKey(fault...)
	}
	if !slices.Equal(parts, plain) && c.groups.Has(alert.GroupKey(plain...)) {
		return alert.GroupKey(plain...), n
	}
	return alert.GroupKey(parts...), n
}

// findOrAdd returns the group with that key, a new one, or past the cap the rule's overflow group.
// Each rule is sure of an equal share of the cap, so that none can starve another.
func (c *Counter) findOrAdd(rule *rule, key string, n Names) *Group {
	if g := c.Group(key); g != nil {
		return g
	}
	if limit := c.config.MaxGroups; rule.overflow != nil && c.groups.Len() >= limit && rule.groups*len(c.rules) >= limit {
		return c.findOrAdd(rule.overflow, alert.GroupKey(alert.TypeOverflow, rule.Name), Names{Labels: []string{overflowLabel, rule.Name}})
	}
	g := &Group{Rule: rule.Name, Names: n, key: key, rule: rule, tally: &Tally{}}
	rule.groups++
	rule.texts = c.Texts // The rule knows the annex, which spares each group a pointer.
	c.groups.Put(key, g)
	c.intake.touch(g) // The end of the batch stores its tally.
	return g
}
