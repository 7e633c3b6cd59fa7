package rows

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/jsontree"
)

// A Path names a value, as in `user.id | user_id`: the first alternative that has a value counts.
//
// A dot leads into an object, whose own keys may have dots too; into a list, by position or by the
// name of a tag; and into a string that holds a JSON object.
type Path []string

// ParsePath splits text into its alternatives.
func ParsePath(text string) (path Path) {
	for alternative := range strings.SplitSeq(text, "|") {
		if alternative = strings.TrimSpace(alternative); alternative != "" {
			path = append(path, alternative)
		}
	}
	return path
}

// A Value is part of a row or a reply. The zero value is absent, and so are null and "".
type Value struct{ json *jsontree.Value }

// Exists reports whether there is a value.
func (v Value) Exists() bool { return v.json != nil }

// Text returns a string's content, or else the value's JSON.
func (v Value) Text() string { return string(v.bytes()) }

// JSON returns the value as JSON, with each number as it was sent.
func (v Value) JSON() string {
	if v.is(jsontree.String) {
		quoted, _ := json.Marshal(v.Text()) // A string always encodes.
		return string(quoted)
	}
	return v.Text()
}

func (v Value) is(kind jsontree.Kind) bool { return v.json.Kind() == kind }

func (v Value) isComposite() bool { return v.is(jsontree.Object) || v.is(jsontree.Array) }

// bytes is Text without a copy.
func (v Value) bytes() []byte {
	if v.is(jsontree.String) {
		return v.json.Content()
	}
	return v.json.JSON()
}

func (v Value) appendText(text []byte) []byte { return append(text, v.bytes()...) }

// appendLines is appendText with a line for each element of a list, as some send a stack trace.
func (v Value) appendLines(text []byte) []byte {
	if !v.is(jsontree.Array) {
		return v.appendText(text)
	}
	for i, line := range v.json.Elements() {
		if i > 0 {
			text = append(text, '\n')
		}
		text = Value{line}.appendText(text)
	}
	return text
}

// finder follows paths. What it returns is valid until its parser is reset.
type finder struct {
	names    names
	parser   *jsontree.Parser
	embedded []embedded
}

// embedded is the object inside a string, which is parsed once however many paths lead through it.
type embedded struct{ text, object *jsontree.Value }

func (f *finder) reset() { f.embedded = f.embedded[:0] }

func (f *finder) find(v *jsontree.Value, path string) *jsontree.Value {
	if found := f.child(v, path); found != nil || !strings.Contains(path, ".") {
		return found
	}
	for end := strings.LastIndexByte(path, '.'); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		if parent := f.child(v, path[:end]); parent != nil {
			if found := f.find(parent, path[end+1:]); found != nil {
				return found
			}
		}
	}
	return nil
}

func (f *finder) child(v *jsontree.Value, name string) (found *jsontree.Value) {
	switch v.Kind() {
	case jsontree.Object:
		found = v.Member(name)
	case jsontree.Array:
		found = f.element(v, name)
	case jsontree.String:
		found = f.objectIn(v).Member(name)
	}
	if kind := found.Kind(); kind == jsontree.Null || kind == jsontree.String && len(found.Content()) == 0 {
		return nil
	}
	return found
}

// element finds a position, or a tag written as {"key": name, "value": …} or as "name:value".
func (f *finder) element(list *jsontree.Value, name string) *jsontree.Value {
	if name != "" && '0' <= name[0] && name[0] <= '9' {
		digits, _, leadsOn := strings.Cut(name, ".")
		switch i, err := strconv.Atoi(digits); {
		case err == nil && !leadsOn:
			return list.Element(i)
		case err == nil:
			return nil
		}
	}
	for _, tag := range list.Elements() {
		if string(tag.Member("key").Content()) == name {
			return tag.Member("value")
		}
		// A space marks a sentence, such as a log line that begins "job: ".
		if key, value, ok := bytes.Cut(tag.Content(), []byte(":")); ok && string(key) == name && !bytes.Contains(value, []byte(" ")) {
			var quoted [64]byte
			return f.parser.Parse(jsontree.AppendQuoted(quoted[:0], value))
		}
	}
	return nil
}

func (f *finder) objectIn(text *jsontree.Value) *jsontree.Value {
	if !bytes.HasPrefix(text.Content(), []byte("{")) {
		return nil
	}
	for _, e := range f.embedded {
		if e.text == text {
			return e.object
		}
	}
	object, _ := f.names.parse(f.parser, text.Content()) // Any other text has no fields.
	f.embedded = append(f.embedded, embedded{text, object})
	return object
}
