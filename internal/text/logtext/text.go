package logtext

import (
	"strings"
	"time"
)

// maxDepth bounds how often a message in JSON is itself read as a log's text.
const maxDepth = 2

// Text reads a text that is known to be one record, such as the message of a polled row. The time
// completes one in the text that lacks a date or a year. The severity is unspecified if the text
// shows none, and MinSeverity plays no part.
func (p *Parser) Text(text string, now time.Time) Record { return p.text(text, now, 0) }

func (p *Parser) text(text string, now time.Time, depth int) Record {
	t, ok := p.texts.Get().(*textReader)
	if !ok {
		t = new(textReader)
		t.joiner = p.NewJoiner(t.take)
		t.joiner.keepsAll = true
	}
	defer p.texts.Put(t)
	t.joiner.depth, t.joiner.calendar.near, t.joiner.settled = depth, now, 0
	t.whole, t.records = Record{}, 0

	text = clean(text[:min(len(text), MaxLine)])
	offset := int64(0)
	for line := range strings.Lines(text) {
		t.joiner.add(trimRight(line), offset, offset+int64(len(line)))
		offset += int64(len(line))
	}
	t.joiner.Flush()
	if t.records > 1 {
		t.whole.Message = shortened(trimRight(t.whole.Message + "\n" + text[t.whole.End:]))
	}
	t.whole.Start, t.whole.End = 0, offset
	return t.whole
}

// textReader makes one record of those that a file would have for the same text.
type textReader struct {
	joiner  *Joiner
	whole   Record
	records int
}

func (t *textReader) take(r *Record) {
	t.records++
	if t.records == 1 {
		t.whole = *r
		t.whole.Attributes = append([]Attribute(nil), r.Attributes...)
		return
	}
	// A level's name on a later line may be the message's own text, but a trace or a time is not.
	counts := t.whole.Level == "" || r.isTrace || !r.Time.IsZero()
	if counts && r.Severity > t.whole.Severity {
		t.whole.Severity, t.whole.Level = r.Severity, r.Level
	}
}
