package fingerprint

import (
	"strings"
	"unicode/utf8"
)

// maxKept is the length past which a token is data, not a word.
const maxKept = 160

// A verdict says what becomes of a token.
type verdict uint8

const (
	keep verdict = iota
	hide
	drop
)

// A line is the state of the pass over one line of text.
type line struct {
	text string
	pos  int

	before   role // of the previous word; none after a value
	link     byte // the colon or equals sign after the previous word
	inParens bool // the previous word follows an opening parenthesis
	masked   bool // the previous token is a value
	counted  bool // that value is a whole number
	sentence bool // the tags that lead the line are over
	closing  int  // one past the quote that ends the quoted text being read
}

// appendLine adds the words and masks of one line to the record that starts at dst[record]. Punctuation is left out,
// since it comes and goes with the values.
func appendLine(dst []byte, record int, text string) []byte {
	if text == "" {
		return dst
	}
	undo := len(dst)
	dst = appendSeparator(dst, record)
	start := len(dst)
	l := line{text: text[:min(len(text), maxLine)]}
	for l.pos < len(l.text) && len(dst)-start < maxLineText {
		if l.text[l.pos] == ' ' {
			l.pos++
			continue
		}
		switch word, v := l.next(); v {
		case hide:
			dst = appendMask(dst, start)
			l.before, l.link, l.masked = afterValue(word), 0, true
		case keep:
			if l.isReferrer(word) {
				return dst
			}
			dst = appendWord(dst, start, word)
			l.masked, l.counted = false, false
			linked := l.readLink()
			if linked {
				dst = append(dst, l.link)
			}
		case drop:
		}
	}
	if l.link == '=' && dst[len(dst)-1] == '=' {
		dst = appendMask(dst, start)
	}
	if len(dst) == start {
		return dst[:undo]
	}
	return dst
}

// afterValue gives the role of a value: a status follows `HTTP/1.1`.
func afterValue(value string) role {
	if strings.HasPrefix(value, "HTTP/") {
		return status
	}
	return 0
}

// next consumes a token or a piece of punctuation.
func (l *line) next() (string, verdict) {
	c := l.text[l.pos]
	if l.link == '=' && l.valueMissing() {
		return "", hide
	}
	if classes[c] == 0 || c == '\\' && at(l.text, l.pos+1) == '"' {
		return "", l.punctuation(c)
	}
	t := scan(l.text, l.pos)
	if t.text == "" {
		return l.symbol()
	}
	start := l.pos
	l.pos += len(t.text)
	if at(l.text, l.pos) == ':' {
		if end := addressEnd(l.text, start, t); end > 0 {
			l.pos = end
			return "", hide
		}
		if strings.HasSuffix(t.text, ".lua") {
			// A Lua file's name is kept, since Lua's messages are generic and often come without a trace.
			l.before = 0
			return luaFile(t.text), keep
		}
	}
	return l.classify(t, start)
}

// classify decides on a token by its shape and by the word before it.
func (l *line) classify(t token, start int) (string, verdict) {
	var r role
	if is(t.text[0], letter|wide) {
		r = roleOf(t.text)
	}
	switch {
	case t.holds == lower|notHex && len(t.text) <= maxWord && l.link != '=' && r&(local|unit) == 0 && !l.isName(t, r):
		// Most tokens are plain words, which need none of the tests below.
	case l.before&(status|state) != 0 && l.isCode(t), r&term != 0, l.isMessageKey(t):
	case l.link == '=' && l.before&explains == 0 && r&boolean == 0 && !t.isFault() && !t.isConstant():
		l.pos = skipTo(l.text, l.pos, `,;&"'()[]{}<>`)
		return "", hide
	case len(t.text) > maxKept || t.varies() || r&local != 0:
		l.counted = t.holds == digit
		if t.holds&slash != 0 && (at(l.text, l.pos) == '?' || at(l.text, l.pos+1) == '?') || t.holds&sign != 0 {
			l.pos = pathEnd(l.text, l.pos)
		}
		return t.text, hide
	case l.masked && r&unit != 0 && at(l.text, l.pos) != '=':
		l.counted = false
		return "", drop
	case r&calendar != 0 && l.isDate(t), l.isName(t, r):
		return "", hide
	}
	if l.isMessageKey(t) {
		r |= explains
	}
	if r&filler != 0 {
		r |= l.before & status
	}
	if r&place != 0 && l.before&preposition != 0 {
		r |= person
	}
	l.before, l.inParens = r, at(l.text, start-1) == '('
	l.sentence = l.sentence || at(l.text, start-1) != '['
	if l.counted && at(l.text, l.pos) != '=' {
		return singular(t.text), keep
	}
	return t.text, keep
}

// readLink consumes the colon or equals sign after a word.
func (l *line) readLink() bool {
	i := l.pos
	if i+1 == l.closing {
		i++
	}
	i = skipSpaces(l.text, i)
	l.link = 0
	switch c, next := at(l.text, i), at(l.text, i+1); {
	case c == ':' && next != ':':
		l.link = ':'
		if l.pos+1 == l.closing && next != '{' && (next != ' ' || at(l.text, i+2) != '{') {
			l.link = '=' // a JSON key
		}
	case c == '=' && next != '=' && next != '>':
		l.link = '='
	default:
		return false
	}
	l.pos = i + 1
	return true
}

// valueMissing reports whether the next key follows at once, as in `logname= uid=0`.
func (l *line) valueMissing() bool {
	c := l.text[l.pos]
	return c == ',' || c == ';' || at(l.text, l.pos-1) == ' ' && at(l.text, l.pos+len(scan(l.text, l.pos).text)) == '='
}

// symbol consumes a run of joiners, a sign, or words of a script without spaces.
func (l *line) symbol() (string, verdict) {
	start := l.pos
	l.pos = skip(l.text, start, joiner)
	if l.pos > start {
		if l.text[start] == '/' && l.pos == start+1 {
			return "", hide // the root path
		}
		return "", drop
	}
	r, size := utf8.DecodeRuneInString(l.text[start:])
	if !unspaced(r) {
		l.pos += size
		return "", l.wideQuote(r)
	}
	for unspaced(r) && l.pos-start < maxKept {
		l.pos += size
		r, size = utf8.DecodeRuneInString(l.text[l.pos:])
	}
	l.before, l.sentence = 0, true
	return l.text[start:l.pos], keep
}

// singular makes "3 rows" match "1 row".
func singular(word string) string {
	n := len(word)
	if n > 3 && word[n-1] == 's' && word != "does" && strings.IndexByte("sui'", word[n-2]) < 0 {
		return word[:n-1]
	}
	return word
}
