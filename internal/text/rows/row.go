package rows

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/valyala/fastjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// Row is one row of a reply. Its identity and time are read at once and the rest by CopyTo, so a
// row that turns out to be a repeat costs little.
type Row struct {
	// ID is the hash of the record's `log.record.uid`.
	ID seen.ID
	// Sum is ID without what tells identical rows apart.
	Sum uint64
	// Time is zero if it cannot be read, and TimeErr then says why.
	Time    time.Time
	TimeErr error

	decoder *Decoder
	finder  finder
	scopes  []scope // the row, the parts named by Fields.Within, and its group
	uid     []byte
	text    []byte
	ends    []int
}

// group is the rest of the object that holds a row's array, such as a stream's labels.
type group struct {
	json *fastjson.Value
	sum  uint64
}

func (r *Row) load(value *fastjson.Value, shared group) {
	r.finder.reset()
	r.scopes = append(r.scopes[:0], r.finder.scope(value))
	for _, part := range r.decoder.paths.within {
		found := r.finder.findIn(&r.scopes[0], part)
		if found == nil && shared.json != nil {
			found = r.finder.find(shared.json, part)
		}
		if found != nil {
			r.scopes = append(r.scopes, r.finder.scope(found))
		}
	}
	if shared.json != nil {
		r.scopes = append(r.scopes, r.finder.scope(shared.json))
	}
	r.identify(shared)

	r.text = r.Find(r.decoder.paths.time).appendText(r.text[:0])
	if r.Time, r.TimeErr = parseTime(r.text, r.decoder.zone); errors.Is(r.TimeErr, errNoTime) {
		r.TimeErr = fmt.Errorf("%w at %q (`fields.time`)", r.TimeErr, strings.Join(r.decoder.paths.time, " | "))
	}
}

// Find returns the value at a path.
func (r *Row) Find(path Path) Value {
	for _, alternative := range path {
		for i := range r.scopes {
			if found := r.finder.findIn(&r.scopes[i], alternative); found != nil {
				return Value{found}
			}
		}
	}
	return Value{}
}

func (r *Row) isRecognised() bool {
	p := &r.decoder.paths
	return r.Find(p.time).Exists() || r.Find(p.id[0]).Exists() && r.Find(p.message).Exists()
}

// CopyTo writes the row into an empty log record, and returns about how many bytes of text that
// holds. A row without a time is stamped with its arrival.
func (r *Row) CopyTo(log plog.LogRecord, arrival time.Time) int {
	p := &r.decoder.paths
	log.SetObservedTimestamp(pcommon.NewTimestampFromTime(arrival))
	log.SetTimestamp(log.ObservedTimestamp())
	if r.TimeErr == nil {
		log.SetTimestamp(pcommon.NewTimestampFromTime(r.Time))
	}
	r.copySeverity(log)
	r.copyTraceID(log)

	// The texts are cut from one string, which makes one allocation of them all.
	r.text, r.ends = append(r.text[:0], r.uid...), append(r.ends[:0], len(r.uid))
	r.gather(r.message())
	count := 0
	for _, a := range p.texts {
		if value := r.Find(a.path); r.gather(value) {
			count++
		}
	}
	text := string(r.text)
	valid := utf8.ValidString(text)
	field := func(i int) string {
		if valid {
			return text[r.ends[i]:r.ends[i+1]]
		}
		return validText(text[r.ends[i]:r.ends[i+1]])
	}

	if message := field(0); message != "" {
		log.Body().SetStr(message)
	}
	attributes := log.Attributes()
	attributes.EnsureCapacity(1 + count + len(p.extras) + spareAttributes)
	attributes.PutStr(record.UID, text[:r.ends[0]])
	for i, a := range p.texts {
		if value := strings.TrimSpace(field(i + 1)); value != "" {
			attributes.PutStr(a.name, value)
		}
	}
	size := len(text)
	for _, a := range p.extras {
		if value := r.Find(a.path); value.Exists() {
			size += copyValue(value, attributes.PutEmpty(a.name))
		}
	}
	return size
}

// spareAttributes leaves room for the source and the run, which a poller adds.
const spareAttributes = 2

func (r *Row) gather(value Value) bool {
	if value.is(fastjson.TypeArray) { // Such as a stack trace, sent as a list of lines.
		for i, line := range value.json.GetArray() {
			if i > 0 {
				r.text = append(r.text, '\n')
			}
			r.text = Value{line}.appendText(r.text)
		}
	} else {
		r.text = value.appendText(r.text)
	}
	r.ends = append(r.ends, len(r.text))
	return value.Exists()
}

func (r *Row) message() Value {
	message := r.Find(r.decoder.paths.message)
	if row := (Value{r.scopes[0].json}); !message.Exists() && !row.isComposite() {
		return row
	}
	return message
}

// copySeverity takes a level that it does not know for an error, which loses no alert.
func (r *Row) copySeverity(log plog.LogRecord) {
	log.SetSeverityNumber(plog.SeverityNumberError)
	if level := r.Find(r.decoder.paths.severity); level.Exists() {
		log.SetSeverityText(validText(level.Text()))
		if number := record.ParseSeverity(log.SeverityText()); number != plog.SeverityNumberUnspecified {
			log.SetSeverityNumber(number)
		}
	}
}

func (r *Row) copyTraceID(log plog.LogRecord) {
	var id pcommon.TraceID
	r.text = r.Find(r.decoder.paths.traceID).appendText(r.text[:0])
	// Google Cloud puts the project's name before the digits.
	if start := len(r.text) - hex.EncodedLen(len(id)); start == 0 || start > 0 && r.text[start-1] == '/' {
		if _, err := hex.Decode(id[:], r.text[start:]); err == nil {
			log.SetTraceID(id)
		}
	}
}

// copyValue keeps booleans and the numbers that fit. All else becomes text, whose size it returns.
func copyValue(from Value, to pcommon.Value) int {
	text := validText(from.Text())
	if whole, err := from.json.Int64(); err == nil {
		to.SetInt(whole)
	} else if number, err := from.json.Float64(); err == nil && strings.ContainsAny(text, ".eE") {
		to.SetDouble(number)
	} else if flag, err := from.json.Bool(); err == nil {
		to.SetBool(flag)
	} else {
		to.SetStr(text)
	}
	return len(text)
}

// validText mends what OTLP would refuse.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
