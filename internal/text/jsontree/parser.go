// Package jsontree parses JSON into values that point into the text, and allocates nothing once it is warm.
//
// It reads what fastjson reads, which includes NaN, a raw tab or line break, and an unknown escape.
// Unlike fastjson it can stop at the end of a value and keep several values at once, so a stream of
// rows is read in one pass and need not be cut up first.
package jsontree

import "bytes"

// MaxDepth bounds how deep values are nested.
const MaxDepth = 300

// failed is the position that the parser's steps return for text that is not valid.
const failed = -1

// Parser holds the values that it has returned, until Reset. The zero value is ready.
type Parser struct {
	values []Value
	copies []byte
}

// Reset frees all values for reuse.
func (p *Parser) Reset() {
	clear(p.values)
	p.values, p.copies = p.values[:0], p.copies[:0]
}

// Parse returns the one value that text is, or nil. It works on a copy.
func (p *Parser) Parse(text []byte) *Value {
	v, size := p.ParsePrefix(p.copyOf(text))
	if skipSpace(text, size) < len(text) {
		return nil
	}
	return v
}

// ParsePrefix returns the value that text begins with and where it ends, or nil and zero. The value
// takes over that part of the text, and may change it when it is read.
func (p *Parser) ParsePrefix(text []byte) (v *Value, size int) {
	v = p.newValue()
	size = p.value(v, text, skipSpace(text, 0), 1)
	if size == failed {
		return nil, 0
	}
	return v, size
}

func (p *Parser) copyOf(text []byte) []byte {
	const maxSpare = 1 << 20
	if len(text) > cap(p.copies)-len(p.copies) {
		p.copies = make([]byte, 0, len(text)+min(2*cap(p.copies), maxSpare)) // Earlier copies stay where they are.
	}
	p.copies = append(p.copies, text...)
	return p.copies[len(p.copies)-len(text):]
}

func (p *Parser) newValue() *Value {
	if len(p.values) == cap(p.values) {
		p.values = make([]Value, 0, max(16, 2*cap(p.values))) // Earlier values stay where they are.
	}
	p.values = p.values[:len(p.values)+1]
	return &p.values[len(p.values)-1]
}

// value reads into v what begins at text[at], and returns where it ends.
func (p *Parser) value(v *Value, text []byte, at, depth int) (end int) {
	if at == len(text) || depth > MaxDepth {
		return failed
	}
	switch text[at] {
	case '"':
		v.kind = String
		v.text, v.rawText, end = readString(text, at)
		return end
	case '{':
		v.kind = Object
		return p.items(v, text, at, depth, '}')
	case '[':
		v.kind = Array
		return p.items(v, text, at, depth, ']')
	}
	v.kind, v.text = readWord(text[at:])
	if len(v.text) == 0 {
		return failed
	}
	return at + len(v.text)
}

// items reads the members of an object or the elements of an array.
func (p *Parser) items(parent *Value, text []byte, at, depth int, closing byte) (end int) {
	at = skipSpace(text, at+1)
	if has(text, at, closing) {
		return at + 1
	}
	for link := &parent.first; ; {
		item := p.newValue()
		*link, link = item, &item.next
		if parent.kind == Object {
			if !has(text, at, '"') {
				return failed
			}
			name, raw, end := readString(text, at)
			if end == failed {
				return failed
			}
			item.name, parent.rawNames = name, parent.rawNames || raw
			at = skipSpace(text, end)
			if !has(text, at, ':') {
				return failed
			}
			at = skipSpace(text, at+1)
		}
		at = p.value(item, text, at, depth+1)
		if at == failed {
			return failed
		}
		at = skipSpace(text, at)
		if has(text, at, closing) {
			return at + 1
		}
		if !has(text, at, ',') {
			return failed
		}
		at = skipSpace(text, at+1)
	}
}

func has(text []byte, at int, c byte) bool { return at < len(text) && text[at] == c }

func skipSpace(text []byte, at int) int {
	for at < len(text) && IsSpace(text[at]) {
		at++
	}
	return at
}

// IsSpace reports whether c is white space to JSON.
func IsSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

// readWord returns the number, true, false or null that text begins with. It is empty if there is none.
func readWord(text []byte) (Kind, []byte) {
	switch {
	case bytes.HasPrefix(text, []byte("null")):
		return Null, text[:len("null")]
	case bytes.HasPrefix(text, []byte("true")):
		return Bool, text[:len("true")]
	case bytes.HasPrefix(text, []byte("false")):
		return Bool, text[:len("false")]
	}
	size := 0
	for size < len(text) && inNumber(text[size]) {
		size++
	}
	if size == len(text) || size > 1 || size == 1 && text[0] != '-' && text[0] != '+' {
		return Number, text[:size]
	}
	// There is a sign at most, so only a number that has a name may follow.
	name := text[size:min(size+3, len(text))]
	if bytes.EqualFold(name, []byte("inf")) || bytes.EqualFold(name, []byte("nan")) {
		return Number, text[:size+len(name)]
	}
	return Number, nil
}

func inNumber(c byte) bool {
	return '0' <= c && c <= '9' || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E'
}
