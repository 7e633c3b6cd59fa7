package rows

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"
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
type Value struct{ json *fastjson.Value }

// Exists reports whether there is a value.
func (v Value) Exists() bool { return v.json != nil }

// Text returns a string's content, or else the value's JSON.
func (v Value) Text() string { return string(v.appendText(nil)) }

// JSON returns the value as JSON, with each number as it was sent.
func (v Value) JSON() string {
	if v.is(fastjson.TypeString) {
		quoted, _ := json.Marshal(v.Text()) // A string always encodes.
		return string(quoted)
	}
	return v.Text()
}

func (v Value) is(kind fastjson.Type) bool { return v.json != nil && v.json.Type() == kind }

func (v Value) isComposite() bool { return v.is(fastjson.TypeObject) || v.is(fastjson.TypeArray) }

func (v Value) appendText(text []byte) []byte {
	switch {
	case v.json == nil:
		return text
	case v.is(fastjson.TypeString):
		return append(text, v.json.GetStringBytes()...)
	}
	return v.json.MarshalTo(text)
}

// finder follows paths. What it returns is valid until reset.
type finder struct {
	names    names
	arena    fastjson.Arena
	embedded []*embedded
	used     int
}

// embedded is the object inside a string, which is parsed once however many paths lead through it.
type embedded struct {
	parser       fastjson.Parser
	text, object *fastjson.Value
}

func (f *finder) reset() {
	f.arena.Reset()
	f.used = 0
}

func (f *finder) find(v *fastjson.Value, path string) *fastjson.Value {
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

func (f *finder) child(v *fastjson.Value, name string) (found *fastjson.Value) {
	switch v.Type() {
	case fastjson.TypeObject:
		found = v.GetObject().Get(name)
	case fastjson.TypeArray:
		found = f.element(v.GetArray(), name)
	case fastjson.TypeString:
		found = f.objectIn(v).Get(name)
	}
	if found == nil || found.Type() == fastjson.TypeNull || found.Type() == fastjson.TypeString && len(found.GetStringBytes()) == 0 {
		return nil
	}
	return found
}

// element finds a position, or a tag written as {"key": name, "value": …} or as "name:value".
func (f *finder) element(list []*fastjson.Value, name string) *fastjson.Value {
	if name != "" && '0' <= name[0] && name[0] <= '9' {
		digits, _, leadsOn := strings.Cut(name, ".")
		switch i, err := strconv.Atoi(digits); {
		case err == nil && i < len(list) && !leadsOn:
			return list[i]
		case err == nil:
			return nil
		}
	}
	for _, tag := range list {
		if string(tag.GetStringBytes("key")) == name {
			return tag.Get("value")
		}
		// A space marks a sentence, such as a log line that begins "job: ".
		if key, value, ok := bytes.Cut(tag.GetStringBytes(), []byte(":")); ok && string(key) == name && !bytes.Contains(value, []byte(" ")) {
			return f.arena.NewStringBytes(value)
		}
	}
	return nil
}

func (f *finder) objectIn(text *fastjson.Value) *fastjson.Value {
	if !bytes.HasPrefix(text.GetStringBytes(), []byte("{")) {
		return nil
	}
	for _, e := range f.embedded[:f.used] {
		if e.text == text {
			return e.object
		}
	}
	if f.used == len(f.embedded) {
		f.embedded = append(f.embedded, new(embedded))
	}
	e := f.embedded[f.used]
	f.used++
	e.text = text
	e.object, _ = f.names.parse(&e.parser, text.GetStringBytes()) // Any other text has no fields.
	return e.object
}
