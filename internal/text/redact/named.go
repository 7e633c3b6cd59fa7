package redact

import "strings"

// namedValues finds the values of private names, as they are written in queries, headers, JSON,
// YAML, XML, printed objects and lists of pairs.
func (f finder) namedValues(text string) []span {
	s := scan{finder: f, text: text}
	for i := 0; i < len(text); i++ {
		if isAnyOf(text[i], "{}") {
			s.entry = entry{inBraces: text[i] == '{'}
		}
		if separator := separatorAt(text, i); separator != 0 {
			i = max(i, s.readField(separator, i)-1)
		}
	}
	return s.found
}

// A scan is one pass of [finder.namedValues].
type scan struct {
	finder
	text  string
	found []span
	entry entry
}

// An entry is an object that has a name in one field and its value in another, in either order.
type entry struct {
	inBraces bool
	kind     kind
	nameAt   int
	// valueAt is where the value starts, if that came first.
	valueAt int
}

var (
	entryNames  = setOf(`name key header field`)
	entryValues = setOf(`value values val args`)
)

// A field is a name and what follows it.
type field struct {
	name      string
	nameStart int
	separator byte
	// bare means that nothing stands between the name and the separator.
	bare  bool
	start int // of what follows the separator
}

// separatorAt recognises what can stand between a name and its value. It gives '{' for the opening
// of an object, which is part of the value.
func separatorAt(text string, i int) byte {
	switch c := text[i]; c {
	case '=', '>', '{':
		return c
	case ',':
		if isQuote(at(text, i-1)) {
			return c
		}
	case ':':
		if at(text, i-1) != ':' && at(text, i+1) != ':' {
			return c
		}
	case '(', '[':
		if n := run(text[i+1:], isLetter); n > 0 && at(text, i+1+n) == '=' && isLetter(at(text, i-1)) {
			return '{'
		}
	}
	return 0
}

func fieldAt(text string, separator byte, i int) field {
	limit := max(0, i-2*maxName)
	end := limit + len(strings.TrimRight(text[limit:i], " \t\\\"'])"))
	start := end
	for start > limit && isNameByte(text[start-1]) {
		start--
	}
	f := field{name: text[start:end], nameStart: start, separator: separator, bare: end == i, start: i + 1}
	if separator == '{' {
		f.start = i
	}
	return f
}

// readField notes the value at a separator if it is private, and then returns its end.
func (s *scan) readField(separator byte, i int) (end int) {
	f := fieldAt(s.text, separator, i)
	if f.name == "" {
		return 0
	}
	if separator == '=' || separator == ':' {
		if end, isEntry := s.readEntry(f); isEntry {
			return end
		}
	}
	k := s.kindOfField(f)
	// The port in [ip]:443 follows a mask, and not a name.
	if k == public || separator != '=' && f.nameStart > 0 && leadingMask(s.text[f.nameStart-1:]) != "" {
		return 0
	}
	from, to := s.bounds(f, k)
	return s.note(k, f.start+from, f.start+to)
}

func (s *scan) note(k kind, start, end int) int {
	if end <= start || !s.hides(k, s.text[start:end]) {
		return 0
	}
	s.found = append(s.found, span{start, end, Mask})
	return end
}

func (s *scan) kindOfField(f field) kind {
	k := s.kindOf(f.name)
	inQuery := isAnyOf(at(s.text, f.nameStart-1), "?&")
	switch {
	case k.is(anyBody) && isReply(s.text[:f.nameStart+strings.LastIndex(lowerASCII(f.name), "b")], s.text[f.start:]):
		return public
	case k != public || f.separator != '=':
		return k
	case strings.EqualFold(f.name, "key") && !strings.Contains(lowerASCII(lastBytes(s.text[:f.nameStart], maxName)), "bucket"):
		return credential | anyKey
	case strings.EqualFold(f.name, "key"):
		return credential | anyKey | maybeKey
	case f.name == "code" && inQuery:
		return credential | plural // OAuth's, unless it is a status.
	}
	return public
}

// readEntry reads the fields of {name: DB_PASSWORD, value: …}.
func (s *scan) readEntry(f field) (end int, isEntry bool) {
	const reach = 200
	switch word := lastWord(f.name); {
	case entryNames[word]:
		rest := strings.TrimLeft(firstBytes(s.text[f.start:], 2*maxName), ` \"'>`)
		name := rest[:run(rest, func(c byte) bool { return isNameByte(c) || c == '/' })]
		s.entry.kind, s.entry.nameAt = s.kindOf(name), f.start
		if s.entry.kind != public && s.entry.valueAt > 0 && f.start-s.entry.valueAt < reach {
			from, to := valueBounds(s.text[s.entry.valueAt:f.nameStart], s.entry.kind)
			s.note(s.entry.kind, s.entry.valueAt+from, s.entry.valueAt+to)
			s.entry.kind, s.entry.valueAt = public, 0
		}
		if s.entry.kind != public && strings.HasPrefix(rest[len(name):], "\"\r\n\r\n") {
			// A part of a multipart form.
			start := f.start + strings.Index(s.text[f.start:], "\r\n\r\n") + len("\r\n\r\n")
			return s.note(s.entry.kind, start, start+run(s.text[start:], isInLine)), true
		}
		// In key="Password" value="…", the first is no secret.
		return 0, s.entry.kind != public && strings.EqualFold(f.name, word) && !some(name, isDigit) && strings.Contains(lowerASCII(rest), "value")
	case !entryValues[word]:
		return 0, false
	case s.entry.kind != public && f.start-s.entry.nameAt < reach:
		k := s.entry.kind
		s.entry.kind = public
		from, to := s.bounds(f, k&^generated)
		return s.note(k, f.start+from, f.start+to), true
	case s.entry.inBraces && s.entry.nameAt == 0:
		s.entry.valueAt = f.start
	}
	return 0, false
}

// bounds finds a field's value in what follows its separator.
func (s *scan) bounds(f field, k kind) (from, to int) {
	before, rest := s.text[:f.nameStart], s.text[f.start:]
	switch f.separator {
	case '>':
		// A usage line has <password> too, but with a space after it and no closing tag.
		isUsage := at(rest, 0) == ' ' && !strings.Contains(firstBytes(rest, MaxLabel), "</")
		if strings.HasSuffix(before, "<") && f.bare && !isUsage && !isPageBody(before, k) {
			return 0, indexOrEnd(rest, "</"+f.name)
		}
		return 0, 0
	case '{':
		return 0, closingBracket(rest)
	case ',':
		return pairedValue(before, rest, k)
	case ':':
		isPort := isDigit(at(rest, 0)) && (strings.HasSuffix(before, "//") || strings.HasSuffix(before, "@"))
		if isPort || f.bare && at(rest, 0) == ' ' && (explains(k, rest[1:]) || isFailedTransfer(before, k, rest[1:])) {
			return 0, 0
		}
		if from, to = valueBelow(rest); to > from && !k.is(plural) {
			return from, to
		}
	}
	from, to = valueBounds(rest, k)
	if f.separator == '=' && from == 0 && at(rest, to) == ' ' && k.is(credential) {
		to = max(to, fieldLength(rest, strings.HasSuffix(before, ";")))
	}
	return from, to
}

// pairedValue finds the second string of ('X-Api-Key', '…'). In a longer list only a credential's name
// counts, since ['user', 'score'] is as likely a list of names.
func pairedValue(before, rest string, k kind) (from, to int) {
	opening := strings.TrimRight(lastBytes(before, maxName), "\\\"'b \t\r\n")
	if !isQuote(at(before, len(before)-1)) || !isAnyOf(at(opening, len(opening)-1), "([{,") {
		return 0, 0
	}
	from = run(rest, isSpace)
	if at(rest, from) == 'b' {
		from++
	}
	quote := leadingQuote(rest[from:])
	if quote == "" {
		return 0, 0
	}
	from += len(quote)
	to = from + quotedLength(rest[from:], quote)
	next := at(strings.TrimLeft(firstBytes(rest[min(len(rest), to+len(quote)):], maxName), " \t\r\n"), 0)
	isPair := !strings.HasSuffix(opening, ",") && isAnyOf(next, ")]}")
	if next == ':' || !isPair && (!k.is(credential) || k.is(generated) && isPlainWord(rest[from:to])) {
		return 0, 0
	}
	return from, to
}
