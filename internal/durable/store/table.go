package store

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"
)

const maxExpectedChanges = 512

// Table is a [Part] that maps keys to rows, of which the exported fields are stored. The zero value
// is an empty table.
type Table[V any] struct {
	rows    map[string]*V
	changed map[string]struct{}
}

// change is one stored row. A nil Row deletes the key.
type change[V any] struct {
	_   struct{} `cbor:",toarray"`
	Key string
	Row *V
}

// Get returns the row, or nil. After changing a row in place, Put it again.
func (t *Table[V]) Get(key string) *V { return t.rows[key] }

// Put sets the row, which is stored as it stands when the update ends.
func (t *Table[V]) Put(key string, row *V) {
	t.set(key, row)
	if t.changed == nil {
		t.changed = map[string]struct{}{}
	}
	t.changed[key] = struct{}{}
}

// Delete removes the row, if there is one.
func (t *Table[V]) Delete(key string) {
	if t.rows[key] != nil {
		t.Put(key, nil)
	}
}

// Len returns the number of rows.
func (t *Table[V]) Len() int { return len(t.rows) }

// All yields the rows in no particular order.
func (t *Table[V]) All() iter.Seq2[string, *V] { return maps.All(t.rows) }

// Rows is [Table.All] without the keys.
func (t *Table[V]) Rows() iter.Seq[*V] { return maps.Values(t.rows) }

// WriteChanges implements [Part].
func (t *Table[V]) WriteChanges(buf *bytes.Buffer) error { return t.write(buf, maps.Keys(t.changed)) }

// WriteSnapshot implements [Part].
func (t *Table[V]) WriteSnapshot(buf *bytes.Buffer) error { return t.write(buf, maps.Keys(t.rows)) }

// sliceSnapshot implements [slicedPart]. A row that comes or goes meanwhile is in the journal.
func (t *Table[V]) sliceSnapshot() rowWriter {
	keys := slices.AppendSeq(make([]string, 0, len(t.rows)), maps.Keys(t.rows))
	return func(buf *bytes.Buffer, size int) (more bool, err error) {
		var c change[V]
		// At least one row is written, whatever the size.
		for full := false; len(keys) > 0 && !full && err == nil; keys, full = keys[1:], buf.Len() >= size {
			c.Key, c.Row = keys[0], t.rows[keys[0]]
			err = encoding.MarshalToBuffer(&c, buf)
		}
		return len(keys) > 0, err
	}
}

// Replay implements [Part]. It passes over a row that cannot be read, and returns the first such error.
func (t *Table[V]) Replay(data []byte) (unreadable error) {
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
		data, rowErr = rest, exceptOddTime(rowErr)
		if rowErr == nil {
			t.set(c.Key, c.Row)
		}
		unreadable = cmp.Or(unreadable, rowErr)
	}
	return unreadable
}

func (t *Table[V]) write(buf *bytes.Buffer, keys iter.Seq[string]) error {
	// A busy table changes as many rows in each batch, and is spared growing its map again.
	if len(t.changed) > 0 {
		t.changed = make(map[string]struct{}, min(len(t.changed), maxExpectedChanges))
	}
	var c change[V]
	for key := range keys {
		c.Key, c.Row = key, t.rows[key]
		if err := encoding.MarshalToBuffer(&c, buf); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table[V]) set(key string, row *V) {
	switch {
	case row == nil:
		delete(t.rows, key)
	case t.rows == nil:
		t.rows = map[string]*V{key: row}
	default:
		t.rows[key] = row
	}
}
