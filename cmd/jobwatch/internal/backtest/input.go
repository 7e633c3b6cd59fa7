package backtest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/internal/text/rows"
)

const (
	// headSize is how much of a log decides its format.
	headSize = 64 << 10
	// maxHeld bounds the bytes of undated records that wait for a log's first time.
	maxHeld = 4 << 20
)

var (
	otlpStart = regexp.MustCompile(`^\s*(?:\{\s*\}\s*)*\{\s*"resource_?[Ll]ogs"`)
	rowsStart = regexp.MustCompile(`^\s*(?:\{\s*["}]|\[\s*(?:\{|\]\s*$))`)
	preamble  = regexp.MustCompile("^(?:\\s*(?:#|//|```).*\n)+")

	// endOfTime leaves the clock room to run on. A later date is a mistake.
	endOfTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// reader puts the records of one input in the sorter.
type reader struct {
	*Backtest
	input Input

	// An undated record takes the time of the one before it. At the start, it is held for the first time.
	latest   time.Time
	held     [][]byte
	heldSize int

	records, undated int64
	whyUndated       error
}

func (b *Backtest) read(in Input) error {
	text, err := rows.Text(bufio.NewReader(in))
	if err != nil {
		return err
	}
	buffered := bufio.NewReaderSize(text, headSize)
	head, err := buffered.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	r := &reader{Backtest: b, input: in}
	switch {
	case otlpStart.Match(head):
		err = r.readOTLP(buffered)
	case r.isRows(head):
		err = r.readRows(buffered, head)
	case r.isRows(head[len(preamble.Find(head)):]):
		err = errors.New("there is a comment or a code fence before the JSON; remove it")
	case isBinary(head):
		err = errors.New("this is not text; give JSON rows, OTLP JSON or plain text, as it is or in gzip")
	default:
		err = r.readText(buffered)
	}
	if err != nil {
		return err
	}
	if r.records > 0 && r.latest.IsZero() {
		r.passed.cover(in.Modified)
	}
	switch why := cmp.Or(r.whyUndated, errors.New("no usable time was found")); {
	case r.records == 0:
		r.note("it has no records")
	case r.undated == r.records:
		r.note("its records count as of one instant: %v", why)
	case r.undated > 0:
		r.note("%d of %d records took the time of a neighbour: %v", r.undated, r.records, why)
	}
	return r.release(in.Modified)
}

// isRows tells what an API sent from what a JSON logger wrote.
func (r *reader) isRows(head []byte) bool {
	first, rest := bytes.TrimSpace(head), []byte(nil)
	if end := bytes.IndexAny(first, "\r\n"); end >= 0 {
		first, rest = first[:end], bytes.TrimSpace(first[end:])
	}
	switch {
	case !rowsStart.Match(head):
		return false
	case first[0] == '[':
		return true
	case r.config.hasTailer && !r.config.hasPoller:
		return false
	case !json.Valid(first) && !bytes.HasPrefix(rest, []byte("{")):
		return true // One document has many lines.
	}
	return r.isKnownRow(first) || !isLoggersJSON(head)
}

// isKnownRow reports whether log_poll's fields, or else the default ones, fit a line.
func (r *reader) isKnownRow(line []byte) bool {
	mapping := rows.DefaultMapping()
	if r.config.hasPoller {
		mapping = r.config.Mapping
	}
	decoder, err := newDecoder(mapping, line)
	if err == nil {
		_, err = decoder.Decode(bytes.NewReader(line), func(*rows.Row) error { return nil })
	}
	return err == nil
}

// isLoggersJSON reports whether the lines have levels or a wrapper. Others are an export of errors.
func isLoggersJSON(head []byte) bool {
	parser, err := logtext.NewParser(logtext.Options{})
	if err != nil {
		return false
	}
	stated := false
	lines := parser.NewReader(logtext.Checkpoint{}, func(read *logtext.Record) {
		stated = stated || read.Level != "" || read.Severity == plog.SeverityNumberInfo
	})
	lines.Feed(head, time.Time{})
	lines.Flush()
	return stated || lines.Stats().Format != "json"
}

// isBinary allows for a stray zero, and for the zeros that start a log that was truncated while open.
func isBinary(head []byte) bool {
	head = bytes.TrimLeft(head, "\x00")
	zeros := bytes.Count(head, []byte{0})
	return zeros > 0 && zeros+len(head)-len(bytes.ToValidUTF8(head, nil)) > len(head)/20
}

func (r *reader) note(format string, args ...any) {
	r.notes = append(r.notes, r.input.Name+": "+fmt.Sprintf(format, args...)+".")
}

// single returns a batch of one empty record, which has the attributes that all records get.
func (r *reader) single() (plog.Logs, plog.LogRecord) {
	logs, records := record.NewBatch()
	r.complete(logs.ResourceLogs().At(0).Resource().Attributes())
	return logs, records.AppendEmpty()
}

func (r *reader) complete(resource pcommon.Map) {
	for key, value := range r.config.Attributes {
		if _, ok := resource.Get(key); !ok {
			resource.PutStr(key, value)
		}
	}
}

// add takes a batch of one record. The engine dates a record without a time on its arrival, so only
// its place in the order needs one.
func (r *reader) add(logs plog.Logs, at time.Time) error {
	data, err := new(plog.ProtoMarshaler).MarshalLogs(logs)
	if err != nil {
		return err
	}
	r.date(at)
	r.held, r.heldSize = append(r.held, data), r.heldSize+len(data)
	switch {
	case !r.latest.IsZero():
		return r.release(r.latest)
	case r.heldSize > maxHeld:
		return r.release(r.input.Modified)
	}
	return nil
}

// passOver takes a record that no rule can count. It still dates its neighbours, and is in the totals.
func (r *reader) passOver(at time.Time) error {
	r.date(at)
	r.passed.Records++
	if r.latest.IsZero() {
		return nil
	}
	r.passed.cover(r.latest)
	return r.release(r.latest)
}

func (r *reader) date(at time.Time) {
	r.records++
	if at.Unix() > 0 && at.Before(endOfTime) {
		r.latest = at
	} else {
		r.undated++
	}
}

func (r *reader) release(at time.Time) error {
	for _, data := range r.held {
		if err := r.sorter.add(at.UnixNano(), data); err != nil {
			return err
		}
	}
	r.held, r.heldSize = r.held[:0], 0
	return nil
}

func (r *reader) readRows(in io.Reader, head []byte) error {
	if len(r.config.pollers) > 0 {
		return fmt.Errorf("to say how its rows are read, %w", pollers.choose(r.config.pollers))
	}
	decoder, err := newDecoder(r.config.Mapping, head)
	if err != nil {
		return err
	}
	logs, log := r.single()
	empty := plog.NewLogRecord()
	_, err = decoder.Decode(in, func(row *rows.Row) error {
		empty.MoveTo(log)
		// The epoch is the timestamp of a record that has none.
		row.CopyTo(log, time.Unix(0, 0))
		r.whyUndated = cmp.Or(r.whyUndated, row.TimeErr)
		return r.add(logs, row.Time)
	})
	return err
}

// newDecoder allows for a file that holds whole replies, and for one that has only their rows.
func newDecoder(mapping rows.Mapping, head []byte) (*rows.Decoder, error) {
	outermost, _, _ := strings.Cut(strings.NewReplacer("[", ".", "?", ".").Replace(mapping.Records), ".")
	isReply := bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && bytes.Contains(head, []byte(`"`+outermost+`"`))
	if outermost != "" && !isReply {
		mapping.Records = ""
	}
	mapping.Timezone = cmp.Or(mapping.Timezone, "UTC")
	return rows.NewDecoder(mapping, "")
}
