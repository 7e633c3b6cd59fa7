package logtailreceiver

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/follow"
)

const (
	chunkSize = 64 << 10
	// A file gives way to the next after a turn, and a round of turns ends with its batch being offered.
	turnSize  = 1 << 20
	roundSize = 8 << 20
)

// tailer gives the files their turns at being read, and notes which rows have changed.
type tailer struct {
	parser *logtext.Parser
	out    *emitter
	files  *follow.Set

	sources map[*follow.File]*source
	turns   agenda.Steady[*source]
	chunk   []byte

	// changed has the files whose rows are to be stored, by ID. Nil stands for one that has ended.
	changed map[uint64]*follow.File
	// unstored means that some file cannot be read until they are.
	unstored bool
}

var _ follow.Listener = (*tailer)(nil)

func newTailer(parser *logtext.Parser, out *emitter) *tailer {
	return &tailer{
		parser: parser, out: out, chunk: make([]byte, chunkSize),
		sources: map[*follow.File]*source{}, changed: map[uint64]*follow.File{},
	}
}

func (t *tailer) sourceOf(f *follow.File) *source {
	if t.sources[f] == nil {
		t.sources[f] = &source{file: f}
	}
	return t.sources[f]
}

// Changed implements [follow.Listener].
func (t *tailer) Changed(f *follow.File) {
	t.changed[f.ID] = f
	t.unstored = t.unstored || f.Unstored
	t.wake(f, time.Now())
}

// Closed implements [follow.Listener].
func (t *tailer) Closed(f *follow.File) {
	if s := t.sources[f]; s != nil {
		s.release()
	}
}

// Ended implements [follow.Listener].
func (t *tailer) Ended(f *follow.File) {
	s := t.sourceOf(f)
	s.flush()
	t.turns.Remove(s)
	delete(t.sources, f)
	t.changed[f.ID] = nil
}

func (t *tailer) wake(f *follow.File, now time.Time) { t.turns.Advance(t.sourceOf(f), now) }

// round gives turns until the batch is full, or no file is due.
func (t *tailer) round() {
	for read := 0; read < roundSize && !t.out.full(); {
		now := time.Now()
		s, due := t.turns.PopDue(now)
		if !due {
			return
		}
		read += max(t.turn(s, now), chunkSize/4) // Looking costs something too.
	}
}

// turn returns how many bytes it has read. A file that cannot go on is woken by a scan or a save.
func (t *tailer) turn(s *source, now time.Time) (read int) {
	f := s.file
	if !t.files.Look(f, now) || f.Unstored {
		return 0
	}
	if f.Offset < f.Size {
		t.changed[f.ID] = f
		s.resume(t.parser, t.out)
	}
	for f.Behind() > 0 && read < turnSize && !t.out.full() {
		data := t.files.Read(f, t.chunk)
		if len(data) == 0 {
			return read
		}
		read += len(data)
		s.resume(t.parser, t.out)
		s.feed(data)
		if s.inUnwantedBacklog() {
			s.skipBacklog()
		}
	}
	switch flushAt := s.flushAt(); {
	case f.Behind() > 0:
		t.turns.Set(s, time.Now())
	case flushAt.After(now):
		t.turns.Set(s, flushAt)
	case !flushAt.IsZero():
		t.changed[f.ID] = f
		s.flush()
		t.turns.Remove(s)
	}
	return read
}

// stored lets the files be read that waited for their rows to be stored.
func (t *tailer) stored(now time.Time) {
	for _, f := range t.changed {
		if f != nil && f.Unstored {
			f.Unstored = false
			t.wake(f, now)
		}
	}
	t.changed, t.unstored = map[uint64]*follow.File{}, false
}

// flushRecords ends the waits for traces. A line without its end is left for the next start.
func (t *tailer) flushRecords() {
	for f, s := range t.sources {
		if s.reader != nil && f.Behind() == 0 && !s.flushAt().IsZero() && s.reader.Waiting() != logtext.WaitLineEnd {
			t.changed[f.ID] = f
			s.flush()
		}
	}
}
