package fingerprint

import (
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/anyof"
)

// varies reports whether the token's shape alone marks it as a value.
func (t token) varies() bool {
	switch {
	case t.holds&sign != 0:
		return true
	case t.holds&slash != 0:
		// One slash between words is prose: I/O, read/write.
		return t.holds&(digit|dot|dash) != 0 || t.text[0] == '/' || strings.Count(t.text, "/") > 1
	case t.holds&digit != 0:
		return !is(t.text[0], letter) || !t.isFault() && !t.isCode()
	case t.holds&dot != 0:
		return t.isHostOrFile()
	case t.holds&notHex == 0:
		return len(t.text) >= 8
	case t.holds&dash != 0:
		return t.isPod() || t.isRandom()
	}
	return t.isRandom()
}

// isFault recognises the name of an exception's type.
func (t token) isFault() bool {
	return strings.HasSuffix(t.text, "Exception") || strings.HasSuffix(t.text, "Error")
}

// isConstant recognises ECONNRESET and DEADLINE_EXCEEDED.
func (t token) isConstant() bool {
	return t.holds&^(dash|notHex) == upper && t.holds&notHex != 0 &&
		(strings.Contains(t.text, "_") || t.text[0] == 'E' && len(t.text) > 4)
}

// isCode recognises ORA-00942 and ERR_HTTP2_STREAM_ERROR. It goes by prefix, since order numbers have the same shape.
func (t token) isCode() bool {
	if t.holds&lower != 0 {
		return false
	}
	end := skip(t.text, 0, upper)
	prefix, number := t.text[:end], strings.TrimPrefix(t.text[end:], "-")
	if strings.HasPrefix(t.text, "ERR_") {
		return true
	}
	return len(number) >= 4 && len(number) <= 6 && skip(number, 0, digit) == len(number) &&
		(t.text == "E11000" || roleOf(prefix)&codePrefix != 0)
}

// isHostOrFile is true of db.example.com and world.dat, and false of NameSystem.delete and match.save.failed.
func (t token) isHostOrFile() bool {
	last := t.text[strings.LastIndexByte(t.text, '.')+1:]
	if skip(last, 0, lower) == len(last) && (len(last) == 2 && last != "id" || roleOf(last)&ending != 0) {
		return true
	}
	return t.holds&upper == 0 && anyof.HasPrefix(t.text, "com.", "org.", "www.", ".")
}

// isPod recognises the five consonants that Kubernetes adds to a name.
func (t token) isPod() bool {
	n := len(t.text) - 5
	return at(t.text, n-1) == '-' && skip(t.text, n, lower) == len(t.text) && !strings.ContainsAny(t.text[n:], "aeiouy") &&
		t.text[n:] != "https"
}

// isRandom recognises a generated id that happens to have no digit: its case changes more often than camel case does.
func (t token) isRandom() bool {
	if len(t.text) < 12 || t.holds&letter != letter {
		return false
	}
	rises := 0
	for i := 1; i < len(t.text); i++ {
		if is(t.text[i], upper) && is(t.text[i-1], lower) && (!is(at(t.text, i+1), lower) || !is(at(t.text, i+2), lower)) {
			rises++
		}
	}
	return rises >= 3
}

// isStatus recognises an HTTP status that reports a failure.
func (t token) isStatus() bool {
	return t.holds == digit && len(t.text) == 3 && (t.text[0] == '4' || t.text[0] == '5') && t.text[1] <= '5'
}

// isInflected recognises "disconnected" and "authentication", which are no names.
func (t token) isInflected() bool {
	if len(t.text) < 6 || t.holds&^notHex != lower {
		return false
	}
	for _, suffix := range [...]string{"ed", "ing", "ion", "ions", "ment", "ity", "ance", "ence", "able", "ies", "ory"} {
		if strings.HasSuffix(t.text, suffix) {
			return true
		}
	}
	return false
}

// addressEnd returns the end of the URL, Windows path, IPv6 or MAC address that t begins at i, or 0. A colon follows t.
func addressEnd(s string, i int, t token) int {
	colon := i + len(t.text)
	next := at(s, colon+1)
	if next == '/' && at(s, colon+2) == '/' || len(t.text) == 1 && (next == '\\' || next == '/') {
		return pathEnd(s, colon)
	}
	if t.holds&notHex != 0 || len(t.text) > 4 {
		return 0
	}
	end, colons, holds := i, 0, class(0)
	for ; end < len(s) && end-i < 64 && (isHex(s[end]) || s[end] == ':'); end++ {
		holds |= classes[s[end]]
		if s[end] == ':' {
			colons++
		}
	}
	if colons < 2 || is(at(s, end), alnum) || holds&digit == 0 && colons < 5 {
		return 0
	}
	return end
}

// pathEnd takes in a query string, and the spaces of `C:\Program Files\Game`.
func pathEnd(s string, i int) int {
	for {
		end := skipTo(s, i, `"'<>)]},`)
		if at(s, end) != ' ' || !strings.Contains(s[i:end], `\`) || !is(at(s, end+1), upper) ||
			!strings.Contains(scan(s, end+1).text, `\`) {
			return end
		}
		i = end + 1
	}
}
