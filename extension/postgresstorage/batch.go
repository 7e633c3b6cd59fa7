package postgresstorage

import (
	"bytes"
	"fmt"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// maxKey is file_storage's limit, so that a component can use either.
const maxKey = 32 << 10

// batch is a run of operations reduced to one read followed by one write.
type batch struct {
	// reads are the Get operations that come before any change to their key.
	reads []*storage.Operation
	// changes has each changed key's last value, which is nil for a deletion.
	changes map[string][]byte
}

// reduce also answers each Get of a key that an earlier operation changed.
func reduce(ops []*storage.Operation) (batch, error) {
	b := batch{changes: make(map[string][]byte, len(ops))}
	for _, op := range ops {
		switch op.Type {
		case storage.Get:
			if value, changed := b.changes[op.Key]; changed {
				op.Value = bytes.Clone(value)
			} else {
				b.reads = append(b.reads, op)
			}
		case storage.Set:
			if op.Key == "" || len(op.Key) > maxKey {
				return batch{}, fmt.Errorf("a key has %d bytes, and must have 1 to %d", len(op.Key), maxKey)
			}
			b.changes[op.Key] = op.Value
			if op.Value == nil {
				b.changes[op.Key] = []byte{}
			}
		case storage.Delete:
			b.changes[op.Key] = nil
		default:
			return batch{}, fmt.Errorf("unknown operation type %d", op.Type)
		}
	}
	return b, nil
}
