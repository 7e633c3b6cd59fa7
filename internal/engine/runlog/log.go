// Package runlog keeps each job's latest runs and its daily totals, on disk.
//
// A run is first added to a [Log], which costs a few bytes in the batch that stores its check-in. An
// [Archive] later files the log's entries in two blobs for each job, and reads them back.
package runlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

const (
	// The log is worth filing at dueSize. If filing falls behind, runs lose their output from
	// outputLimit, and are not kept at all from sizeLimit.
	dueSize     = 2 << 20
	outputLimit = 8 << 20
	sizeLimit   = 24 << 20
)

// Log is the [store.Part] with the entries that are yet to be filed. The zero value is empty.
type Log struct {
	// Blobs are the archive's, for the store's layout.
	Blobs store.Blobs
	// Dropped counts the runs that a full log has turned away.
	Dropped int64

	unfiled segment
	// written is the position up to which the store has the log, and trimmed that its start has moved since.
	written uint64
	trimmed bool
}

// An entry adds a run to a job, or deletes all that is kept of the job.
type entry struct {
	Run Run `cbor:"1,keyasint,omitzero"`
	// Replaces is how the same run was entered before.
	Replaces *Run `cbor:"2,keyasint,omitempty"`
	Forget   bool `cbor:"3,keyasint,omitempty"`
}

// Add enters a run of a job.
func (l *Log) Add(job string, run Run) { l.addRun(job, entry{Run: run}) }

// Revise enters a run in place of what was known of it.
func (l *Log) Revise(job string, former, run Run) { l.addRun(job, entry{Run: run, Replaces: &former}) }

// Forget deletes a job's runs and totals.
func (l *Log) Forget(job string) { l.add(job, &entry{Forget: true}) }

// IsDue reports whether the log has grown enough to be filed at once.
func (l *Log) IsDue() bool { return len(l.unfiled.data) >= dueSize }

func (l *Log) addRun(job string, e entry) {
	switch size := len(l.unfiled.data); {
	case size >= sizeLimit:
		l.Dropped++
		return
	case size >= outputLimit:
		e.Run.Output = ""
	}
	l.add(job, &e)
}

func (l *Log) add(job string, e *entry) {
	body, _ := store.Marshal(e) // Numbers and strings always encode.
	l.unfiled.data = appendField(appendField(l.unfiled.data, []byte(job)), body)
}

// trim drops the entries before a position.
func (l *Log) trim(position uint64) {
	l.unfiled, l.trimmed = l.unfiled.from(position), true
	l.unfiled.data = bytes.Clone(l.unfiled.data) // Or the dropped entries would stay in memory.
}

// WriteChanges implements [store.Part].
func (l *Log) WriteChanges(buf *bytes.Buffer) error {
	if l.trimmed || l.written < l.unfiled.end() {
		l.write(buf, l.unfiled.from(l.written))
	}
	return nil
}

// WriteSnapshot implements [store.Part].
func (l *Log) WriteSnapshot(buf *bytes.Buffer) error {
	l.write(buf, l.unfiled)
	return nil
}

// A write begins with where the log starts, and where the entries that follow do.
const headerSize = 16

func (l *Log) write(buf *bytes.Buffer, s segment) {
	buf.Write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(buf.AvailableBuffer(), l.unfiled.start), s.start))
	buf.Write(s.data)
	l.written, l.trimmed = s.end(), false
}

// Replay implements [store.Part]. It passes over the entries that it already has.
func (l *Log) Replay(data []byte) error {
	if len(data) < headerSize {
		return errors.New("the log of runs is cut short")
	}
	start, s := binary.BigEndian.Uint64(data), segment{start: binary.BigEndian.Uint64(data[8:]), data: data[headerSize:]}
	if s.start > l.unfiled.end() {
		l.unfiled = segment{start: s.start}
	}
	l.unfiled.data = append(l.unfiled.data, s.from(l.unfiled.end()).data...)
	l.unfiled = l.unfiled.from(start)
	l.written = l.unfiled.end()
	return nil
}

// A segment is a stretch of the log. A position counts the bytes ever entered before it. Those bytes
// never change, so a segment may be read without the lock.
type segment struct {
	start uint64
	data  []byte
}

func (s segment) end() uint64 { return s.start + uint64(len(s.data)) }

func (s segment) from(position uint64) segment {
	position = min(max(position, s.start), s.end())
	return segment{start: position, data: s.data[position-s.start:]}
}

// A rawEntry is an entry that is not decoded yet, and the position after it.
type rawEntry struct {
	end  uint64
	body []byte
}

// entries yields each entry with its job.
func (s segment) entries() iter.Seq2[[]byte, rawEntry] {
	return func(yield func([]byte, rawEntry) bool) {
		for rest := s.data; len(rest) > 0; {
			var job, body []byte
			job, rest = cutField(rest)
			body, rest = cutField(rest)
			if !yield(job, rawEntry{end: s.end() - uint64(len(rest)), body: body}) {
				return
			}
		}
	}
}

func appendField(data, field []byte) []byte {
	return append(binary.AppendUvarint(data, uint64(len(field))), field...)
}

// cutField returns nothing of data that is damaged.
func cutField(data []byte) (field, rest []byte) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data[n:])) {
		return nil, nil
	}
	return data[n:][:size], data[n:][size:]
}
