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

// unpack returns a copy of a packed row, or nil.
func (t *Table[V]) unpack(key string) *V {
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

// pack packs the rows that are in use.
func (t *Table[V]) pack() error {
	if t.packed == nil {
		return nil
	}
	var buf bytes.Buffer
	for key, row := range t.rows {
		buf.Reset()
		if err := encoding.MarshalToBuffer(row, &buf); err != nil {
			return err
		}
		t.packed[key] = buf.String()
	}
	t.rows = nil
	return nil
}

// writeRow writes a row or its deletion. c is scratch space.
func (t *Table[V]) writeRow(buf *bytes.Buffer, key string, c *change[V]) error {
	c.Key, c.Row = key, t.rows[key]
	if c.Row == nil && t.packed[key] != "" {
		return encoding.MarshalToBuffer(change[cbor.RawMessage]{Key: key, Row: new(cbor.RawMessage(t.packed[key]))}, buf)
	}
	return encoding.MarshalToBuffer(c, buf)
}
