package redact

import (
	"iter"
	"slices"
	"strings"
)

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
func isLower(c byte) bool    { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool   { return isLower(c | 0x20) }
func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isHex(c byte) bool      { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
func isAlnum(c byte) bool    { return isLetter(c) || isDigit(c) }
func isNameByte(c byte) bool { return isAlnum(c) || c == '_' || c == '.' || c == '-' }
func isBlank(c byte) bool    { return c == ' ' || c == '\t' }
func isSpace(c byte) bool    { return isBlank(c) || c == '\r' || c == '\n' }
func isVisible(c byte) bool  { return c > ' ' }
func isInLine(c byte) bool   { return c != '\r' && c != '\n' }
func isQuote(c byte) bool    { return c == '"' || c == '\'' || c == '`' }

func isAnyOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// run counts the leading bytes of text that are of a class.
func run(text string, class func(byte) bool) (n int) {
	for n < len(text) && class(text[n]) {
		n++
	}
	return n
}

func all(text string, class func(byte) bool) bool { return run(text, class) == len(text) }

func some(text string, class func(byte) bool) bool {
	return !all(text, func(c byte) bool { return !class(c) })
}

// firstBytes and lastBytes bound a look ahead or back, which keeps the time of a search linear.
func firstBytes(text string, n int) string { return text[:min(len(text), n)] }
func lastBytes(text string, n int) string  { return text[max(0, len(text)-n):] }

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// followsEscape reports whether text[:i] ends in an escape such as \n, which looks like the start
// of the word after it.
func followsEscape(text string, i int) bool {
	return at(text, i-2) == '\\' && isAnyOf(at(text, i-1), "nrt") ||
		at(text, i-3) == '%' && isHex(at(text, i-2)) && isHex(at(text, i-1))
}

func startsWord(text string, i int) bool { return !isAlnum(at(text, i-1)) || followsEscape(text, i) }

// wordsBack yields the words of a text in lower case, from the last. A capital after a small letter
// starts a word too.
func wordsBack(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(text); end > 0; {
			if !isAlnum(text[end-1]) {
				end--
				continue
			}
			start := end - 1
			for isAlnum(at(text, start-1)) && (!isUpper(text[start]) || !isLower(text[start-1])) {
				start--
			}
			if !yield(strings.ToLower(text[start:end])) {
				return
			}
			end = start
		}
	}
}

func lastWord(text string) string {
	for word := range wordsBack(lastBytes(text, maxName)) {
		return word
	}
	return ""
}

type wordSet map[string]bool

func setOf(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
