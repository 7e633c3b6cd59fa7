package backtest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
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
	case rowsStart.Match(head):
		err = r.readRows(buffered, head)
	case rowsStart.Match(head[len(preamble.Find(head)):]):
		err = errors.New("there is a comment or a code fence before the JSON; remove it")
	case isBinary(head):
		err = errors.New("this is not text; give JSON rows, OTLP JSON or plain text, as it is or in gzip")
	default:
		err = r.readText(buffered)
	}
	if err != nil {
		return err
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
	r.records++
	if at.Unix() > 0 && at.Before(endOfTime) {
		r.latest = at
	} else {
		r.undated++
	}
	r.held, r.heldSize = append(r.held, data), r.heldSize+len(data)
	switch {
	case !r.latest.IsZero():
		return r.release(r.latest)
	case r.heldSize > maxHeld:
		return r.release(r.input.Modified)
	}
	return nil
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
	if r.config.receivers != nil {
		return fmt.Errorf("to say how its rows are read, %w", receivers.choose(r.config.receivers))
	}
	// A file may hold whole replies, or only their rows.
	mapping := r.config.Mapping
	outermost, _, _ := strings.Cut(strings.NewReplacer("[", ".", "?", ".").Replace(mapping.Records), ".")
	isReply := bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && bytes.Contains(head, []byte(`"`+outermost+`"`))
	if outermost != "" && !isReply {
		mapping.Records = ""
	}
	mapping.Timezone = cmp.Or(mapping.Timezone, "UTC")
	decoder, err := rows.NewDecoder(mapping, "")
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
