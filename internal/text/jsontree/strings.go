package jsontree

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// readString returns what stands between the quote at text[at] and the closing one, and where that
// ends. The content is raw if it has an escape or a control character.
func readString(text []byte, at int) (content []byte, raw bool, end int) {
	start := at + 1
	plainEnd := skipPlain(text, start)
	if has(text, plainEnd, '"') {
		return text[start:plainEnd], false, plainEnd + 1
	}
	rest := ClosingQuote(text[plainEnd:])
	if rest < 0 {
		return nil, false, failed
	}
	return text[start : plainEnd+rest], true, plainEnd + rest + 1
}

// ClosingQuote returns the position of the first quote that is not escaped, or -1.
func ClosingQuote(text []byte) int {
	for at := 0; ; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return -1
		}
		at += next
		if !EndsInEscape(text[:at]) {
			return at
		}
	}
}

// EndsInEscape reports whether text, which is part of a string, escapes the byte that follows it.
func EndsInEscape(text []byte) (odd bool) {
	for i := len(text) - 1; i >= 0 && text[i] == '\\'; i-- {
		odd = !odd
	}
	return odd
}

// skipPlain returns the position of the next quote, backslash or control character, or else the end of the text.
func skipPlain(text []byte, at int) int {
	// This looks at eight bytes at once. Subtracting n from each sets the top bit of the first that
	// is below n, and a byte that equals c is below 1 after an exclusive or with c.
	const each, topBits = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at : at+8])
		below := ((word ^ each*'"') - each) | ((word ^ each*'\\') - each) | (word - each*' ')
		if found := below &^ word & topBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != '"' && text[at] != '\\' && text[at] >= ' ' {
		at++
	}
	return at
}

// escapes has what each letter stands for after a backslash.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape works in place, since no escape is shorter than what it stands for. One that it does not know stays.
func unescape(raw []byte) []byte {
	text := raw[:0]
	for {
		at := bytes.IndexByte(raw, '\\')
		if at < 0 {
			return append(text, raw...)
		}
		text, raw = append(text, raw[:at]...), raw[at:]
		size := len(`\n`) // A backslash is never last, where it would have escaped the closing quote.
		if c := escapes[raw[1]]; c != 0 {
			text = append(text, c)
		} else if r, n := readRune(raw); n > 0 {
			text, size = utf8.AppendRune(text, r), n
		} else {
			text = append(text, raw[:size]...)
		}
		raw = raw[size:]
	}
}

// unitSize is the length of an escaped UTF-16 code unit.
const unitSize = len(`\u0000`)

// readRune reads one escaped code unit, or the two of a surrogate pair. The size is zero if raw begins with neither.
func readRune(raw []byte) (r rune, size int) {
	first, ok := readUnit(raw)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(first) {
		return first, unitSize
	}
	second, ok := readUnit(raw[unitSize:])
	if !ok {
		return 0, 0
	}
	return utf16.DecodeRune(first, second), 2 * unitSize
}

func readUnit(raw []byte) (unit rune, ok bool) {
	if len(raw) < unitSize || !bytes.HasPrefix(raw, []byte(`\u`)) {
		return 0, false
	}
	var code [2]byte
	_, err := hex.Decode(code[:], raw[len(`\u`):unitSize])
	return rune(binary.BigEndian.Uint16(code[:])), err == nil
}

// AppendQuoted appends content in quotes, with Go's escapes if it needs any.
func AppendQuoted(text, content []byte) []byte {
	return appendString(text, content, false)
}

func appendString(text, content []byte, raw bool) []byte {
	if raw || skipPlain(content, 0) == len(content) {
		return append(append(append(text, '"'), content...), '"')
	}
	return strconv.AppendQuote(text, string(content))
}
