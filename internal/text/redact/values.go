package redact

import "strings"

// appendNamedValues finds the values of private names, as they are written in queries, headers,
// JSON, JSON within a string, XML and printed objects.
func (r Redactor) appendNamedValues(spans []span, text string) []span {
	for i := 0; i < len(text); i++ {
		separator, length := separatorAt(text, i)
		if separator == 0 {
			continue
		}
		name, nameStart := nameBefore(text, i)
		k := r.kindOf(name)
		if k == public && followsEscape(text, nameStart+1) && name != "" {
			k = r.kindOf(name[1:])
		}
		if k == public && separator == '=' && strings.EqualFold(name, "key") {
			k = private
		}
		// The port in [ip]:443 follows a mask, and not a name.
		if k == public || separator != '=' && nameStart > 0 && leadingMask(text[nameStart-1:]) != "" {
			continue
		}
		start := i + length
		var from, to int
		switch rest, bare := text[start:], nameStart+len(name) == i; {
		case separator == '>':
			if at(text, nameStart-1) == '<' && bare {
				to = indexOrEnd(rest, "</"+name)
			}
		case separator == '{':
			to = closingBracket(rest)
		case separator == ':' && bare && at(rest, 0) == ' ' && startsWithProse(rest[1:]):
		case separator == ':' && isDigit(at(rest, 0)) && (strings.HasSuffix(text[:nameStart], "//") || at(text, nameStart-1) == '@'):
			// A host and its port.
		default:
			from, to = valueBounds(rest, k)
		}
		if to > from && k.hides(text[start+from:start+to]) {
			spans = append(spans, span{start + from, start + to, Mask})
			i = start + to - 1
		}
	}
	return spans
}

// separatorAt recognises what can stand between a name and its value. It gives '{' for the opening
// of an object, which is part of the value.
func separatorAt(text string, i int) (separator byte, length int) {
	switch c, rest := text[i], text[i+1:]; c {
	case '=', '>':
		return c, 1
	case ':':
		if at(text, i-1) != ':' && at(rest, 0) != ':' {
			return c, 1
		}
	case '{':
		return '{', 0
	case '(', '[':
		if n := run(rest, isLetter); n > 0 && at(rest, n) == '=' && isLetter(at(text, i-1)) {
			return '{', 0
		}
	case '%':
		if at(rest, 0) == '3' && (at(rest, 1)|0x20 == 'd' || at(rest, 1)|0x20 == 'a') {
			return '=', len("%3D")
		}
	case '\\':
		if strings.HasPrefix(rest, "u003d") {
			return '=', len(`\u003d`)
		}
	}
	return 0, 0
}

func nameBefore(text string, separator int) (name string, start int) {
	limit := max(0, separator-2*maxName)
	end := limit + len(strings.TrimSuffix(strings.TrimRight(text[limit:separator], " \t\\\"'])"), "%22"))
	for start = end; start > limit && isNameByte(text[start-1]); {
		start--
	}
	return text[start:end], start
}

// valueBounds finds the value that follows a separator, without its quotes.
func valueBounds(text string, k kind) (from, to int) {
	from = len(text) - len(strings.TrimLeft(text, " \t=>"))
	if below := strings.TrimLeft(text[from:], " \t\r\n"); strings.IndexByte(`{"`, at(below, 0)) >= 0 || k == spaced && at(below, 0) == '[' {
		from = len(text) - len(below)
	}
	value := text[from:]
	// A type's name can come first, as in b'…' and User(…).
	typed := run(value, isNameByte)
	if quote := leadingQuote(value[typed:]); quote != "" && (typed == 0 || typed == 1 && value[0] == 'b') {
		from += typed + len(quote)
		return from, from + closingQuote(text[from:], quote)
	}
	switch opening := at(value, typed); {
	case opening == '{' && typed == 0, k != spaced && strings.IndexByte("{[(", opening) >= 0:
		to = typed + closingBracket(value[typed:])
		if k != spaced && isAlnum(at(value, to)) {
			to += bareLength(value[to:])
		}
	case k == spaced && opening == '[' && typed == 0 && leadingMask(value) == "":
		to = closingBracket(value)
	case k == spaced && leadingMask(value) != "" && !isAlnum(at(value, len(leadingMask(value)))):
		// An object that has been removed may have had text after it.
		to = len(leadingMask(value))
	case k == spaced:
		to = run(value, func(c byte) bool { return c != '\r' && c != '\n' })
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
		case '"', '\'', ')', '}', ']':
			if next := at(rest, 0); next <= ' ' || strings.IndexByte(`"')}],;:.`, next) >= 0 {
				return i
			}
		}
	}
	return len(text)
}

// leadingQuote returns the quote that text starts with, and the backslashes that escape it.
func leadingQuote(text string) string {
	const maxEscapes = 7 // JSON in three strings
	n := run(text[:min(len(text), maxEscapes)], func(c byte) bool { return c == '\\' })
	if strings.IndexByte("\"'`", at(text, n)) < 0 {
		return ""
	}
	return text[:n+1]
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
