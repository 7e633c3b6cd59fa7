package rows

import (
	"fmt"
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/jsontree"
)

// outline is an envelope or a group as it is being read: an object that holds an array, which is
// streamed, and other members, which are kept.
type outline struct {
	readElement func() error

	rest  []byte // the object as JSON, with null for the array
	found bool   // whether it had the array
}

// readOutline streams the array at path, and returns the rest of the next value.
func (d *Decoder) readOutline(o *outline, parser *jsontree.Parser, path string) (*jsontree.Value, error) {
	if err := d.readAround(o, path); err != nil {
		return nil, err
	}
	parser.Reset()
	rest, why := d.paths.names.parse(parser, o.rest)
	if why != nil {
		return nil, unreadableOutline(why)
	}
	return rest, nil
}

func unreadableOutline(why error) error {
	return fmt.Errorf("what surrounds the rows cannot be read: %w (is `records` the path to the array?)", why)
}

// readAround reads a value that may have the array at path below it.
func (d *Decoder) readAround(o *outline, path string) error {
	if !d.stream.skip('{') {
		return d.keepValue(o)
	}
	o.rest = append(o.rest, '{')
	separator := ""
	err := d.readList('}', func() error {
		o.rest, separator = append(o.rest, separator...), ","
		return d.readMember(o, path)
	})
	o.rest = append(o.rest, '}')
	return err
}

func (d *Decoder) readMember(o *outline, path string) error {
	name, err := d.readName(o)
	if err != nil {
		return err
	}
	below, onPath := strings.CutPrefix(path, name+".")
	switch next := d.stream.peek(); {
	case name == path && (next == '[' || next == 'n'):
		o.rest, o.found = append(o.rest, "null"...), true
		return d.readArray(o.readElement)
	case onPath:
		return d.readAround(o, below)
	}
	return d.keepValue(o)
}

// readName reads and keeps a member's name and its colon.
func (d *Decoder) readName(o *outline) (string, error) {
	if d.stream.peek() != '"' {
		return "", d.stream.unexpected("a name")
	}
	start := len(o.rest)
	if err := d.keepValue(o); err != nil {
		return "", err
	}
	name, why := d.parseAlone(o.rest[start:])
	if why != nil {
		return "", unreadableOutline(why)
	}
	if !d.stream.skip(':') {
		return "", d.stream.unexpected("a colon")
	}
	o.rest = append(o.rest, ':')
	return string(name.Content()), nil
}

func (d *Decoder) keepValue(o *outline) error {
	text, err := d.stream.value()
	o.rest = append(o.rest, text...)
	if len(o.rest) > MaxRowSize {
		return unreadableOutline(errSize)
	}
	return err
}
