// Package retention is the one way in which stored rows are forgotten by age or by number.
package retention

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// maxRemovals keeps one batch of the store small. What is left is due at once.
const maxRemovals = 2000

// Forever is the [Policy.Age] of rows that expire only by number.
const Forever = 100 * 365 * 24 * time.Hour

// Policy says how long rows are kept.
type Policy[V any] struct {
	// Since returns the time from which a row's age counts, or the zero time to keep it for now.
	// It is asked whenever the row is put.
	Since func(*V) time.Time
	// Age is how old a row may get. With 0, Since is the row's own expiry.
	Age time.Duration
	// Limit, unless it is 0, caps the rows that are ageing. Past it, the oldest go early.
	Limit int
}

// Table is a [store.Table] whose rows expire.
type Table[V any] struct {
	store.Table[V]

	policy  Policy[V]
	ages    agenda.Agenda[store.Ref]
	indexed bool
	// keys has those of the rows that are ageing. It is nil in a packed table, which finds them itself.
	keys map[store.Ref]string
}

// NewTable returns an empty table.
func NewTable[V any](policy Policy[V]) *Table[V] {
	return &Table[V]{policy: policy, keys: map[store.Ref]string{}}
}

// KeepPacked is [store.Table.KeepPacked].
func (t *Table[V]) KeepPacked() {
	t.Table.KeepPacked()
	t.keys = nil
}

// Put sets the row. A nil row deletes the key.
func (t *Table[V]) Put(key string, row *V) {
	if row == nil {
		t.Delete(key)
		return
	}
	t.Table.Put(key, row)
	t.setAge(key, t.policy.Since(row))
}

// Delete removes the row, if there is one.
func (t *Table[V]) Delete(key string) {
	t.Table.Delete(key)
	t.setAge(key, time.Time{})
}

// Replay implements [store.Part].
func (t *Table[V]) Replay(data []byte) error {
	t.indexed = false
	return t.Table.Replay(data)
}

// MapTimes implements [store.TimeMapper].
func (t *Table[V]) MapTimes(move func(time.Time) time.Time) {
	t.Table.MapTimes(move)
	t.indexed = false
}

// Next returns when [Table.Expire] next has work, or the zero time.
func (t *Table[V]) Next() time.Time {
	if t.overLimit() {
		return time.Unix(0, 0) // At once, even if every row's time lies ahead.
	}
	oldest := t.index().Next()
	if oldest.IsZero() {
		return oldest
	}
	return oldest.Add(t.policy.Age)
}

// Expire removes the rows that are too old or too many, oldest first. It calls removed, which may be
// nil, after each.
func (t *Table[V]) Expire(now time.Time, removed func(key string, row *V)) {
	for range maxRemovals {
		cutoff := now.Add(-t.policy.Age)
		if t.overLimit() {
			cutoff = t.ages.Next()
		}
		ref, due := t.index().PopDue(cutoff)
		if !due {
			return
		}
		key := t.keyOf(ref)
		row := t.Get(key)
		t.Delete(key)
		if removed != nil {
			removed(key, row)
		}
	}
}

// OldestFirst returns the rows in order of [Policy.Since].
func (t *Table[V]) OldestFirst() []*V {
	rows := make([]*V, 0, t.Len())
	for _, row := range t.byAge() {
		rows = append(rows, t.Get(row.key))
	}
	return rows
}

type dated struct {
	key   string
	since time.Time
}

func (t *Table[V]) byAge() []dated {
	rows := make([]dated, 0, t.Len())
	for key, row := range t.All() {
		rows = append(rows, dated{key, t.policy.Since(row)})
	}
	slices.SortFunc(rows, func(a, b dated) int { return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.key, b.key)) })
	return rows
}

func (t *Table[V]) overLimit() bool { return t.policy.Limit > 0 && t.index().Len() > t.policy.Limit }

// index orders the rows on first use after they were loaded or their times were moved.
func (t *Table[V]) index() *agenda.Agenda[store.Ref] {
	if !t.indexed {
		t.indexed, t.ages = true, agenda.Agenda[store.Ref]{}
		clear(t.keys)
		for _, row := range t.byAge() {
			t.setAge(row.key, row.since)
		}
	}
	return &t.ages
}

// setAge has a row age from that time, or with the zero time not at all.
func (t *Table[V]) setAge(key string, since time.Time) {
	ref := store.RefOf(key)
	t.index().Set(ref, since)
	if since.IsZero() {
		delete(t.keys, ref)
	} else if t.keys != nil {
		t.keys[ref] = key
	}
}

func (t *Table[V]) keyOf(ref store.Ref) string {
	if t.keys != nil {
		return t.keys[ref]
	}
	key, _ := t.KeyOf(ref)
	return key
}
