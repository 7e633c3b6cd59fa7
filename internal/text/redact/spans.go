package redact

import (
	"cmp"
	"slices"
	"strings"
)

// The masks that say what kind of value was removed.
const (
	maskEmail  = "[email]"
	maskID     = "[id]"
	maskIP     = "[ip]"
	maskPlayer = "[player]"
)

var masks = []string{Mask, maskEmail, maskID, maskIP, maskPlayer}

// A span is a part of a text that gives way to a mask. Every rule searches the same text, so that
// none can spoil what another would have recognised.
type span struct {
	start, end int
	mask       string
}

// appendMasks adds the masks that text already has, so that a match inside one changes nothing.
func appendMasks(spans []span, text string) []span {
	for i := range len(text) {
		if text[i] == '[' {
			if mask := leadingMask(text[i:]); mask != "" {
				spans = append(spans, span{i, i + len(mask), mask})
			}
		}
	}
	return spans
}

func leadingMask(text string) string {
	for _, mask := range masks {
		if strings.HasPrefix(text, mask) {
			return mask
		}
	}
	return ""
}

// replace returns text[from:to] with one mask for each run of overlapping spans. Of equal spans,
// the earlier in the list gives the mask.
func replace(text string, from, to int, spans []span) string {
	if len(spans) == 0 {
		return text[from:to]
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	done := from
	for _, s := range spans {
		if s.end <= done || s.start >= to || s.start == s.end {
			continue
		}
		if s.start >= done || done == from {
			out.WriteString(text[done:max(done, s.start)])
			out.WriteString(s.mask)
		}
		done = s.end
	}
	out.WriteString(text[min(done, to):to])
	return out.String()
}

// lowerASCII keeps every offset, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if isUpper(c) {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}

// at returns a byte of text, or zero outside it.
func at(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

func isUpper(c byte) bool    { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isHex(c byte) bool      { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
func isAlnum(c byte) bool    { return isLetter(c) || isDigit(c) }
func isNameByte(c byte) bool { return isAlnum(c) || c == '_' || c == '.' || c == '-' }

// run counts the leading bytes of text that are of a class.
func run(text string, class func(byte) bool) (n int) {
	for n < len(text) && class(text[n]) {
		n++
	}
	return n
}

// followsEscape reports whether text[:i] ends in an escape such as \n, which looks like the start
// of the word after it.
func followsEscape(text string, i int) bool {
	return at(text, i-2) == '\\' && strings.IndexByte("nrt", at(text, i-1)) >= 0 ||
		at(text, i-3) == '%' && isHex(at(text, i-2)) && isHex(at(text, i-1))
}

func startsWord(text string, i int) bool { return !isAlnum(at(text, i-1)) || followsEscape(text, i) }
