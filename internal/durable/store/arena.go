package store

import (
	"encoding/binary"
	"hash/maphash"
	"math"

	"github.com/klauspost/compress/s2"
)

const (
	blockSize = 64 << 10
	// minCompressed is the shortest value that is worth compressing.
	minCompressed = 48
)

// A Ref stands for a key until the process ends. Unlike a string, it gives the garbage collector
// nothing to follow. It is a hash of 64 bits, and is trusted to be unique as a record's id is.
type Ref uint64

var refSeed = maphash.MakeSeed()

// RefOf returns the ref of a key.
func RefOf(key string) Ref { return Ref(maphash.String(refSeed, key)) }

// An arena maps keys to bytes, in a few large blocks that hold no pointers. It appends to the last
// block, and empties another once a third of that is unused.
type arena struct {
	places map[Ref]place
	// bare has the keys without a value, whose place is nowhere. They soon get one, so they would only litter the blocks.
	bare   map[Ref]string
	blocks map[uint32]*block
	last   uint32
	// suspects are the blocks that may need emptying.
	suspects []uint32

	// dictionary is the first block that filled. A table's rows are so alike that it halves the later ones.
	dictionary *s2.Dict
	scratch    []byte
}

type place struct{ block, offset uint32 }

var nowhere = place{math.MaxUint32, 0}

type block struct {
	entries []byte
	used    int
}

// An entry is written as its key and its value, each after its length, and a byte that says whether
// the value is compressed.
type entry struct {
	key, value []byte
	compressed bool
}

func (e entry) appendTo(data []byte) []byte {
	for _, field := range [...][]byte{e.key, e.value} {
		data = append(binary.AppendUvarint(data, uint64(len(field))), field...)
	}
	if e.compressed {
		return append(data, 1)
	}
	return append(data, 0)
}

func readEntry(data []byte) (e entry, size int) {
	for _, field := range [...]*[]byte{&e.key, &e.value} {
		length, n := binary.Uvarint(data[size:])
		*field = data[size+n:][:length]
		size += n + int(length)
	}
	e.compressed = data[size] == 1
	return e, size + 1
}

func newArena() *arena {
	return &arena{places: map[Ref]place{}, bare: map[Ref]string{}, blocks: map[uint32]*block{0: {}}}
}

// hasValue reports whether a key is there, and not bare.
func (a *arena) hasValue(ref Ref) bool {
	at, found := a.places[ref]
	return found && at != nowhere
}

// entryOf returns the entry of a key that has a value, and its size.
func (a *arena) entryOf(ref Ref) (e entry, size int) {
	at := a.places[ref]
	return readEntry(a.blocks[at.block].entries[at.offset:])
}

func (a *arena) keyOf(ref Ref) (key string, found bool) {
	if !a.hasValue(ref) {
		key, found = a.bare[ref]
		return key, found
	}
	e, _ := a.entryOf(ref)
	return string(e.key), true
}

// get returns the value of a key that has one. It is valid until the next call.
func (a *arena) get(key string) []byte {
	e, _ := a.entryOf(RefOf(key))
	if !e.compressed {
		return e.value
	}
	a.scratch = must(a.dictionary.Decode(a.scratch, e.value))
	return a.scratch
}

func (a *arena) put(key string, value []byte) {
	e := entry{key: []byte(key), value: value}
	if a.dictionary != nil && len(value) >= minCompressed {
		a.scratch = a.dictionary.Encode(a.scratch, value)
		e.value, e.compressed = a.scratch, true
	}
	ref := RefOf(key)
	a.release(ref)
	a.add(ref, e)
	a.compact()
}

// putBare keeps a key without a value.
func (a *arena) putBare(key string) {
	if ref := RefOf(key); a.places[ref] != nowhere {
		a.release(ref)
		a.places[ref], a.bare[ref] = nowhere, key
		a.compact()
	}
}

func (a *arena) delete(key string) {
	ref := RefOf(key)
	a.release(ref)
	delete(a.places, ref)
	a.compact()
}

func (a *arena) add(ref Ref, e entry) {
	b, room := a.blocks[a.last], len(e.key)+len(e.value)+2*binary.MaxVarintLen32+1
	if len(b.entries) > 0 && len(b.entries)+room > blockSize {
		if a.dictionary == nil && 2*b.used > blockSize {
			a.dictionary = s2.MakeDict(b.entries, nil)
		}
		a.suspects = append(a.suspects, a.last)
		a.last++
		b = &block{entries: make([]byte, 0, max(blockSize, room))}
		a.blocks[a.last] = b
	}
	offset := len(b.entries)
	a.places[ref] = place{a.last, uint32(offset)}
	b.entries = e.appendTo(b.entries)
	b.used += len(b.entries) - offset
}

// release frees what a key takes up, all but its place.
func (a *arena) release(ref Ref) {
	if !a.hasValue(ref) {
		delete(a.bare, ref)
		return
	}
	_, size := a.entryOf(ref)
	number := a.places[ref].block
	a.blocks[number].used -= size
	a.suspects = append(a.suspects, number)
}

func (a *arena) compact() {
	for i := 0; i < len(a.suspects); i++ { // Emptying one may add another.
		number := a.suspects[i]
		if b := a.blocks[number]; b != nil && number != a.last && 3*b.used < 2*len(b.entries) {
			a.empty(number, b)
		}
	}
	a.suspects = a.suspects[:0]
}

// empty moves the entries that are in use to the last block.
func (a *arena) empty(number uint32, b *block) {
	for offset := 0; offset < len(b.entries); {
		e, size := readEntry(b.entries[offset:])
		ref := RefOf(string(e.key))
		if at, found := a.places[ref]; found && at == (place{number, uint32(offset)}) {
			a.add(ref, e)
		}
		offset += size
	}
	delete(a.blocks, number)
}
