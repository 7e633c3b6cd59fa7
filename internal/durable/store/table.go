package store

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/jobwatch/jobwatch/internal/plumbing/intern"
)

const maxExpectedChanges = 512

// pools let loaded rows share strings, as the rows did that were written.
var pools = sync.Pool{New: func() any { return new(intern.Pool) }}

// Table is a [Part] that maps keys to rows, of which the exported fields are stored. The zero value
// is an empty table.
type Table[V any] struct {
	rows    map[string]*V
	changed map[string]struct{}
	// packed is nil without [Table.KeepPacked]. With it, it has every key, and rows only those in use. A row
	// that has changed since it was packed has no value there.
	packed         *arena
	packsOnRequest bool
}

// change is one stored row. A nil Row deletes the key.
type change[V any] struct {
	_   struct{} `cbor:",toarray"`
	Key string
	Row *V
}

// Get returns the row, or nil. After changing a row in place, Put it again.
func (t *Table[V]) Get(key string) *V {
	row := t.rows[key]
	if row == nil {
		row = t.Peek(key)
		t.use(key, row)
	}
	return row
}

// Has reports whether there is a row.
func (t *Table[V]) Has(key string) bool { return t.rows[key] != nil || t.isPacked(key) }

// Put sets the row, which is stored as it stands when the update ends.
func (t *Table[V]) Put(key string, row *V) {
	t.set(key, row)
	t.noteChange(key)
}

func (t *Table[V]) noteChange(key string) {
	if t.changed == nil {
		t.changed = map[string]struct{}{}
	}
	t.changed[key] = struct{}{}
}

// Delete removes the row, if there is one.
func (t *Table[V]) Delete(key string) {
	if t.Has(key) {
		t.Put(key, nil)
	}
}

// Len returns the number of rows.
func (t *Table[V]) Len() int {
	if t.packed == nil {
		return len(t.rows)
	}
	return len(t.packed.places)
}

// All yields the rows in no particular order, as [Table.Peek] returns them.
func (t *Table[V]) All() iter.Seq2[string, *V] {
	if t.packed == nil {
		return maps.All(t.rows)
	}
	return func(yield func(string, *V) bool) {
		for key := range t.Keys() {
			if !yield(key, t.Peek(key)) {
				return
			}
		}
	}
}

// Keys is [Table.All] without the rows.
func (t *Table[V]) Keys() iter.Seq[string] {
	if t.packed == nil {
		return maps.Keys(t.rows)
	}
	return func(yield func(string) bool) {
		for ref := range t.packed.places {
			if key, _ := t.KeyOf(ref); !yield(key) {
				return
			}
		}
	}
}

// Rows is [Table.All] without the keys.
func (t *Table[V]) Rows() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for _, row := range t.All() {
			if !yield(row) {
				return
			}
		}
	}
}

// WriteChanges implements [Part].
func (t *Table[V]) WriteChanges(buf *bytes.Buffer) error { return t.write(buf, maps.Keys(t.changed)) }

// WriteSnapshot implements [Part].
func (t *Table[V]) WriteSnapshot(buf *bytes.Buffer) error { return t.write(buf, t.Keys()) }

// sliceSnapshot implements [slicedPart]. A row that comes or goes meanwhile is in the journal.
func (t *Table[V]) sliceSnapshot() rowWriter {
	next := t.Cursor()
	return func(buf *bytes.Buffer, size int) (more bool, err error) {
		var c change[V]
		for key, ok := next(); ok; key, ok = next() {
			err = t.writeRow(buf, key, &c)
			if err != nil || buf.Len() >= size {
				return true, err
			}
		}
		return false, nil
	}
}

// Replay implements [Part]. It passes over a row that cannot be read, and returns the first such error.
func (t *Table[V]) Replay(data []byte) (unreadable error) {
	pool := pools.Get().(*intern.Pool)
	defer pools.Put(pool)
	for len(data) > 0 {
		var c change[V]
		rest, rowErr := decoding.UnmarshalFirst(data, &c)
		if rowErr != nil {
			var err error
			rest, err = decoding.UnmarshalFirst(data, new(cbor.RawMessage))
			if err != nil {
				return err
			}
		}
		rowErr = exceptOddTime(rowErr)
		switch {
		case rowErr != nil:
		case t.packed != nil && c.Row != nil:
			rowErr = t.replayPacked(data)
		default:
			pool.ShareFields(c.Row)
			t.set(c.Key, c.Row)
		}
		data, unreadable = rest, cmp.Or(unreadable, rowErr)
	}
	return unreadable
}

func (t *Table[V]) write(buf *bytes.Buffer, keys iter.Seq[string]) error {
	// A busy table changes as many rows in each batch, and is spared growing its map again.
	if len(t.changed) > 0 {
		t.changed = make(map[string]struct{}, min(len(t.changed), maxExpectedChanges))
	}
	if !t.packsOnRequest {
		t.Pack()
	}
	var c change[V]
	for key := range keys {
		if err := t.writeRow(buf, key, &c); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table[V]) set(key string, row *V) {
	if row == nil {
		delete(t.rows, key)
	}
	t.use(key, row)
	switch {
	case t.packed == nil:
	case row == nil:
		t.packed.delete(key)
	default:
		t.packed.putBare(key)
	}
}

// use keeps a row, if there is one, unpacked.
func (t *Table[V]) use(key string, row *V) {
	switch {
	case row == nil:
	case t.rows == nil:
		t.rows = map[string]*V{key: row}
	default:
		t.rows[key] = row
	}
}
