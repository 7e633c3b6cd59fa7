package logtailreceiver

import (
	"cmp"
	"time"

	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/follow"
)

// waits says how long a file must be still before the text that its reader holds is taken as whole.
var waits = [...]time.Duration{
	logtext.WaitTraceStart: 100 * time.Millisecond,
	logtext.WaitTraceEnd:   2 * time.Second,
	logtext.WaitLineEnd:    5 * time.Second,
}

// A source turns one file's bytes into records.
type source struct {
	file *follow.File
	// reader is there only while the file is open, which bounds the memory of them all.
	reader *logtext.Reader
	// past adds up the readers that it has had.
	past logtext.Stats
}

// resume makes sure of a reader. A new one reads again what the last one held.
func (s *source) resume(parser *logtext.Parser, out *emitter) {
	if s.reader != nil {
		return
	}
	f := s.file
	f.Position = f.Offset
	s.reader = parser.NewReader(logtext.Checkpoint{Offset: f.Offset, State: f.State}, func(r *logtext.Record) {
		if s.wants(r) {
			out.add(s, r)
		}
	})
}

// wants applies the lookback. A record without a time may be recent, and so is wanted.
func (s *source) wants(r *logtext.Record) bool {
	f := s.file
	return r.Start >= f.Backlog || !f.Since.IsZero() && (r.Time.IsZero() || !r.Time.Before(f.Since))
}

func (s *source) feed(data []byte) {
	s.reader.Feed(data, time.Unix(0, s.file.Modified))
	s.checkpoint()
}

func (s *source) flush() {
	if s.reader != nil {
		s.reader.Flush()
		s.checkpoint()
	}
}

func (s *source) checkpoint() {
	at := s.reader.Checkpoint()
	s.file.Offset, s.file.State = at.Offset, at.State
}

// inUnwantedBacklog reports whether the reader is within bytes of which no record is wanted.
func (s *source) inUnwantedBacklog() bool {
	return s.file.Since.IsZero() && s.file.Position < s.file.Backlog
}

// skipBacklog keeps what the first bytes have said of the file, such as its encoding.
func (s *source) skipBacklog() {
	s.release()
	s.file.Offset, s.file.Position = s.file.Backlog, s.file.Backlog
}

// flushAt returns when the reader has waited enough, or the zero time if it holds nothing.
func (s *source) flushAt() time.Time {
	if s.reader == nil || s.reader.Waiting() == logtext.WaitNone {
		return time.Time{}
	}
	return s.file.ChangedAt.Add(waits[s.reader.Waiting()])
}

func (s *source) release() { s.past, s.reader = s.stats(), nil }

func (s *source) stats() logtext.Stats {
	if s.reader == nil {
		return s.past
	}
	now, past := s.reader.Stats(), s.past
	return logtext.Stats{
		Format: cmp.Or(now.Format, past.Format), UnknownZone: cmp.Or(now.UnknownZone, past.UnknownZone),
		Lines: now.Lines + past.Lines, Leveled: now.Leveled + past.Leveled, Cut: now.Cut + past.Cut, Binary: now.Binary + past.Binary,
	}
}
