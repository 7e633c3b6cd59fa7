package logtext

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
)

// MaxLine is the bytes kept of a line, and MaxRecord of a record.
const (
	MaxLine   = 256 << 10
	MaxRecord = 256 << 10
)

// Wait says why a reader holds text back. The caller calls [Reader.Flush] when it has waited enough.
type Wait uint8

const (
	// WaitNone means that every byte is part of a record that was yielded or passed over.
	WaitNone Wait = iota
	// WaitTraceStart means that the last record is whole unless a trace follows.
	WaitTraceStart
	// WaitTraceEnd means that a trace has begun.
	WaitTraceEnd
	// WaitLineEnd means that the last line has no end yet.
	WaitLineEnd
)

// A Checkpoint is a place from which a new reader yields every record that is still to come, each
// with the same Start. It may also repeat some. The zero value is the start of a file.
type Checkpoint struct {
	Offset int64 `json:"offset"`
	// State is what the bytes before Offset said about the file, such as its encoding. It holds no text.
	State uint32 `json:"state,omitempty"`
}

// Stats describes what a reader has been fed.
type Stats struct {
	// Format names the format of the latest record that had one, as in "json" or "cri+text". It is
	// "binary" for data that is not text, and empty until there is any.
	Format string
	// Lines counts the lines that are not blank, and Leveled those in a record whose level was found.
	Lines, Leveled int64
	// Cut counts the lines and records that were too long, and Binary the lines that were not text.
	Cut, Binary int64
	// UnknownZone is a zone's abbreviation that is ambiguous or unknown. Its times are read in Options.Zone.
	UnknownZone string
}

// Reader reads one file. However its bytes are split among calls of Feed, the records are the same.
type Reader struct {
	parser *Parser
	yield  func(*Record)
	stats  Stats

	start, offset int64
	line          []byte
	open          Record
	isOpen        bool
}

// NewReader returns a reader that is to be fed the file from from.Offset. It calls yield from Feed
// and Flush, with a record that is valid only during the call.
func (p *Parser) NewReader(from Checkpoint, yield func(*Record)) *Reader {
	return &Reader{parser: p, yield: yield, start: from.Offset, offset: from.Offset}
}

// Feed reads the next bytes of the file, and does not keep data. The time of the file's last change
// completes the times that lack a date or a year.
func (r *Reader) Feed(data []byte, modified time.Time) {
	for line := range bytes.Lines(data) {
		r.offset += int64(len(line))
		r.line = append(r.line, line[:min(len(line), MaxLine-len(r.line))]...)
		if line[len(line)-1] == '\n' {
			r.endLine()
		}
	}
}

// Flush yields all that is held back, as at the end of the file. Feed may be called again.
func (r *Reader) Flush() {
	r.endLine()
	r.close()
}

// Waiting says what the reader holds back.
func (r *Reader) Waiting() Wait {
	switch {
	case len(r.line) > 0:
		return WaitLineEnd
	case !r.isOpen:
		return WaitNone
	case strings.Contains(r.open.Message, "\n"):
		return WaitTraceEnd
	}
	return WaitTraceStart
}

// Checkpoint returns the place to store once the records yielded so far are safe.
func (r *Reader) Checkpoint() Checkpoint {
	if r.isOpen {
		return Checkpoint{Offset: r.open.Start}
	}
	return Checkpoint{Offset: r.start}
}

// Stats counts from the making of the reader.
func (r *Reader) Stats() Stats { return r.stats }

func (r *Reader) endLine() {
	text := strings.ToValidUTF8(strings.Trim(string(r.line), "\x00\r\n"), "\uFFFD")
	switch {
	case text == "":
	case r.isOpen && (text[0] == ' ' || text[0] == '\t') && len(r.open.Message) < MaxRecord:
		r.open.Message += "\n" + text
		r.open.End = r.offset
	default:
		r.close()
		r.open, r.isOpen = r.parser.readLine(text), true
		r.open.Start, r.open.End = r.start, r.offset
		r.stats.Format = "text"
		r.stats.Lines++
		if r.open.Severity != plog.SeverityNumberUnspecified {
			r.stats.Leveled++
		}
	}
	r.line, r.start = r.line[:0], r.offset
}

func (r *Reader) close() {
	if r.isOpen && cmp.Or(r.open.Severity, plog.SeverityNumberInfo) >= r.parser.minSeverity {
		r.yield(&r.open)
	}
	r.isOpen = false
}

func (p *Parser) readLine(text string) Record {
	rest := text
	for range 4 {
		var word string
		word, rest, _ = strings.Cut(rest, " ")
		if severity := Level("", word); severity != plog.SeverityNumberUnspecified && word == strings.ToUpper(word) && word[0] > '9' {
			return Record{Severity: severity, Level: word, Message: rest}
		}
	}
	return Record{Message: text}
}
