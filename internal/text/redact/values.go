package redact

import "strings"

// valueBounds finds the value that follows a separator, without its quotes.
func valueBounds(text string, k kind) (from, to int) {
	from = len(text) - len(strings.TrimLeft(text, " \t=>"))
	if below := strings.TrimLeft(text[from:], " \t\r\n"); strings.IndexByte(`{"`, at(below, 0)) >= 0 || k.is(spaced) && at(below, 0) == '[' {
		from = len(text) - len(below)
	}
	value := text[from:]
	if mask := leadingMask(value); mask != "" && !isAlnum(at(value, len(mask))) && k.is(spaced) {
		// An object that has been removed may have had text after it.
		return from, from + len(mask)
	}
	// A type's name can come first, as in b'…' and User(…).
	typed := run(value, isNameByte)
	if quote := leadingQuote(value[typed:]); quote != "" && (typed == 0 || typed == 1 && value[0] == 'b') {
		from += typed + len(quote)
		return from, from + quotedLength(text[from:], quote)
	}
	switch opening := at(value, typed); {
	case opening == '{' && typed == 0, !k.is(spaced) && strings.IndexByte("{[(", opening) >= 0:
		to = typed + closingBracket(value[typed:])
		if !k.is(spaced) && isAlnum(at(value, to)) {
			to += bareLength(value[to:])
		}
	case k.is(spaced) && opening == '[' && typed == 0 && leadingMask(value) == "":
		to = closingBracket(value)
	case k.is(spaced):
		to = lineLength(value)
	default:
		to = bareLength(value)
	}
	return from, from + to
}

// bareLength measures a value without quotes. Punctuation ends it only where the next field or the
// end of the enclosing text follows, since passwords have punctuation too.
func bareLength(text string) int {
	for i := range len(text) {
		switch c, rest := text[i], text[i+1:]; c {
		case ' ', '\t', '\r', '\n':
			return i
		case '&', ',', ';':
			if n := run(rest, isNameByte); n == 0 && (at(rest, 0) <= ' ' || leadingQuote(rest) != "") || n > 0 && (at(rest, n) == '=' || at(rest, n) == ':') {
				return i
			}
		case '?': // Unreal parts its options so.
			if n := run(rest, isLetter); n > 1 && at(rest, n) == '=' {
				return i
			}
		case '"', '\'', ')', '}', ']':
			if next := at(rest, 0); next <= ' ' || strings.IndexByte(`"')}],;:.`, next) >= 0 {
				return i
			}
		}
	}
	return len(text)
}

// maxEscapes is how many backslashes a quote has in JSON within three strings.
const maxEscapes = 7

// leadingQuote returns the quote that text starts with, and the backslashes that escape it.
func leadingQuote(text string) string {
	n := run(text[:min(len(text), maxEscapes)], func(c byte) bool { return c == '\\' })
	if !isQuote(at(text, n)) {
		return ""
	}
	return text[:n+1]
}

// quotedLength measures a value after its opening quote. Without a closing one it ends with its line.
func quotedLength(text, quote string) int {
	if n := closingQuote(text, quote); n < len(text) {
		return n
	}
	return run(text, isInLine)
}

// lineLength also ends at an escaped line end.
func lineLength(text string) int {
	for i := range len(text) {
		if !isInLine(text[i]) || text[i] == '\\' && isAnyOf(at(text, i+1), "rn") {
			return i
		}
	}
	return len(text)
}

// closingQuote finds the quote that is escaped as the opening one was. A backslash in the value
// takes twice as many bytes as that quote.
func closingQuote(text, quote string) int {
	escapes, backslashes := len(quote)-1, 0
	for i := range len(text) {
		if text[i] == quote[escapes] && backslashes%(2*len(quote)) == escapes {
			return i - escapes
		}
		if backslashes++; text[i] != '\\' {
			backslashes = 0
		}
	}
	return len(text)
}

// closingBracket returns the length of the bracketed text that text starts with.
func closingBracket(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"', '\'', '\\':
			// An apostrophe within a word opens nothing.
			if quote := leadingQuote(text[i:]); quote != "" && !isAlnum(at(text, i-1)) {
				i += len(quote)
				i += closingQuote(text[i:], quote) + len(quote) - 1
			}
		case '{', '[', '(':
			depth++
		case '}', ']', ')':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func indexOrEnd(text, part string) int {
	before, _, _ := strings.Cut(text, part)
	return len(before)
}

// fieldLength measures a value of a connection string, which may hold spaces up to its semicolon.
// It returns 0 if the text is no such value.
func fieldLength(text string, followsField bool) int {
	text = firstBytes(text, 2*maxName)
	n := run(text, func(c byte) bool { return isInLine(c) && !isAnyOf(c, `;="'\\`) })
	if at(text, n) == ';' {
		next := text[n+1:]
		name := run(next, func(c byte) bool { return isLetter(c) || c == ' ' })
		if followsField || isLetter(at(next, 0)) && at(next, name) == '=' {
			return n
		}
	}
	// The last field has nothing to end it, so it must not read like the start of a sentence.
	_, more, _ := strings.Cut(text[:n], " ")
	if followsField && at(text, n) != '=' && strings.Count(more, " ") < 2 && !startsWithProse(more) && !strings.Contains(more, ":") {
		return n
	}
	return 0
}

// valueBelow finds a value on the line after its name: one word by itself, or a block of YAML.
func valueBelow(text string) (from, to int) {
	from = run(text, isBlank)
	isBlock := isAnyOf(at(text, from), "|>")
	if isBlock {
		from += 1 + run(firstBytes(text[from+1:], 1), func(c byte) bool { return isAnyOf(c, "+-") })
	}
	lineEnd := len(text[from:]) - len(strings.TrimPrefix(strings.TrimPrefix(text[from:], "\r"), "\n"))
	if lineEnd == 0 {
		return 0, 0
	}
	from += lineEnd
	indent := text[from : from+run(text[from:], isBlank)]
	from += len(indent)
	if isBlock && indent != "" {
		to = from + run(text[from:], isInLine)
		for hasAnyPrefix(text[to:], "\n"+indent, "\r\n"+indent) {
			to += run(text[to:], isSpace)
			to += run(text[to:], isInLine)
		}
		return from, to
	}
	word := text[from : from+run(text[from:], isVisible)]
	to = from + len(word)
	next := at(text, to+run(text[to:], isBlank))
	if next != 0 && isInLine(next) && !looksRandom(word) || strings.HasSuffix(word, ":") || startsWithProse(word) || isAnyOf(at(word, 0), `{"`) {
		return 0, 0
	}
	return from, to
}
