package novelty

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// occupancy is the stored part that says which buckets have a blob, so that the others need no read.
// Each write is a run of entries: a bucket's number, and then 1 if it has a blob and 0 if not.
type occupancy struct {
	bits    [buckets / 8]byte
	changed []bucketID
}

const entrySize = 3

func (o *occupancy) has(id bucketID) bool { return o.bit(id) == 1 }

func (o *occupancy) bit(id bucketID) byte { return o.bits[id/8] >> (id % 8) & 1 }

func (o *occupancy) isEmpty() bool { return o.bits == [len(o.bits)]byte{} }

func (o *occupancy) set(id bucketID, occupied bool) {
	if o.has(id) != occupied {
		o.bits[id/8] ^= 1 << (id % 8)
		o.changed = append(o.changed, id)
	}
}

func (o *occupancy) writeEntry(buf *bytes.Buffer, id bucketID) {
	buf.Write(append(binary.BigEndian.AppendUint16(buf.AvailableBuffer(), uint16(id)), o.bit(id)))
}

// WriteChanges implements [store.Part].
func (o *occupancy) WriteChanges(buf *bytes.Buffer) error {
	for _, id := range o.changed {
		o.writeEntry(buf, id)
	}
	o.changed = nil
	return nil
}

// WriteSnapshot implements [store.Part].
func (o *occupancy) WriteSnapshot(buf *bytes.Buffer) error {
	for id := range buckets {
		if o.has(bucketID(id)) {
			o.writeEntry(buf, bucketID(id))
		}
	}
	o.changed = nil
	return nil
}

// Replay implements [store.Part].
func (o *occupancy) Replay(data []byte) error {
	if len(data)%entrySize != 0 {
		return errors.New("an entry is cut short")
	}
	for ; len(data) > 0; data = data[entrySize:] {
		o.set(bucketID(binary.BigEndian.Uint16(data)), data[entrySize-1] == 1)
	}
	o.changed = nil
	return nil
}
