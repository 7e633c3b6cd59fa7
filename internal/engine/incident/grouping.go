package incident

import (
	"encoding/hex"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// value returns the text of a group_by key, unless that is the record's fingerprint.
func value(r record.Record, key string) (text string, isFingerprint bool) {
	switch key {
	case keyFingerprint:
		return "", true
	case keyClass:
		text = r.ErrorClass()
		return text, text == ""
	}
	return r.Text(key), false
}

// groupOf finds a record's group by a hash of its raw values, which never leaves memory. Only the
// first record of a group pays for redaction and a durable key.
func (e *Engine) groupOf(rule *rule, r record.Record) *group {
	const odd = 0x9e3779b97f4a7c15
	hash := maphash.String(e.seed, rule.Name)
	for _, key := range rule.GroupBy {
		var part uint64
		if text, isFingerprint := value(r, key); isFingerprint {
			part = e.intake.fingerprintOf(r)
		} else {
			part = maphash.String(e.seed, text)
		}
		hash = (bits.RotateLeft64(hash, 23) ^ part) * odd
	}
	if g := e.byHash[hash]; g != nil {
		return g
	}
	key, names := e.describe(rule, r)
	g := e.group(rule, key, names)
	if g.rule == rule {
		// An error.type that spells a fingerprint is a second hash for one key, and close forgets only one.
		delete(e.byHash, g.hash)
		g.hash, e.byHash[hash] = hash, g
	}
	return g
}

func (e *Engine) describe(rule *rule, r record.Record) (key string, n names) {
	redactor := e.redactor.For(r)
	n.Game, n.Job = redactor.Attribute(record.Game, r.Text(record.Game)), redactor.Attribute(record.Job, r.Text(record.Job))
	parts := []string{rule.Name}
	// Sorted, so that reordering group_by keeps the groups.
	for _, key := range slices.Sorted(slices.Values(rule.GroupBy)) {
		text, isFingerprint := value(r, key)
		shown := redactor.Attribute(key, text)
		if isFingerprint {
			text = fingerprint.Format(e.intake.fingerprintOf(r))
			shown = text
		} else if shown != text {
			// A plain hash of a private value would let a guess be confirmed.
			text = hex.EncodeToString(e.keyed.sum(text))
		}
		parts = append(parts, key, text)
		if shown != "" && key != record.Game && key != record.Job && key != keyClass {
			n.Labels = append(n.Labels, key, shown)
		}
	}
	return alert.GroupKey(parts...), n
}

// group returns the group with that key, a new one, or past the cap the overflow group.
func (e *Engine) group(rule *rule, key string, n names) *group {
	if g := e.groups.Get(key); g != nil {
		return g
	}
	if e.groups.Len() >= e.config.MaxGroups && rule.summary == "" {
		return e.group(e.byName[TypeOverflow], alert.GroupKey(TypeOverflow), names{})
	}
	g := &group{Rule: rule.Name, Names: n, key: key, rule: rule, tally: &tally{}}
	e.groups.Put(key, g)
	e.intake.touch(g) // Settling it stores its tally and sets its expiry.
	return g
}
