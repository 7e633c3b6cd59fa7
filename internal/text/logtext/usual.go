package logtext

import (
	"encoding/binary"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
)

// learnEvery spaces the attempts to learn a header, for a log whose headers never recur.
const learnEvery = 16

// usualHeaders recognises headers that differ from an earlier one only in their digits. It is for the
// lines that MinSeverity passes over, which are most of a log, and whose times need not be read.
type usualHeaders struct {
	known  [4]usualHeader
	misses int
}

// A usualHeader is the start of a line, up to the byte after its level, in words of eight bytes.
type usualHeader struct {
	want, mask [8]uint64
	words      int

	severity             plog.SeverityNumber
	levelStart, levelEnd int
	depth                int
}

// read is [line.read] for a line with a known header, and reports whether this is one.
func (u *usualHeaders) read(l *line, text string) bool {
	for i := range u.known {
		if h := &u.known[i]; h.begins(text) {
			h.read(l, text)
			return l.text != "{" // JSON of many lines may follow, with a level of its own.
		}
	}
	return false
}

func (h *usualHeader) begins(text string) bool {
	if h.words == 0 || len(text) < 8*h.words {
		return false
	}
	for i := h.words - 1; i >= 0; i-- { // Headers differ most at their ends.
		if binary.LittleEndian.Uint64([]byte(text[8*i:8*i+8]))&h.mask[i] != h.want[i] {
			return false
		}
	}
	return true
}

func (h *usualHeader) read(l *line, text string) {
	*l = line{format: "text", stamp: stamp{found: true}}
	rest := header{text: text, pos: h.levelEnd, depth: h.depth}
	l.state(h.severity, text[h.levelStart:h.levelEnd], rest.message(l))
}

// learn takes a line that has been read in full. It keeps only a header whose meaning cannot depend
// on what follows: a time, and then a level in capitals that a space or a bracket ends.
func (u *usualHeaders) learn(l *line, text string) {
	u.misses++
	if u.misses%learnEvery != 0 || !l.stamp.found || l.format != "text" || !isAll(l.level, upper) {
		return
	}
	h := usualHeader{severity: l.severity, levelStart: strings.Index(text, l.level)}
	h.levelEnd = h.levelStart + len(l.level)
	if after := at(text, h.levelEnd); after != ' ' && after != ']' || h.levelEnd >= 8*len(h.want) {
		return
	}
	before := text[:h.levelStart]
	if strings.ContainsAny(before, "={") || !stampOf(before).found {
		return
	}
	h.depth, h.words = strings.Count(before, "[")-strings.Count(before, "]"), h.levelEnd/8+1
	for i := range h.levelEnd + 1 {
		mask := uint64(0xff)
		if is(text[i], digit) {
			mask = 0xf0
		}
		h.mask[i/8] |= mask << (8 * (i % 8))
		h.want[i/8] |= uint64(text[i]) & mask << (8 * (i % 8))
	}
	var again line
	h.read(&again, text)
	if again.text == l.text {
		copy(u.known[1:], u.known[:])
		u.known[0] = h
	}
}
