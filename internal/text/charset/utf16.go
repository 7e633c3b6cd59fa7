package charset

import (
	"strings"
	"unicode/utf16"
)

// UTF8 returns valid UTF-8 without NULs. It decodes each stretch of UTF-16, which Windows tools print.
// A stretch needs no byte-order mark, since output may be cut anywhere, or mixed with another tool's.
func UTF8(text string) string {
	if strings.IndexByte(text, 0) < 0 {
		return Mend(text)
	}
	var out strings.Builder
	for text != "" {
		units, length := leadingUTF16(text)
		switch {
		case length > 0:
			out.WriteString(string(utf16.Decode(units)))
		case text[0] == 0:
			// It parts the words of a command line, or is the first half of big-endian text.
			length = 1
			if out.Len() > 0 {
				out.WriteByte(' ')
			}
		default:
			length = 1
			out.WriteByte(text[0])
		}
		text = text[length:]
	}
	return Mend(out.String())
}

// leadingUTF16 returns the UTF-16 that text starts with, and its length in bytes.
func leadingUTF16(text string) (units []uint16, length int) {
	// Other alphabets than those below this high byte cannot be told from ASCII by one unit.
	const firstAmbiguous = '\t'
	low, high := 0, 1
	switch {
	case strings.HasPrefix(text, "\xff\xfe"):
		length = 2
	case strings.HasPrefix(text, "\xfe\xff"):
		low, high, length = 1, 0, 2
	case len(text) < 4 || text[0] == 0 || text[1] >= firstAmbiguous || text[2] == 0 || text[3] != text[1]:
		return nil, 0
	}
	for wide := 0; length+2 <= len(text); length += 2 {
		if text[length+high] >= firstAmbiguous && length >= wide {
			wide = length + wideStretch(text[length:], high)
			if wide == length {
				break
			}
		}
		unit := uint16(text[length+high])<<8 | uint16(text[length+low])
		if unit == 0 {
			unit = ' '
		}
		units = append(units, unit)
	}
	return units, length
}

// wideStretch returns the length of the text before the next NUL, if that is UTF-16 too.
func wideStretch(text string, high int) int {
	const maxStretch, minASCII = 512, 6
	n := strings.IndexByte(text[:min(len(text), maxStretch)], 0)
	if n < 0 || n%2 != high {
		return 0
	}
	isWide := func(r rune) bool { return r < '\t' || r > '~' }
	if n >= minASCII && !strings.ContainsFunc(text[:n], isWide) && strings.ContainsAny(text[:n], " \t\r\n") {
		return 0
	}
	return n
}
