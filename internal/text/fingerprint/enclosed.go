package fingerprint

import (
	"strings"
	"unicode/utf8"

	"github.com/jobwatch/jobwatch/internal/text/anyof"
)

// maxEnclosed is how far a closing quote or bracket is looked for.
const maxEnclosed = 1 << 10

// punctuation consumes c, and with it the value that it opens.
func (l *line) punctuation(c byte) verdict {
	l.pos++
	switch c {
	case '"', '\'', '`':
		if l.pos != l.closing && !is(at(l.text, l.pos-2), digit) {
			return l.quote(c)
		}
	case '[':
		return l.bracket()
	case '{':
		if l.link == '=' || is(at(l.text, l.pos-2), alnum) {
			return l.structure()
		}
	case '^': // FiveM's colours
		if is(at(l.text, l.pos), digit) {
			l.pos++
		}
	case 0x1b: // a terminal's colours
		if at(l.text, l.pos) == '[' {
			for l.pos++; is(at(l.text, l.pos), digit) || at(l.text, l.pos) == ';'; {
				l.pos++
			}
			l.pos++
		}
	case ',', ';', ')', ']', '}':
		l.before, l.link, l.counted = 0, 0, false
	}
	return drop
}

// quote hides quoted text, unless it says what went wrong.
func (l *line) quote(open byte) verdict {
	if l.pos < l.closing && l.text[l.closing-1] == open && at(l.text, l.pos-2) != '\\' {
		return drop
	}
	end := closingQuote(l.text, l.pos, open)
	if end < 0 {
		return drop
	}
	if l.pos > l.closing && l.quoteExplains(end) {
		if l.link == '=' && l.before&explains == 0 {
			l.link = 0
		}
		l.closing = end + 1
		return drop
	}
	l.pos = end + 1
	return hide
}

func (l *line) quoteExplains(end int) bool {
	quoted := l.text[l.pos:end]
	switch {
	case l.before&explains != 0 && (l.link != 0 || strings.Contains(quoted, " ")),
		l.before&(member|state) != 0,
		l.before&variable != 0 && l.inParens,
		l.pos == 1 && end == len(l.text)-1:
		return true
	case at(l.text, end+1) == ':':
		lead := strings.TrimRight(l.text[:l.pos-1], " ")
		return strings.HasSuffix(lead, "{") || strings.HasSuffix(lead, ",") // a JSON key
	}
	first := scan(quoted, 0)
	return first.isFault() || first.holds&lower == 0 && at(quoted, len(first.text)) == ' ' && roleOf(first.text)&method != 0
}

// closingQuote returns the position of the quote that ends the text starting at i, or -1.
func closingQuote(s string, i int, open byte) int {
	escaped := at(s, i-2) == '\\'
	for end := min(len(s), i+maxEnclosed); i < end; i++ {
		c := s[i]
		if (c == open || open == '`' && c == '\'') && (escaped || s[i-1] != '\\') && !is(at(s, i+1), alnum) {
			return i
		}
	}
	return -1
}

// wideQuote hides the text between typographic quotes.
func (l *line) wideQuote(open rune) verdict {
	var closers string
	switch open {
	case '“', '„':
		closers = "”“"
	case '‘':
		closers = "’"
	case '«', '»':
		closers = "»«"
	case '「':
		closers = "」"
	default:
		return drop
	}
	end := strings.IndexAny(l.text[l.pos:min(len(l.text), l.pos+maxEnclosed)], closers)
	if end < 0 {
		return drop
	}
	l.pos += end + utf8.RuneLen(open) // each closer is as long as its opener
	return hide
}

// bracket hides `[orders]` and `[a, b]` inside a sentence. Tags that lead the line, and phrases, are read as text.
func (l *line) bracket() verdict {
	// OpenSearch leads with an index and its shard: `[orders][0]`.
	if end := skip(l.text, l.pos, alnum|dash|dot); !l.sentence && strings.HasPrefix(l.text[end:], "][") &&
		skip(l.text, end+2, digit) > end+2 && at(l.text, skip(l.text, end+2, digit)) == ']' {
		l.sentence = true
	}
	if !l.sentence || l.before&state != 0 || l.before&explains != 0 && l.link != 0 {
		return drop
	}
	for i := l.pos; i < min(len(l.text), l.pos+maxEnclosed); i++ {
		switch l.text[i] {
		case ']':
			if t := scan(l.text, l.pos); t.isFault() || t.isConstant() || t.isCode() || t.isStatus() && l.before&status != 0 {
				return drop
			}
			l.pos = i + 1
			return hide
		case '[', '{', '=':
			return l.structure()
		case ' ':
			if l.text[i-1] != ',' {
				return drop
			}
		}
	}
	return drop
}

// structure hides a printed object, whose fields come and go and change order, unless it describes a failure.
func (l *line) structure() verdict {
	if l.before&explains != 0 {
		return drop
	}
	depth := 1
	for i := l.pos; i < min(len(l.text), l.pos+maxEnclosed); i++ {
		switch l.text[i] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
			if depth > 0 {
				continue
			}
			lead := strings.TrimRight(l.text[:l.pos-1], " ")
			if (token{text: lead}).isFault() ||
				anyof.Contains(l.text[l.pos:i], "rror", "xception", "Fail", "fail", "err=", "code=", "status=", "message=", "msg=") {
				return drop
			}
			l.pos = i + 1
			return hide
		}
	}
	return drop
}
