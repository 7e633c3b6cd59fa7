package redact

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// maxWritten bounds the credentials, and the identifiers, that one record's text makes known: each is a search.
const maxWritten = 256

// serviceAccounts identify no player, and are words that errors need.
var serviceAccounts = setOf(`root admin postgres mysql redis default system`)

var errTooDeep = errors.New("nested too deeply")

// writtenValues gathers the private values of the fields that a record has as text, in JSON or as name=value.
type writtenValues struct {
	finder
	credentials, personal []string
}

func writtenValuesOf(rec record.Record, f finder) []string {
	w := writtenValues{finder: f}
	w.scan(rec.Body(), "", 0)
	for key, value := range rec.Log.Attributes().All() {
		if text := value.Str(); key == record.Original || strings.HasPrefix(text, `{"`) {
			w.scan(text, "", 0)
		}
	}
	return append(w.credentials, w.personal...)
}

// scan finds fields anywhere, since loggers put them after a message, and wrappers around it. What
// follows a fault in JSON, such as Python's NaN, is read as loose pairs.
func (w *writtenValues) scan(text, path string, depth int) {
	for i := 0; i < len(text) && depth <= maxDepth; i++ {
		switch c := text[i]; {
		case c == '{' && at(text, i+1+run(text[i+1:], isSpace)) == '"':
			d := jsontext.NewDecoder(strings.NewReader(text[i:]), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			_ = w.addJSON(d, path, depth)
			i += max(0, int(d.InputOffset())-1)
		case c == '=':
			i += w.addPair(text[:i], text[i+1:], depth)
		case c == ':' && at(text, i-1) == '"':
			blanks := run(text[i+1:], isBlank)
			i += blanks + w.addPair(text[:i-1], text[i+1+blanks:], depth)
		}
	}
}

// addPair takes the name that before ends with and the value that after begins with, whose length it returns.
func (w *writtenValues) addPair(before, after string, depth int) int {
	before = lastBytes(before, maxName)
	name := before[strings.LastIndexFunc(before, func(r rune) bool { return r > '~' || !isNameByte(byte(r)) })+1:]
	raw := after[:run(after, func(c byte) bool { return isVisible(c) && !isQuote(c) && !isAnyOf(c, "&,;(){}[]") })]
	value := raw
	if quoted, err := strconv.QuotedPrefix(after); err == nil {
		raw = quoted
		value, _ = strconv.Unquote(quoted)
	}
	w.addField(value, name, depth)
	return len(raw)
}

func (w *writtenValues) addJSON(d *jsontext.Decoder, path string, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	kind := token.Kind()
	if kind != '{' && kind != '[' {
		w.addField(token.String(), path, depth)
		return nil
	}
	for next := d.PeekKind(); next != '}' && next != ']'; next = d.PeekKind() {
		inner := path
		if kind == '{' {
			name, err := d.ReadToken()
			if err != nil {
				return err
			}
			inner = w.pathOf(path, name.String())
		}
		if err := w.addJSON(d, inner, depth+1); err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}

func (w *writtenValues) addField(value, path string, depth int) {
	k, known := w.kindOf(path), &w.personal
	if k.is(credential) {
		known, value = &w.credentials, strings.TrimPrefix(value, "Bearer ")
	}
	switch {
	case len(value) < minKnown || !w.hides(k, value):
	case k.is(generated) && all(value, isLetter) && !looksRandom(value): // As in "session":"expired".
	case k.is(personal) && (k.is(spaced) || serviceAccounts[value]): // A body may be the message, or the reply that it quotes.
	case len(*known) < maxWritten && !slices.Contains(*known, value):
		*known = append(*known, value)
	}
	w.scan(value, path, depth+1)
}
