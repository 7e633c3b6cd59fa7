package logtext

// readJSON reports whether the text begins with an object. It takes the fields that come before any
// fault, so that a line that was cut or torn still has its level.
func (f *fields) readJSON(text string) bool {
	if at(text, skip(text, 1, space)) != '"' {
		return false
	}
	f.reset()
	f.readObject(text, 0, &f.schema.root)
	return true
}

// readObject reads the object that opens at i, and returns its end. Only the schema's depth nests it.
func (f *fields) readObject(text string, i int, parent *node) int {
	for {
		start := skip(text, i+1, space)
		if at(text, start) != '"' {
			return min(start+1, len(text))
		}
		end := stringEnd(text, start)
		i = skip(text, end, space)
		if at(text, i) != ':' {
			return len(text)
		}
		n := parent.child(text[start+1 : end-1])
		start = skip(text, i+1, space)
		if n != nil && n.children != nil && at(text, start) == '{' {
			end = f.readObject(text, start, n)
		} else {
			end = valueEnd(text, start)
		}
		if n != nil && (n.children == nil || at(text, start) != '{') {
			f.set(n, text[start:end])
		}
		i = skip(text, end, space)
		if at(text, i) != ',' {
			return min(i+1, len(text))
		}
	}
}

// stringEnd returns the position after the string that opens at i.
func stringEnd(text string, i int) int {
	for {
		i = indexFrom(text, i+1, '"')
		if i == len(text) {
			return i
		}
		backslashes := 0
		for text[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

func valueEnd(text string, i int) int {
	for depth := 0; i < len(text); {
		switch c := text[i]; {
		case c == '"':
			i = stringEnd(text, i)
			continue
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || is(c, space)):
			return i
		case c == '}' || c == ']':
			depth--
		}
		i++
	}
	return i
}
