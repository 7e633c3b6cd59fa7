package jsontree

import (
	"iter"
	"strings"
)

// Kind is the type of a value.
type Kind uint8

// The kinds. A nil value is Absent.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// Value is a JSON value. All its methods may be called on nil.
type Value struct {
	name        []byte // if it is a member of an object
	text        []byte // of anything but an array or an object
	first, next *Value // its first item, and the one after it in its parent
	kind        Kind
	// Escapes are read only when they are needed. Until then a string, or an object's names, are raw.
	rawText, rawNames bool
}

// Kind returns the value's type.
func (v *Value) Kind() Kind {
	if v == nil {
		return Absent
	}
	return v.kind
}

// Content returns what a string holds, or nil for any other value.
func (v *Value) Content() []byte {
	if v.Kind() != String {
		return nil
	}
	if v.rawText {
		v.text, v.rawText = unescape(v.text), false
	}
	return v.text
}

// Member returns an object's member of that name, or nil.
func (v *Value) Member(name string) *Value {
	if v == nil || v.kind != Object {
		return nil
	}
	if v.rawNames {
		if found := v.search(name); found != nil && !strings.Contains(name, `\`) {
			return found
		}
		v.unescapeNames()
	}
	return v.search(name)
}

func (v *Value) search(name string) *Value {
	member := v.first
	for member != nil && string(member.name) != name {
		member = member.next
	}
	return member
}

func (v *Value) unescapeNames() {
	for member := v.first; member != nil; member = member.next {
		member.name = unescape(member.name)
	}
	v.rawNames = false
}

// Members yields the names and values of an object, and nothing for any other value.
func (v *Value) Members() iter.Seq2[[]byte, *Value] {
	return func(yield func([]byte, *Value) bool) {
		if v == nil || v.kind != Object {
			return
		}
		if v.rawNames {
			v.unescapeNames()
		}
		for member := v.first; member != nil && yield(member.name, member); {
			member = member.next
		}
	}
}

// Elements yields the positions and values of an array, and nothing for any other value.
func (v *Value) Elements() iter.Seq2[int, *Value] {
	return func(yield func(int, *Value) bool) {
		if v == nil || v.kind != Array {
			return
		}
		for i, element := 0, v.first; element != nil && yield(i, element); i++ {
			element = element.next
		}
	}
}

// Element returns what an array has at a position, or nil.
func (v *Value) Element(position int) *Value {
	for i, element := range v.Elements() {
		if i == position {
			return element
		}
	}
	return nil
}

// JSON returns the value without white space. Numbers are as they were sent, and so are the
// strings whose Content has not been asked for.
func (v *Value) JSON() []byte {
	switch v.Kind() {
	case Absent:
		return nil
	case Null, Bool, Number:
		return v.text
	}
	return v.appendJSON(nil)
}

func (v *Value) appendJSON(text []byte) []byte {
	switch v.kind {
	case String:
		return appendString(text, v.text, v.rawText)
	case Array:
		return append(v.appendItems(append(text, '[')), ']')
	case Object:
		return append(v.appendItems(append(text, '{')), '}')
	}
	return append(text, v.text...)
}

func (v *Value) appendItems(text []byte) []byte {
	for item := v.first; item != nil; item = item.next {
		if item != v.first {
			text = append(text, ',')
		}
		if v.kind == Object {
			text = append(appendString(text, item.name, v.rawNames), ':')
		}
		text = item.appendJSON(text)
	}
	return text
}
