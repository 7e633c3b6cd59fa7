package rows

import (
	"bytes"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/text/jsontree"
)

// maxRun rows are read before the first of them is yielded. Their values still fit the processor's cache.
const maxRun = 32

// run is the rows that are read and not yet yielded. They may point into the scanner's buffer, so a
// run ends before the scanner reads on.
type run struct {
	parser jsontree.Parser
	rows   [maxRun]Row
	ids    [maxRun]seen.ID
	count  int
	size   int // of the text that was parsed in place
}

// addWhole adds the row that text begins with and returns its size, if that is a whole and valid
// object or array and the run has room. Anything else is left to the scanner, which can say what is wrong.
// A run has at most readSize bytes of such rows, so none of them needs thinning.
func (d *Decoder) addWhole(text []byte, shared group) (size int) {
	if d.run.count == maxRun || len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return 0
	}
	value, size := d.run.parser.ParsePrefix(text[:min(len(text), readSize-d.run.size)])
	if value != nil {
		d.run.size += size
		d.add(value, nil, nil, shared)
	}
	return size
}

// add adds the row that text was parsed to, or else the one that could not be for the given reason.
func (d *Decoder) add(value *jsontree.Value, why error, text []byte, shared group) *Row {
	row := &d.run.rows[d.run.count]
	row.decoder, row.finder.names, row.finder.parser = d, d.paths.names, &d.run.parser
	row.load(value, why, text, shared)
	d.run.ids[d.run.count], d.lastTime = row.ID, row.Time
	d.run.count++
	return row
}

// endRun yields the run's rows, and begins another.
func (d *Decoder) endRun() (err error) {
	if d.Announce != nil {
		d.Announce(d.run.ids[:d.run.count])
	}
	for i := 0; i < d.run.count && err == nil; i++ {
		err = d.yield(&d.run.rows[i])
	}
	d.run.reset()
	return err
}

func (r *run) reset() {
	r.parser.Reset()
	r.count, r.size = 0, 0
}

// addElements adds the next elements of an array that the scanner has whole, and reports whether there were any.
func (d *Decoder) addElements() bool {
	for gap, text := 0, d.stream.buffered(); ; {
		size := d.addWhole(text[gap:], group{})
		if size == 0 {
			return d.run.count > 0
		}
		d.stream.consume(gap + size)
		text = text[gap+size:]
		next, isList := bytes.CutPrefix(trimSpace(text), []byte(","))
		if !isList {
			return true
		}
		gap = len(text) - len(trimSpace(next))
	}
}

// addLines is addElements for objects that are each on one line.
func (d *Decoder) addLines() bool {
	for text := d.stream.buffered(); bytes.HasPrefix(text, []byte("{")); {
		size := d.addWhole(firstLine(text), group{})
		if size == 0 {
			break
		}
		next := trimSpace(text[size:])
		d.stream.consume(len(text) - len(next))
		text = next
	}
	return d.run.count > 0
}

// trimSpace drops the white space that text begins with.
func trimSpace(text []byte) []byte {
	for len(text) > 0 && jsontree.IsSpace(text[0]) {
		text = text[1:]
	}
	return text
}
