package logtailreceiver

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/follow"
)

const (
	// viewDelay is how far the view may lag behind the reading.
	viewDelay = 500 * time.Millisecond
	// listedFiles is how many of a pattern's files the view has.
	listedFiles = 10
	// A pattern with fewer lines than this, such as a banner on standard error, need not have a level.
	minLinesForLevel = 10
)

// fileNotes lists what is worth saying of a file.
var fileNotes = []struct {
	applies func(logtext.Stats) bool
	text    string
}{
	{isBinary, "binary data, which is passed over"},
	{func(s logtext.Stats) bool { return !isBinary(s) && s.Lines > 0 && s.Leveled == 0 }, "no level has been found, so only a crash can alert; `pattern` or `fields` can say where it is"},
	{func(s logtext.Stats) bool { return !isBinary(s) && s.Cut > 0 }, fmt.Sprintf("a line or a record was cut at %d KiB", logtext.MaxRecord>>10)},
	{func(s logtext.Stats) bool { return s.UnknownZone != "" }, "a zone's name is ambiguous or unknown, so `timezone` is used"},
}

func isBinary(s logtext.Stats) bool { return s.Format == "binary" }

// view is what the console and the metrics show. They read a copy, so that they never wait for the pipeline.
type view struct {
	receiver string
	logger   *zap.Logger
	redactor redact.Redactor
	shown    atomic.Pointer[[]console.Tail]

	// due is when to publish again, or the zero time if nothing has been read since.
	due    time.Time
	warned map[string]bool
}

// tails returns the last copy, which must not be changed.
func (v *view) tails() []console.Tail {
	if shown := v.shown.Load(); shown != nil {
		return *shown
	}
	return nil
}

func (v *view) fileCount() (n int64) {
	for _, tail := range v.tails() {
		n += int64(tail.Files.Total)
	}
	return n
}

func (v *view) behind() (bytes int64) {
	for _, tail := range v.tails() {
		bytes += tail.BehindBytes
	}
	return bytes
}

// refresh publishes soon after reading.
func (v *view) refresh(t *tailer, watchErr error, hasRead bool, now time.Time) {
	switch {
	case v.due.IsZero() && hasRead:
		v.due = now.Add(viewDelay)
	case !v.due.IsZero() && !now.Before(v.due):
		v.due = time.Time{}
		v.publish(t, watchErr)
	}
}

func (v *view) publish(t *tailer, watchErr error) {
	sources := make([][]*source, len(t.files.Patterns))
	for f := range t.files.Files() {
		if !f.Gone() {
			sources[f.Pattern] = append(sources[f.Pattern], t.sourceOf(f))
		}
	}
	tails := make([]console.Tail, len(sources))
	for i, pattern := range t.files.Patterns {
		tails[i] = v.describe(pattern, sources[i])
		tails[i].Receiver = v.receiver
		if watchErr != nil {
			tails[i].Notes = append(tails[i].Notes, "changes are found only by scans, seconds late: "+watchErr.Error())
		}
	}
	v.shown.Store(&tails)
	v.warn(tails)
}

// warn logs what is new, since an agent has no console.
func (v *view) warn(tails []console.Tail) {
	warned := map[string]bool{}
	for _, tail := range tails {
		for _, text := range slices.Concat(tail.Problems, tail.Notes) {
			key := tail.Pattern + text
			if !v.warned[key] {
				v.logger.Warn("Log files need attention", zap.String("pattern", tail.Pattern), zap.String("reason", text))
			}
			warned[key] = true
		}
	}
	v.warned = warned
}

func (v *view) describe(pattern *follow.Pattern, sources []*source) console.Tail {
	tail := console.Tail{Pattern: pattern.Glob}
	top := console.NewTop(listedFiles, func(a, b *source) int {
		return cmp.Or(cmp.Compare(b.file.Modified, a.file.Modified), cmp.Compare(a.file.Location, b.file.Location))
	})
	matched := false
	for _, s := range sources {
		stats := s.stats()
		tail.BehindBytes += s.file.Behind()
		tail.Lines += stats.Lines
		tail.Leveled += stats.Leveled
		if stats.Format != "" && !slices.Contains(tail.Formats, stats.Format) {
			tail.Formats = append(tail.Formats, stats.Format)
		}
		matched = matched || s.file.Matched
		top.Add(s)
	}
	slices.Sort(tail.Formats)
	tail.Files, tail.Notes = console.View(top.Sorted(), v.describeFile), v.notesOn(sources)

	for _, text := range describeErrors(pattern.Unreadable) {
		tail.Problems = append(tail.Problems, "cannot read: "+v.redacted(text))
	}
	if !matched && len(pattern.Unreadable) == 0 {
		tail.Problems = append(tail.Problems, "no file matches")
	}
	if tail.Lines >= minLinesForLevel && tail.Leveled == 0 {
		tail.Problems = append(tail.Problems, "no line has a level")
	}
	return tail
}

func (v *view) notesOn(sources []*source) (notes []string) {
	counts, firsts := make([]int, len(fileNotes)), make([]string, len(fileNotes))
	for _, s := range sources {
		stats := s.stats()
		for i, note := range fileNotes {
			if note.applies(stats) {
				counts[i]++
				firsts[i] = min(cmp.Or(firsts[i], s.file.Path), s.file.Path)
			}
		}
	}
	for i, note := range fileNotes {
		switch {
		case counts[i] == 1:
			notes = append(notes, v.redacted(firsts[i])+": "+note.text)
		case counts[i] > 1:
			notes = append(notes, v.redacted(firsts[i])+" and "+alert.Plural(counts[i]-1, "other file")+": "+note.text)
		}
	}
	if len(sources) > follow.MaxOpen {
		notes = append(notes, fmt.Sprintf("only the %d busiest files are kept open, so another that is deleted at once may lose its last lines", follow.MaxOpen))
	}
	return notes
}

func (v *view) describeFile(s *source) console.TailedFile {
	f, stats := s.file, s.stats()
	path := f.Path
	if !f.Matched {
		path = f.Location
	}
	return console.TailedFile{
		Path: v.redacted(path), Format: stats.Format, BehindBytes: f.Behind(), Lines: stats.Lines, Leveled: stats.Leveled,
		Modified: time.Unix(0, f.Modified).UTC(), Rotated: !f.Matched,
	}
}

// redacted is for a text with a file's name, which may be that of a player.
func (v *view) redacted(text string) string { return v.redactor.Head(text, redact.MaxText) }
