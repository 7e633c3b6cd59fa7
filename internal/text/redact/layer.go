package redact

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A layer is a text with some of its escapes undone.
type layer struct {
	text string
	// origins has the offset in the original of each byte, and of the end. The original has none.
	origins []int32
	depth   int
}

func (l layer) origin(i int) int {
	if l.origins == nil {
		return i
	}
	return int(l.origins[i])
}

func (l layer) inOriginal(s span) span { return span{l.origin(s.start), l.origin(s.end), s.mask} }

// unescaped undoes one layer of the escapes of URLs, JSON, string literals, shells and HTML.
func (l layer) unescaped(plusIsSpace bool) layer {
	text, origins := make([]byte, 0, len(l.text)), make([]int32, 0, len(l.text)+1)
	inForm := false
	for i := 0; i < len(l.text); {
		if plusIsSpace && endsForm(at(l.text, i-1)) {
			inForm = isForm(l.text[i:])
		}
		meaning, length := leadingEscape(l.text[i:])
		switch {
		case length == 0 && inForm && l.text[i] == '+':
			meaning, length = " ", 1
		case length == 0:
			meaning, length = l.text[i:i+1], 1
		case meaning == "\x00":
			meaning = "" // UTF-16 has one beside each letter.
		}
		text = append(text, meaning...)
		for range len(meaning) {
			origins = append(origins, int32(l.origin(i))) //nolint:gosec // No record comes near 2 GiB.
		}
		i += length
	}
	return layer{string(text), append(origins, int32(l.origin(len(l.text)))), l.depth + 1} //nolint:gosec // As above.
}

func hasEscape(text string) bool {
	for i := range len(text) {
		switch text[i] {
		case '%', '\\', '&', '\'':
			if _, length := leadingEscape(text[i:]); length > 0 {
				return true
			}
		case '+':
			// A command in a form may need no other escape.
			if at(text, i+1) == '-' && isAlnum(at(text, i-1)) {
				return true
			}
		}
	}
	return false
}

func endsForm(c byte) bool { return c <= ' ' || c == '"' }

// isForm reports whether a text starts with a word in which + stands for a space.
func isForm(text string) bool {
	word := text[:run(text, func(c byte) bool { return !endsForm(c) })]
	return (strings.Contains(word, "%") || strings.Contains(word, "+-")) && !strings.Contains(word, "%20")
}

// leadingEscape returns the meaning and length of the escape that text starts with, or no length.
func leadingEscape(text string) (meaning string, length int) {
	switch text[0] {
	case '%':
		if n, ok := hexAt(text, 1, 2); ok {
			return string([]byte{byte(n)}), len("%00") //nolint:gosec // Two digits make a byte.
		}
	case '&':
		name := run(text[1:min(len(text), len("&#x00000"))], func(c byte) bool { return isAlnum(c) || c == '#' })
		entity := text[:min(len(text), name+len("&;"))]
		if strings.HasSuffix(entity, ";") && len(html.UnescapeString(entity)) == 1 {
			return html.UnescapeString(entity), len(entity)
		}
	case '\'':
		if n := shellQuoteLength(text); n > 0 {
			return "'", n
		}
	case '\\':
		return leadingBackslashEscape(text)
	}
	return "", 0
}

func leadingBackslashEscape(text string) (meaning string, length int) {
	const letters, meanings = `nrt"'/\`, "\n\r\t\"'/\\"
	c := at(text, 1)
	if i := strings.IndexByte(letters, c); i >= 0 {
		return meanings[i : i+1], len(`\n`)
	}
	if n, ok := hexAt(text, 2, 2); ok && c == 'x' {
		return string([]byte{byte(n)}), len(`\x00`) //nolint:gosec // Two digits make a byte.
	}
	const unit = len(`\u0000`)
	first, ok := hexAt(text, 2, 4)
	if !ok || c != 'u' {
		return "", 0
	}
	second, _ := hexAt(text, unit+2, 4) // Without one, there is no pair.
	if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError && strings.HasPrefix(text[unit:], `\u`) {
		return string(pair), 2 * unit
	}
	return string(first), unit
}

func hexAt(text string, i, digits int) (n rune, ok bool) {
	if i+digits > len(text) || run(text[i:i+digits], isHex) < digits {
		return 0, false
	}
	number, _ := strconv.ParseUint(text[i:i+digits], 16, 16) // They are digits.
	return rune(number), true
}
