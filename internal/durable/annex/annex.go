// Package annex keeps the long texts of stored rows on disk, so that memory follows the number of
// rows and not what they say.
package annex

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

const (
	// maxShort is the longest text that stays in its row.
	maxShort = 160
	// Between one and two generations of the texts that were last used stay in memory.
	generation = 512
	// readAhead is how many rows one read serves. Their texts must fit in a generation.
	readAhead = 128
)

// Annex is a [store.Archive] of texts. Without a store it keeps them all in memory.
type Annex struct {
	// The cell has the last number given out. Rising numbers keep a batch's blobs on few pages of a B-tree.
	store.Cell[uint64]

	name string
	read func(keys ...string) ([][]byte, error)

	added         map[uint64]string // since the last write
	deleted       []uint64
	recent, older map[uint64]string
	// expected returns the texts that the next read is to fetch too.
	expected func() []Text
	// failed lasts until the next write, so that a batch waits for failing storage only once.
	failed bool
}

// New returns an empty annex, and adds it to parts under that name.
func New(name string, parts map[string]store.Part) *Annex {
	a := &Annex{name: name, added: map[uint64]string{}, recent: map[uint64]string{}}
	parts[name] = a
	return a
}

// Write replaces a row's text. The caller must store the row in the same update, and clear its texts
// before it deletes the row.
func (a *Annex) Write(t *Text, text string) {
	if former, found := a.inMemory(t.number); found && former == text {
		return
	}
	a.Clear(t)
	if len(text) <= maxShort {
		t.short = text
		return
	}
	t.number = a.Get() + 1
	a.Set(t.number)
	a.added[t.number] = text
}

// Clear empties texts.
func (a *Annex) Clear(texts ...*Text) {
	for _, t := range texts {
		if _, unwritten := a.added[t.number]; !unwritten && t.number != 0 {
			a.deleted = append(a.deleted, t.number)
		}
		delete(a.added, t.number)
		delete(a.recent, t.number)
		delete(a.older, t.number)
		*t = Text{}
	}
}

// Read returns a text, or "" if storage fails to.
func (a *Annex) Read(t Text) string { return a.ReadOr(t, "") }

// ReadOr returns a text, or the substitute if storage fails to.
func (a *Annex) ReadOr(t Text, substitute string) string {
	if t.number == 0 {
		return t.short
	}
	text, found := a.inMemory(t.number)
	if !found {
		text, found = a.load(t.number)
	}
	if !found {
		return substitute
	}
	a.remember(t.number, text)
	return text
}

func (a *Annex) inMemory(number uint64) (text string, found bool) {
	for _, texts := range [...]map[uint64]string{a.added, a.recent, a.older} {
		if text, found := texts[number]; found {
			return text, true
		}
	}
	return "", false
}

func (a *Annex) remember(number uint64, text string) {
	if len(a.recent) >= generation {
		a.recent, a.older = map[uint64]string{}, a.recent
	}
	a.recent[number] = text
}

// load reads one text, and with it those that are expected.
func (a *Annex) load(number uint64) (text string, found bool) {
	if a.failed || a.read == nil {
		return "", false
	}
	numbers := append(a.missing(), number)
	keys := make([]string, len(numbers))
	for i, number := range numbers {
		keys[i] = a.key(number)
	}
	blobs, err := a.read(keys...)
	if err != nil {
		a.failed = true
		return "", false
	}
	for i, blob := range blobs {
		if blob != nil {
			a.remember(numbers[i], string(blob))
		}
	}
	return a.inMemory(number)
}

// missing returns the numbers of the expected texts that are not in memory.
func (a *Annex) missing() (numbers []uint64) {
	if a.expected == nil {
		return nil
	}
	for _, t := range a.expected() {
		if _, found := a.inMemory(t.number); !found && t.number != 0 {
			numbers = append(numbers, t.number)
		}
	}
	return numbers
}

func (a *Annex) key(number uint64) string { return fmt.Sprintf("%s/%016x", a.name, number) }

// ReadWith implements [store.Archive].
func (a *Annex) ReadWith(read func(keys ...string) ([][]byte, error)) { a.read = read }

// WriteBlobs implements [store.Archive].
func (a *Annex) WriteBlobs(blobs *store.Blobs) {
	for _, number := range a.deleted {
		blobs.Delete(a.key(number))
	}
	a.deleted, a.failed = nil, false
	if len(a.added) == 0 {
		return
	}
	for _, number := range slices.Sorted(maps.Keys(a.added)) {
		blobs.Put(a.key(number), []byte(a.added[number]))
		a.remember(number, a.added[number])
	}
	a.added = map[uint64]string{}
}

// ReadAhead yields rows, and lets one read fetch the texts of many if any of them is asked for. It
// takes rows before their turn, so one that it yields, or gives to textsOf, may have been deleted.
func ReadAhead[Row any](a *Annex, rows iter.Seq[Row], textsOf func(Row) []Text) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		var ahead []Row
		expected := func() (texts []Text) {
			for _, row := range ahead {
				texts = append(texts, textsOf(row)...)
			}
			return texts
		}
		defer func() { a.expected = nil }()
		yieldAhead := func() bool {
			for _, row := range ahead {
				a.expected = expected // An update that a scan has let in may have expected others.
				if !yield(row) {
					return false
				}
			}
			ahead = ahead[:0]
			return true
		}
		for row := range rows {
			ahead = append(ahead, row)
			if len(ahead) == readAhead && !yieldAhead() {
				return
			}
		}
		yieldAhead()
	}
}
