package rows

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/text/jsontree"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

const (
	// maxKeysShown keeps an error short when a reply is one large map.
	maxKeysShown = 12
	maxGroupRows = 1_000_000
)

// Why a row cannot be read. The parser's own errors quote the text, which may hold identifiers.
var (
	errSize   = fmt.Errorf("it is %w: the limit is %d MiB", ErrTooLarge, MaxRowSize>>20)
	errSyntax = fmt.Errorf("it is not valid JSON, or is nested more than %d deep", jsontree.MaxDepth)
)

// Decoder reads replies, one at a time. It parses rows where they lie in the scanner's buffer. A row
// that is not whole there, or not valid, is first cut out by the scanner.
type Decoder struct {
	// MaxSize bounds a reply, after decompression. Zero is no limit.
	MaxSize int64
	// Announce, if set, is given the ids of the next few rows before they are yielded, so that they can be looked up together.
	Announce func([]seen.ID)

	location location
	paths    paths
	zone     *time.Location // nil unless configured
	source   string
	lines    *logtext.Parser

	buffer *bufio.Reader
	stream scanner
	run    run
	texts  texts
	twins  twins
	yield  func(*Row) error
	// lastTime is that of the row read last, or zero if it had none.
	lastTime time.Time

	// A group's rows wait here for the rest of it, which may follow them.
	held        [][]byte
	heldText    []byte
	groupParser jsontree.Parser
}

// NewDecoder returns a decoder whose event ids begin with source, since two sources can both have a row 42.
func NewDecoder(mapping Mapping, source string) (*Decoder, error) {
	d := &Decoder{
		location: parseLocation(mapping.Records), paths: parseFields(mapping.Fields), source: source,
		buffer: bufio.NewReaderSize(nil, readSize),
	}
	if mapping.Timezone != "" {
		d.zone, _ = schedule.Zone(mapping.Timezone) // Validate has the error.
	}
	lines, err := logtext.NewParser(logtext.Options{Zone: d.zone})
	d.lines = lines
	return d, errors.Join(mapping.Validate(), err)
}

// Envelope is what a reply has around its rows.
type Envelope struct{ json *jsontree.Value }

// Find returns the value at a path.
func (e Envelope) Find(path Path) Value {
	for _, alternative := range path {
		f := finder{parser: new(jsontree.Parser)}
		if found := f.find(e.json, alternative); found != nil {
			return Value{found}
		}
	}
	return Value{}
}

// Decode calls yield for each row, which is valid only during the call. That includes a row that
// cannot be read, if its end can be found. Decode stops at the first error, and returns one from yield
// as it is. Its own errors quote no value of the input.
func (d *Decoder) Decode(r io.Reader, yield func(*Row) error) (envelope Envelope, err error) {
	d.twins.beginReply()
	d.yield, d.lastTime = yield, time.Time{}
	d.run.reset()
	if cap(d.stream.buf) > MaxRowSize {
		d.stream, d.run = scanner{}, run{} // One large row must not hold its memory for good.
	}
	d.buffer.Reset(r)
	text, err := Text(d.buffer)
	d.stream.reset(text, d.MaxSize)
	inLines := false
	for first := true; err == nil; first = false {
		switch next := d.stream.peek(); {
		case d.stream.atEnd():
			return envelope, nil
		case next == '{' && d.location.array != "":
			envelope, err = d.readEnvelope()
		case next == '{':
			inLines = true
			err = d.readLine(first)
		case inLines || d.location.array == "" && next != '[' && next != '<': // The latter begins a web page.
			err = d.readText()
		case next == 'n' || next == '[' && d.location.array == "":
			err = d.readArray(d.readElement)
		case next == '[':
			err = fmt.Errorf("the reply is itself an array, so `records` must be empty and not %q", d.location.array)
		default:
			err = d.stream.unexpected("an object or an array of rows")
		}
	}
	return Envelope{}, err
}

func (n names) parse(parser *jsontree.Parser, text []byte) (*jsontree.Value, error) {
	if len(text) > MaxRowSize {
		return nil, errSize
	}
	text, ok := n.thin(text)
	if !ok {
		return nil, errSyntax
	}
	value := parser.Parse(text)
	if value == nil {
		return nil, errSyntax
	}
	return value, nil
}

// parseAlone parses a value that the scanner has cut out, between two runs.
func (d *Decoder) parseAlone(text []byte) (*jsontree.Value, error) {
	d.run.reset()
	return d.paths.names.parse(&d.run.parser, text)
}

// readLine reads an object at the top level. Alone, it may as well be an envelope or an error message.
func (d *Decoder) readLine(first bool) error {
	if !first && d.addLines() {
		return d.endRun()
	}
	text, err := d.stream.line()
	if err != nil {
		return err
	}
	value, why := d.parseAlone(text)
	if why != nil && len(firstLine(text)) < len(text) && mayBeSeveralRows(text) {
		return d.noEnd()
	}
	row := d.add(value, why, text, group{})
	switch {
	case !first || row.isRecognised() || !d.stream.atEnd():
		return d.endRun()
	case why != nil:
		return fmt.Errorf("the reply is one object, and %w (is `records` the path to its array of rows?)", why)
	}
	return fmt.Errorf("the reply is an object with %s; set `records` to the path of its array of rows, or `fields.time` if it is itself a row", describeKeys(value))
}

// readText reads the lines up to the next object as one row that cannot be read. Text that ends the reply
// is no row: that is how an API says that it has failed after sending its status.
func (d *Decoder) readText() error {
	notRows := d.stream.unexpected("an object or an array of rows")
	text := bytes.Clone(bytes.TrimSpace(d.stream.restOfLine()))
	if string(text) == "null" {
		return nil
	}
	for d.stream.peek() != '{' {
		if len(d.stream.restOfLine()) == 0 {
			return notRows
		}
	}
	d.add(nil, errSyntax, text, group{})
	return d.endRun()
}

func (d *Decoder) noEnd() error {
	return invalidAt(d.stream.offset(), "a row before this cannot be read, and its end cannot be found")
}

// readArray reads an array, or the null that stands for an empty one.
func (d *Decoder) readArray(readElement func() error) error {
	if start := d.stream.offset(); !d.stream.skip('[') {
		text, err := d.stream.value()
		if err == nil && string(text) != "null" {
			return invalidAt(start, "expected an array of rows")
		}
		return err
	}
	return d.readList(']', readElement)
}

// readList reads the elements or members that follow an opening bracket, and the closing one.
func (d *Decoder) readList(closing byte, readItem func() error) error {
	for !d.stream.skip(closing) {
		if err := readItem(); err != nil {
			return err
		}
		if !d.stream.skip(',') && d.stream.peek() != closing {
			return d.stream.unexpected("a comma or " + string(closing))
		}
	}
	return nil
}

// readElement reads a group, or one row or more.
func (d *Decoder) readElement() error {
	if d.location.inGroup != "" {
		return d.readGroup()
	}
	if d.addElements() {
		return d.endRun()
	}
	text, err := d.stream.value()
	if err != nil {
		return err
	}
	return d.emit(text, group{})
}

func (d *Decoder) emit(text []byte, shared group) error {
	value, why := d.parseAlone(text)
	switch {
	case why == nil && value.Kind() == jsontree.Null:
		return nil
	case why != nil && !bytes.ContainsAny(text[:1], `{["`):
		return invalidAt(d.stream.offset(), "there is text where a row should be")
	case why != nil && mayBeSeveralRows(text):
		return d.noEnd()
	}
	d.add(value, why, text, shared)
	return d.endRun()
}

func (d *Decoder) readGroup() error {
	d.held, d.heldText = d.held[:0], d.heldText[:0]
	o := outline{readElement: d.holdRow}
	rest, err := d.readOutline(&o, &d.groupParser, d.location.inGroup)
	if err != nil {
		return err
	}
	if !o.found && (!d.location.optional || hasItem(rest, d.location.inGroup)) {
		return fmt.Errorf("an element of %q has no array at %q; it has %s", d.location.array, d.location.inGroup, describeKeys(rest))
	}
	f := finder{names: d.paths.names, parser: &d.groupParser}
	return d.emitHeld(group{f.scope(rest), hashContent(rest)})
}

func hasItem(v *jsontree.Value, name string) bool {
	position, err := strconv.Atoi(name)
	return v.Member(name) != nil || err == nil && v.Element(position) != nil
}

func (d *Decoder) emitHeld(shared group) (err error) {
	for held := d.held; len(held) > 0 && err == nil; {
		switch {
		case d.addWhole(held[0], shared) > 0:
			held = held[1:]
		case d.run.count > 0:
			err = d.endRun()
		default:
			err = d.emit(held[0], shared)
			held = held[1:]
		}
	}
	if err != nil {
		return err
	}
	return d.endRun()
}

// holdRow keeps a row of a group. The group has room for one row that is too large, beside the others.
func (d *Decoder) holdRow() error {
	text, err := d.stream.value()
	if err != nil {
		return err
	}
	if len(d.heldText)+len(text) > 2*MaxRowSize || len(d.held) == maxGroupRows {
		return fmt.Errorf("a group of rows is %w: the limit is %d MiB, or %d rows", ErrTooLarge, 2*MaxRowSize>>20, maxGroupRows)
	}
	d.heldText = append(d.heldText, text...)
	d.held = append(d.held, d.heldText[len(d.heldText)-len(text):])
	return nil
}

func (d *Decoder) readEnvelope() (Envelope, error) {
	o := outline{readElement: d.readElement}
	rest, err := d.readOutline(&o, new(jsontree.Parser), d.location.array)
	envelope := Envelope{rest}
	if err == nil && !o.found && (!d.location.optional || envelope.Find(Path{d.location.array}).Exists()) {
		err = fmt.Errorf("the reply has no array at %q (`records`); it has %s", d.location.array, describeKeys(rest))
	}
	return envelope, err
}

// describeKeys names the keys of an object, and those one level down that hold an array.
func describeKeys(object *jsontree.Value) string {
	var keys []string
	for key, member := range object.Members() {
		keys = append(keys, string(key))
		for inner, value := range member.Members() {
			if value.Kind() == jsontree.Array {
				keys = append(keys, string(key)+"."+string(inner))
			}
		}
	}
	if len(keys) == 0 {
		return "no keys"
	}
	return fmt.Sprintf("the keys %.40q", keys[:min(len(keys), maxKeysShown)])
}
