package rows

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fastjson"

	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// maxKeysShown keeps an error short when a reply is one large map.
const maxKeysShown = 12

// Decoder reads replies, one at a time. jsontext checks the stream and cuts it into rows, and
// fastjson indexes each row without allocating.
type Decoder struct {
	// MaxSize bounds a reply, after decompression. Zero is no limit.
	MaxSize int64

	location location
	paths    paths
	zone     *time.Location // nil unless configured
	source   string

	buffer *bufio.Reader
	input  *input
	stream jsontext.Decoder
	parser fastjson.Parser
	row    Row
	twins  twins
	yield  func(*Row) error

	rest  []byte // the reply without its rows, as JSON
	found bool   // whether it had the array
}

// NewDecoder returns a decoder whose event ids begin with source, since two sources can both have a row 42.
func NewDecoder(mapping Mapping, source string) (*Decoder, error) {
	d := &Decoder{
		location: parseLocation(mapping.Records), paths: parseFields(mapping.Fields), source: source,
		buffer: bufio.NewReaderSize(nil, bufferSize),
	}
	d.row.decoder = d
	if mapping.Timezone != "" {
		d.zone, _ = schedule.Zone(mapping.Timezone) // Validate has the error.
	}
	return d, mapping.Validate()
}

// Envelope is what a reply has around its rows.
type Envelope struct{ json *fastjson.Value }

// Find returns the value at a path.
func (e Envelope) Find(path Path) Value {
	for _, alternative := range path {
		if e.json != nil {
			if found := new(finder).find(e.json, alternative); found != nil {
				return Value{found}
			}
		}
	}
	return Value{}
}

// Decode calls yield for each row, which is valid only during the call. It stops at the first error,
// and returns one from yield as it is. Its own errors quote no value of the input.
func (d *Decoder) Decode(r io.Reader, yield func(*Row) error) (envelope Envelope, err error) {
	d.twins.beginReply()
	d.yield = yield
	if d.input, err = newInput(r, d.buffer, d.MaxSize); err != nil {
		return envelope, err
	}
	d.stream.Reset(d.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for first := true; err == nil; first = false {
		switch kind := d.peek(); {
		case kind == 0:
			if _, err = d.stream.ReadToken(); err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken stream.
				return envelope, nil
			}
		case kind == '{' && d.location.array != "":
			envelope, err = d.readEnvelope()
		case kind == '{':
			err = d.readLine(first)
		case kind == 'n' || kind == '[' && d.location.array == "":
			err = d.readArray()
		case kind == '[':
			err = fmt.Errorf("the reply is itself an array, so `records` must be empty and not %q", d.location.array)
		default:
			err = fmt.Errorf("not JSON rows: there is text after byte %d, where an object or an array should be", d.stream.InputOffset())
		}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		// Its own text has the keys that lead to the fault, which may be identifiers.
		err = fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	return Envelope{}, err
}

// peek returns the kind of the next token, or zero if reading it gives an error.
func (d *Decoder) peek() jsontext.Kind {
	d.input.rowStart = d.stream.InputOffset()
	return d.stream.PeekKind()
}

func (d *Decoder) readValue() (*fastjson.Value, error) {
	text, err := d.stream.ReadValue()
	if err != nil {
		return nil, err
	}
	return parse(&d.parser, text)
}

// parse takes valid JSON, which only its depth can make fail.
func parse(parser *fastjson.Parser, text []byte) (*fastjson.Value, error) {
	value, err := parser.ParseBytes(text)
	if err != nil {
		return nil, errDepth
	}
	return value, nil
}

// readLine reads an object at the top level. Alone, it may as well be an envelope or an error message.
func (d *Decoder) readLine(first bool) error {
	value, err := d.readValue()
	if err != nil {
		return err
	}
	d.row.load(value, group{})
	if first && !d.row.isRecognised() && d.peek() == 0 {
		return fmt.Errorf("the reply is an object with %s; set `records` to the path of its array of rows, or `fields.time` if it is itself a row", describeKeys(value))
	}
	return d.yield(&d.row)
}

// readArray reads an array of rows or of groups, or the null that stands for an empty one.
func (d *Decoder) readArray() error {
	if open, err := d.stream.ReadToken(); err != nil || open.Kind() == 'n' {
		return err
	}
	for d.peek() != ']' {
		value, err := d.readValue()
		if err != nil {
			return err
		}
		if d.location.inGroup == "" {
			err = d.emit(value, group{})
		} else {
			err = d.emitGroup(value)
		}
		if err != nil {
			return err
		}
	}
	_, err := d.stream.ReadToken()
	return err
}

func (d *Decoder) emitGroup(value *fastjson.Value) error {
	members := value.Get(d.location.inGroup)
	if members == nil && !d.location.optional || members != nil && members.Type() != fastjson.TypeArray && members.Type() != fastjson.TypeNull {
		return fmt.Errorf("an element of %q has no array at %q; it has %s", d.location.array, d.location.inGroup, describeKeys(value))
	}
	value.Del(d.location.inGroup)
	shared := group{value, hashContent(value)}
	for _, member := range members.GetArray() {
		if err := d.emit(member, shared); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) emit(value *fastjson.Value, shared group) error {
	if value.Type() == fastjson.TypeNull {
		return nil
	}
	d.row.load(value, shared)
	return d.yield(&d.row)
}

func (d *Decoder) readEnvelope() (Envelope, error) {
	d.rest, d.found = d.rest[:0], false
	if err := d.readObject(d.location.array); err != nil {
		return Envelope{}, err
	}
	rest, err := parse(new(fastjson.Parser), d.rest)
	envelope := Envelope{rest}
	if err == nil && !d.found && (!d.location.optional || envelope.Find(Path{d.location.array}).Exists()) {
		err = fmt.Errorf("the reply has no array at %q (`records`); it has %s", d.location.array, describeKeys(rest))
	}
	return envelope, err
}

// readObject streams the array at path, and keeps the other members in d.rest.
func (d *Decoder) readObject(path string) error {
	if _, err := d.stream.ReadToken(); err != nil {
		return err
	}
	d.rest = append(d.rest, '{')
	for separator := ""; d.peek() != '}'; separator = "," {
		token, err := d.stream.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		d.rest, _ = jsontext.AppendQuote(append(d.rest, separator...), name) // It mends invalid UTF-8.
		d.rest = append(d.rest, ':')
		if err := d.readMember(name, path); err != nil {
			return err
		}
		if len(d.rest) > MaxRowSize {
			return errRowSize
		}
	}
	d.rest = append(d.rest, '}')
	_, err := d.stream.ReadToken()
	return err
}

func (d *Decoder) readMember(name, path string) error {
	below, onPath := strings.CutPrefix(path, name+".")
	switch kind := d.peek(); {
	case name == path && (kind == '[' || kind == 'n'):
		d.rest, d.found = append(d.rest, "null"...), true
		return d.readArray()
	case onPath && kind == '{':
		return d.readObject(below)
	}
	text, err := d.stream.ReadValue()
	d.rest = append(d.rest, text...)
	return err
}

// describeKeys names the keys of an object, and those one level down that hold an array.
func describeKeys(object *fastjson.Value) string {
	var keys []string
	object.GetObject().Visit(func(key []byte, member *fastjson.Value) {
		keys = append(keys, string(key))
		member.GetObject().Visit(func(inner []byte, value *fastjson.Value) {
			if value.Type() == fastjson.TypeArray {
				keys = append(keys, string(key)+"."+string(inner))
			}
		})
	})
	if len(keys) == 0 {
		return "no keys"
	}
	return fmt.Sprintf("the keys %.40q", keys[:min(len(keys), maxKeysShown)])
}
