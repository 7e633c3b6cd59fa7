package logtext

import (
	"cmp"
	"time"
)

// MaxLine is the bytes kept of a line, and MaxRecord of a record.
const (
	MaxLine   = 1 << 20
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
	// UnknownZone is a zone's abbreviation that several zones use. Its times are read in Options.Zone.
	UnknownZone string
	// Dateless means that some time had no date that can be read.
	Dateless bool
}

// Reader reads one file. However its bytes are split among calls of Feed, the records are the same.
type Reader struct {
	splitter splitter
	joiner   *Joiner
}

// NewReader returns a reader that is to be fed the file from from.Offset. It calls yield from Feed
// and Flush, with a record that is valid only during the call.
func (p *Parser) NewReader(from Checkpoint, yield func(*Record)) *Reader {
	joiner := p.NewJoiner(yield)
	joiner.settled = from.Offset
	isError := func(text string) bool {
		r := p.Text(text, joiner.calendar.near)
		return r.Severity >= failure && r.Message != ""
	}
	return &Reader{splitter{yield: joiner.add, isError: isError, encoding: from.State, start: from.Offset, offset: from.Offset}, joiner}
}

// StartDay is for a saved log that is read whole. Its times without a date then begin on that day and
// roll over at midnight, where they would otherwise lie in the day before the file's last change.
func (r *Reader) StartDay(day time.Time) {
	r.joiner.calendar.near, r.joiner.calendar.following = day, true
}

// Feed reads the next bytes of the file, and does not keep data. The time of the file's last change
// completes the times that lack a date or a year.
func (r *Reader) Feed(data []byte, modified time.Time) {
	if !r.joiner.calendar.following {
		r.joiner.calendar.near = modified
	}
	r.splitter.feed(data)
}

// Flush yields all that is held back, as at the end of the file. Feed may be called again.
func (r *Reader) Flush() {
	r.splitter.flush()
	r.joiner.Flush()
	r.joiner.release()
}

// Waiting says what the reader holds back.
func (r *Reader) Waiting() Wait {
	if r.splitter.isMidLine() {
		return WaitLineEnd
	}
	wait := WaitNone
	for _, n := range r.joiner.lanes {
		switch {
		case n.piecesSpan.lines > 0:
			return WaitLineEnd
		case n.isOpen && n.entry.isMidTrace():
			wait = WaitTraceEnd
		case n.isOpen:
			wait = max(wait, WaitTraceStart)
		}
	}
	return wait
}

// Checkpoint returns the place to store once the records yielded so far are safe.
func (r *Reader) Checkpoint() Checkpoint {
	if r.joiner.isIdle() {
		return Checkpoint{r.splitter.start, r.splitter.encoding}
	}
	return Checkpoint{r.joiner.settled, r.splitter.encoding}
}

// Stats counts from the making of the reader.
func (r *Reader) Stats() Stats {
	j, s := r.joiner, &r.splitter
	stats := Stats{
		Format: j.format, Lines: j.lines + s.binary, Leveled: j.leveled, Cut: j.cut + s.cut, Binary: s.binary,
		UnknownZone: j.calendar.unknownZone, Dateless: j.calendar.dateless,
	}
	for _, n := range j.lanes {
		if n.isOpen && cmp.Or(n.entry.severity(), n.entry.wrapper.severity) != unknown {
			stats.Leveled += n.entry.lines
		}
	}
	switch {
	case s.binary > j.lines:
		stats.Format = "binary"
	case j.wrapperFormat != "":
		stats.Format = j.wrapperFormat + "+" + j.format
	}
	return stats
}
