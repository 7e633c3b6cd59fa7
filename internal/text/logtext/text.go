package logtext

import (
	"slices"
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
		if t.whole.Original != "" {
			t.whole.Original = text[t.whole.Start:]
		}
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
	// Where the first line has a time, a level's name on a line without one is the message's own text.
	counts := t.whole.Level == "" || t.whole.Time.IsZero() || r.isTrace || r.Original != "" || !r.Time.IsZero()
	// An error among lesser records is what an alert should show and be grouped by.
	leads := counts && t.whole.Level != "" && t.whole.Severity < failure && r.Severity >= failure && !r.isTrace
	switch {
	case t.records == 1 || leads:
		t.whole = *r
		t.whole.Attributes = slices.Clone(r.Attributes)
	case counts && r.Severity > t.whole.Severity:
		t.whole.Severity, t.whole.Level = r.Severity, r.Level
	}
}
