package rows

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const (
	// maxValues bounds what is built of one row. A built value takes a hundred bytes, though its text may take two.
	maxValues = 100_000
	// A member that a path names is kept though the row is full, up to maxNamed times, with namedValues of its own.
	maxNamed    = 100
	namedValues = 1000
)

// names has each word of a mapping's paths.
type names map[string]bool

func (n names) add(paths string) {
	for word := range strings.FieldsFuncSeq(paths, func(r rune) bool { return strings.ContainsRune(".|+", r) }) {
		n[strings.TrimSpace(word)] = true
	}
}

// thin returns JSON of about maxValues values at most: the text itself, or a copy in which long arrays and
// objects have only their beginning, and the members that a path names. A hash stands for the rest, so
// that rows which differ only there keep their own ids.
func (n names) thin(text []byte) (thinned []byte, ok bool) {
	if len(text) < 2*maxValues || bytes.Count(text, []byte(","))+bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) < maxValues {
		return text, true
	}
	t := thinner{rest: text, names: n, namedLeft: maxNamed}
	t.copyValue(maxValues)
	return t.out, !t.broken && t.peek() == 0
}

type thinner struct {
	rest, out []byte
	names     names
	namedLeft int
	broken    bool
}

func (t *thinner) peek() byte {
	t.rest = trimSpace(t.rest)
	if len(t.rest) == 0 {
		return 0
	}
	return t.rest[0]
}

func (t *thinner) skip(c byte) bool {
	found := t.peek() == c
	if found {
		t.rest = t.rest[1:]
	}
	return found
}

// next consumes a whole value.
func (t *thinner) next() (value []byte) {
	first := t.peek()
	size, done := new(walker).walk(t.rest)
	t.broken = t.broken || !done || endsWord(first)
	value, t.rest = t.rest[:size], t.rest[size:]
	return value
}

// copyValue returns how many of the room's values it has used. An inner value leaves a part of the room to those after it.
func (t *thinner) copyValue(room int) (used int) {
	opening := t.peek()
	if opening != '[' && opening != '{' {
		t.out = append(t.out, t.next()...)
		return 1
	}
	t.skip(opening)
	t.out = append(t.out, opening)
	closing, left, hash := opening+2, 0, xxhash.New() // In ASCII, ] and } each follow their opening by two.
	for used = 1; !t.broken && !t.skip(closing); t.broken = t.broken || !t.skip(',') && t.peek() != closing {
		var name []byte
		if opening == '{' {
			name = t.next()
			t.broken = t.broken || !t.skip(':')
		}
		innerRoom := t.roomFor(name, (room-used)*3/4)
		if innerRoom <= 0 {
			_, _ = hash.Write(name)
			_, _ = hash.Write(t.next())
			left++
			continue
		}
		t.beginItem(name)
		used += t.copyValue(innerRoom)
	}
	if left > 0 {
		var name []byte
		if opening == '{' {
			name = []byte(`"…"`)
		}
		t.beginItem(name)
		t.out = fmt.Appendf(t.out, `"… %d more (%x)"`, left, hash.Sum64())
	}
	t.out = append(t.out, closing)
	return used
}

func (t *thinner) roomFor(name []byte, room int) int {
	word, _, _ := bytes.Cut(bytes.Trim(name, `"`), []byte("."))
	if room >= namedValues || t.namedLeft == 0 || !t.names[string(word)] {
		return room
	}
	t.namedLeft--
	return namedValues
}

func (t *thinner) beginItem(name []byte) {
	if last := t.out[len(t.out)-1]; last != '[' && last != '{' {
		t.out = append(t.out, ',')
	}
	if name != nil {
		t.out = append(append(t.out, name...), ':')
	}
}
