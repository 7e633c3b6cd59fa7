// Package seen makes repeats harmless: it gives each record an id and remembers the recent ones.
package seen

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"runtime"
	"slices"
)

const (
	// A slot is an id with its top bit set, so that zero means empty, and its age in the lowest bit.
	occupied = 1 << 63
	old      = 1

	// rotation stands among the stored ids for a call of Rotate.
	rotation = 0

	idSize   = 8
	minSlots = 64
)

// Set remembers ids in two generations, and is a store part. An id is forgotten at the second
// rotation after it was last added. The owner decides when to rotate, so time that passes while the
// process is down ages nothing.
//
// It is a table with linear probing and not a map, because it is consulted for every record: a
// look-up touches one cache line, and an id takes eight bytes.
type Set struct {
	limit   int
	slots   []uint64 // a power of two, at most three quarters full
	size    int
	young   int    // how many ids were added since the last rotation
	changes []byte // added ids and rotations that are not yet written
	filled  bool   // the limit has forced a rotation that [Recent.Age] has not yet seen
}

// NewSet returns a set that rotates by itself so as to hold at most limit ids. It always holds the
// newest limit/2 that no call of Rotate has aged out.
func NewSet(limit int) *Set {
	return &Set{limit: limit, slots: make([]uint64, minSlots)}
}

// Add remembers or renews id, and reports whether it was new.
func (s *Set) Add(id ID) bool {
	value := id.slot()
	before := s.put(value)
	if before != value {
		s.changes = binary.LittleEndian.AppendUint64(s.changes, value)
		if s.young >= s.limit/2 {
			s.Rotate()
			s.filled = true
		}
	}
	return before == 0
}

// Prefetch readies the set for adding the ids. A large table is not in the processor's cache, and
// these reads wait for memory all at once, where each Add would wait in turn.
func (s *Set) Prefetch(ids []ID) {
	mask, sum := uint64(len(s.slots)-1), uint64(0)
	for _, id := range ids {
		home := uint64(id) >> 1
		sum += s.slots[home&mask] + s.slots[(home+7)&mask] // A search may run into the next cache line.
	}
	runtime.KeepAlive(sum)
}

// Has reports whether id is remembered, without renewing it.
func (s *Set) Has(id ID) bool { return *s.find(id.slot()) != 0 }

// Len returns how many ids are remembered.
func (s *Set) Len() int { return s.size }

// Room returns how many ids can be added or renewed until the set rotates by itself.
func (s *Set) Room() int { return s.limit/2 - s.young }

// Rotate forgets the ids that were not added since the last rotation.
func (s *Set) Rotate() {
	if s.size > 0 {
		s.rotate()
		s.changes = binary.LittleEndian.AppendUint64(s.changes, rotation)
	}
}

// WriteChanges implements store.Part.
func (s *Set) WriteChanges(buf *bytes.Buffer) error {
	buf.Write(s.changes)
	s.changes = s.changes[:0]
	return nil
}

// WriteSnapshot implements store.Part.
func (s *Set) WriteSnapshot(buf *bytes.Buffer) error {
	s.changes = nil
	buf.Grow((s.size + 2) * idSize)
	data := s.appendGeneration(buf.AvailableBuffer(), old)
	data = binary.LittleEndian.AppendUint64(data, rotation)
	buf.Write(s.appendGeneration(data, 0))
	return nil
}

// Replay implements store.Part.
func (s *Set) Replay(data []byte) error {
	if len(data)%idSize != 0 {
		return errors.New("truncated id")
	}
	// A snapshot lists ids in slot order, in which they would pile up in a smaller table.
	room := min(len(data)/idSize, s.limit)
	for ; len(data) > 0; data = data[idSize:] {
		if value := binary.LittleEndian.Uint64(data); value == rotation {
			s.rotate()
		} else {
			s.reserve(room)
			s.put(value)
		}
	}
	return nil
}

func (id ID) slot() uint64 { return uint64(id)&^old | occupied }

// find returns the slot that holds value, at either age, or else the empty one where it belongs.
func (s *Set) find(value uint64) *uint64 {
	mask := uint64(len(s.slots) - 1)
	for i := value >> 1; ; i++ {
		if slot := &s.slots[i&mask]; *slot == 0 || *slot&^old == value {
			return slot
		}
	}
}

// put makes value young, and returns what its slot held.
func (s *Set) put(value uint64) (before uint64) {
	s.reserve(s.size + 1)
	slot := s.find(value)
	before, *slot = *slot, value
	if before == 0 {
		s.size++
	}
	if before != value {
		s.young++
	}
	return before
}

func (s *Set) reserve(ids int) {
	if ids*4 > len(s.slots)*3 {
		s.resize(ids)
	}
}

func (s *Set) resize(ids int) {
	former := s.slots
	s.slots = make([]uint64, max(minSlots, 1<<bits.Len(uint(ids*4/3))))
	for _, value := range former {
		if value != 0 {
			*s.find(value &^ old) = value
		}
	}
}

// rotate works in place, since a second table would be a storm's largest allocation. Starting from
// an empty slot, each id is put back at or before where it was, among slots already visited.
func (s *Set) rotate() {
	start := slices.Index(s.slots, 0)
	for i := range s.slots {
		slot := &s.slots[(start+i)&(len(s.slots)-1)]
		value := *slot
		*slot = 0
		if value != 0 && value&old == 0 {
			*s.find(value) = value | old
		}
	}
	s.size, s.young = s.young, 0
	if s.size < len(s.slots)/16 {
		s.resize(2 * s.size)
	}
}

// appendGeneration writes every slot, and takes back those of another age. That needs room for one
// id more, and is five times faster than a branch that the processor cannot predict.
func (s *Set) appendGeneration(data []byte, age uint64) []byte {
	for _, value := range s.slots {
		size := len(data)
		if value&(occupied|old) == occupied|age {
			size += idSize
		}
		data = binary.LittleEndian.AppendUint64(data, value&^old)[:size]
	}
	return data
}
