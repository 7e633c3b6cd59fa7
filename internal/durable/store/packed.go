package store

import (
	"bytes"
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// KeepPacked has an empty table hold its rows as they are stored, which takes a fraction of the memory
// where most fields are empty. It unpacks those that are asked for, until the next write. So it
// suits rows that have only stored fields, and to which nothing points from one update to the next.
func (t *Table[V]) KeepPacked() { t.packed = map[string]string{} }

// PackOnRequest is [Table.KeepPacked] for rows that are used again and again. They stay unpacked until
// their owner calls [Table.Pack].
func (t *Table[V]) PackOnRequest() { t.packed, t.packsOnRequest = map[string]string{}, true }

// Unpacked returns the rows that are in use, in a map that the caller must not change.
func (t *Table[V]) Unpacked() map[string]*V { return t.rows }

// Peek is [Table.Get] for a caller that only reads. It returns a copy of a packed row, and leaves that packed.
func (t *Table[V]) Peek(key string) *V {
	if row := t.rows[key]; row != nil {
		return row
	}
	data := t.packed[key]
	if data == "" {
		return nil
	}
	row := new(V)
	if err := Unmarshal([]byte(data), row); err != nil {
		panic(fmt.Sprintf("decode %T: %v", row, err)) // It was encoded from that type, in this process.
	}
	return row
}

// Pack packs the rows that are in use. Their unexported fields are lost, and no pointer to one may be used again.
func (t *Table[V]) Pack() {
	if t.packed == nil {
		return
	}
	var buf bytes.Buffer
	for key := range t.rows {
		t.packRow(key, &buf)
	}
	t.rows = nil
}

// packRow packs a row that is in use. buf is scratch space.
func (t *Table[V]) packRow(key string, buf *bytes.Buffer) {
	if t.packed[key] == "" {
		buf.Reset()
		if err := encoding.MarshalToBuffer(t.rows[key], buf); err != nil {
			panic(fmt.Sprintf("encode %T: %v", t.rows[key], err)) // Rows are plain data.
		}
		t.packed[key] = buf.String()
	}
	delete(t.rows, key)
}

// writeRow writes a row or its deletion. c is scratch space.
func (t *Table[V]) writeRow(buf *bytes.Buffer, key string, c *change[V]) error {
	if data := t.packed[key]; data != "" {
		return encoding.MarshalToBuffer(change[cbor.RawMessage]{Key: key, Row: new(cbor.RawMessage(data))}, buf)
	}
	c.Key, c.Row = key, t.rows[key]
	return encoding.MarshalToBuffer(c, buf)
}
