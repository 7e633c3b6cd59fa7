package fingerprint

import "strings"

// isCode reports whether the word before t, such as "status" or "SQLSTATE", makes it an error code.
func (l *line) isCode(t token) bool {
	if t.holds&digit == 0 {
		return false
	}
	if l.before&state != 0 {
		return len(t.text) == 5 && t.holds&^notHex&^upper == digit
	}
	if t.isStatus() {
		// "returned 500 rows" and "got 404 bytes" are counts.
		next := scan(l.text, skipSpaces(l.text, l.pos))
		r := roleOf(next.text)
		return at(l.text, l.pos+1+len(next.text)) == '=' || at(l.text, l.pos+1+len(next.text)) == ':' ||
			r&unit == 0 && (r != 0 || next.holds&upper != 0 || singular(next.text) == next.text)
	}
	// A capital and a few digits, as in code=P2002.
	return l.before&explains != 0 && len(t.text) <= 6 && is(t.text[0], upper) && skip(t.text, 1, digit) == len(t.text) &&
		len(t.text) >= 4
}

// isDate reports whether a word is part of a date. "May" and "March" can also be verbs.
func (l *line) isDate(t token) bool {
	if !is(t.text[0], upper) {
		return false
	}
	i := l.pos
	if c := at(l.text, i); c == ',' || c == '.' {
		i++
	}
	next := scan(l.text, skipSpaces(l.text, i))
	return l.masked || len(t.text) > 5 || next.holds&digit != 0 || roleOf(next.text)&calendar != 0
}

// isName reports whether a plain word, whose role is r, names someone or something.
func (l *line) isName(t token, r role) bool {
	return l.before&(person|thing|preposition) != 0 && l.fitsName(t, r)
}

func (l *line) fitsName(t token, r role) bool {
	switch {
	case l.before&person != 0 && strings.HasSuffix(l.text[:l.pos-len(t.text)], "nvalid user ") &&
		(l.addressFollows() || strings.HasPrefix(l.text[l.pos:], " [preauth]")):
		return true // sshd logs guessed account names, which can be ordinary words
	case r&^(ending|codePrefix|calendar|unit) != 0:
		return false
	case l.before&preposition != 0:
		return l.addressFollows() // "Failed password for root from 10.0.0.1"
	case at(l.text, l.pos) == '=' || at(l.text, l.pos) == '(' || t.isFault() || t.isConstant():
		return false
	case l.before&person != 0:
		return !t.isInflected()
	}
	return t.holds&(dash|dot) != 0
}

func (l *line) addressFollows() bool {
	rest, found := strings.CutPrefix(l.text[l.pos:], " from ")
	return found && is(at(rest, 0), digit)
}

// isReferrer recognises the field that ends a line of nginx's only if the request had one.
func (l *line) isReferrer(word string) bool {
	return word == "referrer" && strings.HasPrefix(l.text[l.pos:], `: "`) && strings.Contains(l.text[:l.pos], ", client: ")
}

// isMessageKey recognises the names under which JSON has a message. In `text=hello`, they have a value.
func (l *line) isMessageKey(t token) bool {
	if l.pos+1 != l.closing {
		return false
	}
	switch t.text {
	case "text", "body", "body.text", "textPayload", "short_message", "RenderedMessage", "MessageTemplate", "@m", "@mt":
		return true
	}
	return false
}
