package store

import (
	"bytes"
	"fmt"
)

// maxRowsFrame is about how much of a table goes into one frame, which a start must hold at once.
const maxRowsFrame = 256 << 10

// A rowWriter writes rows until buf has that size, and reports whether it has more.
type rowWriter func(buf *bytes.Buffer, size int) (more bool, err error)

// A slicedPart is one whose snapshot can be written over many batches, though it changes between them.
// The journal has those changes, so replaying it over the snapshot must be right whichever of them that has.
type slicedPart interface {
	sliceSnapshot() rowWriter
}

// A snapshot is one that is being written. Writing it at once would stall alerts, and take as much
// memory again as the state has.
type snapshot struct {
	// firstChunk is the number of its first chunk, and journal that of the first entry which follows it.
	firstChunk, journal uint64
	size, backlog       int

	frames *bytes.Buffer // encoded, and not yet written
	tables []table       // not yet wholly encoded
}

type table struct {
	name  string
	write rowWriter
}

// beginSnapshot encodes the parts that cannot be sliced. All changes so far must be in the journal.
func (j *journal) beginSnapshot() (*snapshot, error) {
	s := &snapshot{firstChunk: j.head.Written, journal: j.head.Next, frames: new(bytes.Buffer)}
	for _, name := range j.names {
		part := j.layout.Parts[name]
		if sliced, ok := part.(slicedPart); ok {
			s.tables = append(s.tables, table{name, sliced.sliceSnapshot()})
			continue
		}
		if err := writePart(s.frames, name, part.WriteSnapshot); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// next returns about that many more of its bytes.
func (s *snapshot) next(size int) ([]byte, error) {
	if s.frames.Len() >= size {
		return s.frames.Next(size), nil
	}
	// What was returned before may still be in a batch, so its buffer is not written again.
	frames := bytes.NewBuffer(bytes.Clone(s.frames.Bytes()))
	s.frames = new(bytes.Buffer)
	for frames.Len() < size && len(s.tables) > 0 {
		t, more := s.tables[0], false
		err := writePart(frames, t.name, func(buf *bytes.Buffer) (err error) {
			more, err = t.write(buf, min(size, buf.Len()+maxRowsFrame))
			return err
		})
		if err != nil {
			return nil, err
		}
		if !more {
			s.tables = s.tables[1:]
		}
	}
	return frames.Bytes(), nil
}

func (s *snapshot) isComplete() bool { return s.frames.Len() == 0 && len(s.tables) == 0 }

func writePart(buf *bytes.Buffer, name string, write func(*bytes.Buffer) error) error {
	if err := writeFrame(buf, name, func() error { return write(buf) }); err != nil {
		return fmt.Errorf("encode %s: %w", name, err)
	}
	return nil
}
