package wal

import (
	"encoding/binary"
	"iter"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// A record is one batch: a checksum of all that follows it, the length of the changes, and the changes.
// A change is a kind, and then a key and a value that each follow their length.
const (
	checksumSize = 8
	headerSize   = checksumSize + 4
	changeSize   = 1 + 4 + 4 // without its key and value

	kindSet    = 's'
	kindDelete = 'd'
)

var order = binary.LittleEndian

type record []byte

// recordSize is at least the size of the batch's record.
func recordSize(ops []*storage.Operation) int {
	size := headerSize
	for _, op := range ops {
		size += changeSize + len(op.Key) + len(op.Value)
	}
	return size
}

// encode leaves out the batch's reads.
func encode(salt uint64, ops []*storage.Operation) record {
	r := make(record, headerSize, recordSize(ops))
	for _, op := range ops {
		switch op.Type {
		case storage.Set:
			r = appendField(appendField(append(r, kindSet), op.Key), op.Value)
		case storage.Delete:
			r = appendField(appendField(append(r, kindDelete), op.Key), "")
		case storage.Get:
		}
	}
	order.PutUint32(r[checksumSize:], uint32(len(r)-headerSize))
	order.PutUint64(r, r.checksum(salt))
	return r
}

// records yields those with which data begins. They end at one that was torn, or has another salt.
func records(salt uint64, data []byte) iter.Seq[record] {
	return func(yield func(record) bool) {
		for len(data) >= headerSize {
			size := headerSize + uint64(order.Uint32(data[checksumSize:]))
			if size > uint64(len(data)) {
				return
			}
			r := record(data[:size])
			if order.Uint64(r) != r.checksum(salt) || !yield(r) {
				return
			}
			data = data[size:]
		}
	}
}

func (r record) checksum(salt uint64) uint64 {
	digest := xxhash.NewWithSeed(salt)
	_, _ = digest.Write(r[checksumSize:]) // It never fails.
	return digest.Sum64()
}

// changes returns the writes in order. Their values share the record's memory.
func (r record) changes() (ops []*storage.Operation) {
	for rest := []byte(r[headerSize:]); len(rest) > 0; {
		kind := rest[0]
		key, afterKey := cutField(rest[1:])
		value, afterValue := cutField(afterKey)
		if kind == kindSet {
			ops = append(ops, storage.SetOperation(string(key), value))
		} else {
			ops = append(ops, storage.DeleteOperation(string(key)))
		}
		rest = afterValue
	}
	return ops
}

func appendField[T string | []byte](r record, field T) record {
	return append(order.AppendUint32(r, uint32(len(field))), field...)
}

func cutField(data []byte) (field, rest []byte) {
	end := 4 + order.Uint32(data)
	return data[4:end], data[end:]
}
