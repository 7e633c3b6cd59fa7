package logtext

import (
	"slices"
	"strings"
	"time"
)

const (
	// maxDepth bounds how often a message in JSON or a wrapper is itself read as a log's text.
	maxDepth = 2
	// maxPreface is how many lines may stay before an error. A fingerprint reads only the first few.
	maxPreface = 2
)

// Text reads a text that is known to be one record, such as the message of a polled row. The time
// completes one in the text that lacks a date or a year. The severity is the highest that a file would
// have for the text, or unspecified if it shows none, and MinSeverity plays no part.
func (p *Parser) Text(text string, now time.Time) Record { return p.text(text, now, 0) }

func (p *Parser) text(text string, now time.Time, depth int) Record {
	t, ok := p.texts.Get().(*textReader)
	if !ok {
		t = new(textReader)
		t.joiner = p.NewJoiner(t.take)
		t.joiner.keepsAll = true
	}
	defer func() {
		*t = textReader{joiner: t.joiner}
		p.texts.Put(t)
	}()
	t.joiner.depth, t.joiner.calendar.near, t.joiner.settled = depth, now, 0
	t.text = clean(text)

	offset := int64(0)
	for line := range strings.Lines(t.text) {
		for part := range strings.SplitAfterSeq(line, "\r") {
			if part != "" && (part != "\n" || part == line) {
				t.joiner.add(trimRight(part[:min(len(part), MaxLine)]), offset, offset+int64(len(part)))
			}
			offset += int64(len(part))
		}
	}
	t.joiner.Flush()
	return t.whole()
}

// textReader makes one record of those that a file would have for the same text.
type textReader struct {
	joiner *Joiner
	text   string

	records                    int
	first, firstError, highest Record
	// errors and remarks have the messages of the errors, and of the warnings and records without a level.
	errors, remarks []string
	// isBuried means that an error comes after a lesser level, or too far down to be seen.
	isBuried   bool
	structured bool
}

func (t *textReader) take(r *Record) {
	own := *r
	if t.records++; t.records == 1 || r.Severity > t.highest.Severity {
		own.Attributes = slices.Clone(r.Attributes)
		t.highest = own
	}
	if t.records == 1 {
		t.first = own
	}
	t.structured = t.structured || r.Original != ""
	switch {
	case r.Severity >= failure:
		if t.errors == nil {
			t.firstError = own
		}
		t.errors = append(t.errors, r.Message)
		t.isBuried = t.isBuried || t.first.Severity != unknown && t.first.Severity < warning || strings.Count(t.text[:r.Start], "\n") > maxPreface
	case r.Severity == unknown || r.Severity >= warning:
		t.remarks = append(t.remarks, r.Message)
	}
}

// whole has buried errors first, since an alert shows a text's start and is grouped by it.
func (t *textReader) whole() Record {
	whole := t.first
	switch {
	case t.records <= 1:
	case t.isBuried:
		whole = t.firstError
		whole.Message = shortened(strings.Join(append(t.errors, t.remarks...), "\n"))
	default:
		whole.Message = shortened(trimRight(whole.Message + "\n" + t.text[whole.End:]))
	}
	if t.records > 1 && t.structured {
		whole.Original = t.text
	}
	whole.Severity, whole.Level = t.highest.Severity, t.highest.Level
	whole.Start, whole.End = 0, int64(len(t.text))
	return whole
}
