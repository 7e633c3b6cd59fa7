package store

import (
	"bytes"
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// KeepPacked has an empty table hold its rows as they are stored, which takes a fraction of the memory
// and none of the garbage collector's time. It unpacks those that are asked for, until the next write. So it
// suits rows that have only stored fields, and to which nothing points from one update to the next.
func (t *Table[V]) KeepPacked() { t.packed = newArena() }

// PackOnRequest is [Table.KeepPacked] for rows that are used again and again. They stay unpacked until
// their owner calls [Table.Pack].
func (t *Table[V]) PackOnRequest() { t.packed, t.packsOnRequest = newArena(), true }

// Unpacked returns the rows that are in use, in a map that the caller must not change.
func (t *Table[V]) Unpacked() map[string]*V { return t.rows }

// KeyOf reverses [RefOf] for a row of a packed table.
func (t *Table[V]) KeyOf(ref Ref) (key string, found bool) { return t.packed.keyOf(ref) }

// Peek is [Table.Get] for a caller that only reads. It returns a copy of a packed row, and leaves that packed.
func (t *Table[V]) Peek(key string) *V {
	if row := t.rows[key]; row != nil || !t.isPacked(key) {
		return row
	}
	row := new(V)
	t.unpack(key, row)
	return row
}

// PeekInto fills a struct that has only some of a row's fields, which is faster than [Table.Peek]. It
// reports false if the row is in use, or absent.
func (t *Table[V]) PeekInto(key string, part any) bool {
	packed := t.rows[key] == nil && t.isPacked(key)
	if packed {
		t.unpack(key, part)
	}
	return packed
}

func (t *Table[V]) unpack(key string, into any) {
	if err := Unmarshal(t.packed.get(key), into); err != nil {
		panic(fmt.Sprintf("decode %T: %v", into, err)) // It was encoded from such a type, in this process.
	}
}

// isPacked reports whether there is a packed row, and it is up to date.
func (t *Table[V]) isPacked(key string) bool { return t.packed != nil && t.packed.hasValue(RefOf(key)) }

// Pack packs the rows that are in use. Their unexported fields are lost, and no pointer to one may be used again.
func (t *Table[V]) Pack() {
	if t.packed == nil {
		return
	}
	var buf bytes.Buffer
	for key, row := range t.rows {
		if !t.isPacked(key) {
			t.packRow(key, row, &buf)
		}
	}
	t.rows = nil
}

// packRow replaces a packed row. buf is scratch space.
func (t *Table[V]) packRow(key string, row *V, buf *bytes.Buffer) {
	buf.Reset()
	if err := encoding.MarshalToBuffer(row, buf); err != nil {
		panic(fmt.Sprintf("encode %T: %v", row, err)) // Rows are plain data.
	}
	t.packed.put(key, buf.Bytes())
}

// replayPacked keeps the row with which data begins as it was stored, which spares encoding it again.
func (t *Table[V]) replayPacked(data []byte) error {
	var c change[cbor.RawMessage]
	_, err := decoding.UnmarshalFirst(data, &c)
	if err == nil {
		delete(t.rows, c.Key)
		t.packed.put(c.Key, *c.Row)
	}
	return err
}

// writeRow writes a row or its deletion. c is scratch space.
func (t *Table[V]) writeRow(buf *bytes.Buffer, key string, c *change[V]) error {
	c.Key, c.Row = key, t.rows[key]
	if c.Row == nil && t.isPacked(key) {
		return encoding.MarshalToBuffer(change[cbor.RawMessage]{Key: key, Row: new(cbor.RawMessage(t.packed.get(key)))}, buf)
	}
	return encoding.MarshalToBuffer(c, buf)
}
