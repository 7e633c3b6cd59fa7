package redact

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// maxWritten bounds the values of each kind that one record's text makes known, since each is a search.
const maxWritten = 256

// writtenValues gathers the private values of fields that a record has as text: JSON or logfmt.
type writtenValues struct {
	privateValues
	// message is the record's own, which some loggers put in a field named body.
	message string
}

func writtenValuesOf(rec record.Record, f finder) privateValues {
	w := writtenValues{privateValues{finder: f}, rec.Log.Body().Str()}
	switch original := rec.Text(record.Original); {
	case strings.HasPrefix(original, "{"):
		w.addJSON(original, "", 0)
	case original != "":
		w.addLogfmt(original)
	}
	// Some loggers, such as zap's console, put their fields after the message.
	if start := strings.IndexByte(w.message, '{'); start >= 0 {
		w.addJSON(w.message[start:], "", 0)
	}
	w.credentials, w.personal = w.credentials[:min(len(w.credentials), maxWritten)], w.personal[:min(len(w.personal), maxWritten)]
	return w.privateValues
}

var logfmtPair = regexp.MustCompile(`([\w.-]+)=("(?:[^"\\]|\\.)*"|\S*)`)

func (w *writtenValues) addLogfmt(text string) {
	for _, pair := range logfmtPair.FindAllStringSubmatch(text, -1) {
		value := pair[2]
		if unquoted, err := strconv.Unquote(value); err == nil {
			value = unquoted
		}
		w.addField(value, pair[1], 0)
	}
}

// addJSON takes the fields before any fault, so that a line that was cut or torn still has them.
func (w *writtenValues) addJSON(text, path string, depth int) {
	d := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for d.PeekKind() == '{' && w.addNext(d, path, depth) == nil {
		continue
	}
}

func (w *writtenValues) addNext(d *jsontext.Decoder, path string, depth int) error {
	if depth > maxDepth {
		return d.SkipValue()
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
		if err := w.addNext(d, inner, depth+1); err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}

func (w *writtenValues) addField(value, path string, depth int) {
	if k := w.kindOf(path); value == w.message && k.is(personal) && k.is(spaced) {
		return
	}
	w.addText(value, path)
	if strings.HasPrefix(value, "{") {
		w.addJSON(value, path, depth+1)
	}
}
