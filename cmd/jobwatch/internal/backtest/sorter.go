package backtest

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

const (
	runSize = 32 << 20
	// In the file, a record follows its time and its length.
	headerSize = 8 + 4
)

// sorter puts encoded records in order of time, and keeps the order of those of one time. Beyond
// runSize bytes, it writes sorted runs to a temporary file and merges them.
type sorter struct {
	runSize int
	count   int64

	data    []byte
	entries []entry

	file    *os.File
	runEnds []int64
}

type entry struct {
	at         int64
	start, end int
}

func (s *sorter) add(at int64, data []byte) error {
	s.count++
	s.entries = append(s.entries, entry{at, len(s.data), len(s.data) + len(data)})
	s.data = append(s.data, data...)
	if len(s.data) < s.runSize {
		return nil
	}
	return s.spill()
}

// drain yields the records that are in memory, and forgets them.
func (s *sorter) drain(yield func(at int64, data []byte) error) error {
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.at, b.at), a.start-b.start) })
	for _, e := range s.entries {
		if err := yield(e.at, s.data[e.start:e.end]); err != nil {
			return err
		}
	}
	s.data, s.entries = s.data[:0], s.entries[:0]
	return nil
}

func (s *sorter) spill() (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("sort by time in a temporary file (TMPDIR sets its place): %w", err)
		}
	}()
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "jobwatch-backtest"); err != nil {
			return err
		}
		// The records are not redacted, so they must not outlive even a killed process. Where an open
		// file cannot be removed, close does it.
		_ = os.Remove(s.file.Name())
	}
	out := bufio.NewWriterSize(s.file, 1<<20)
	err = s.drain(func(at int64, data []byte) error {
		header := binary.LittleEndian.AppendUint64(out.AvailableBuffer(), uint64(at))
		_, _ = out.Write(binary.LittleEndian.AppendUint32(header, uint32(len(data)))) // The next write repeats an error.
		_, err := out.Write(data)
		return err
	})
	if err = cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.runEnds = append(s.runEnds, end)
	return err
}

// each yields every record once. Its data is valid only during the call.
func (s *sorter) each(yield func(at int64, data []byte) error) error {
	if s.file == nil {
		return s.drain(yield)
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.data, s.entries = nil, nil

	// runs is in order of each one's next record, the earliest last.
	var runs []*run
	enter := func(r *run) error {
		if err := r.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the temporary file: %w", err)
		}
		i, _ := slices.BinarySearchFunc(runs, r, func(a, b *run) int { return cmp.Or(cmp.Compare(b.at, a.at), b.number-a.number) })
		runs = slices.Insert(runs, i, r)
		return nil
	}
	start := int64(0)
	for number, end := range s.runEnds {
		if err := enter(&run{number: number, in: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), 32<<10)}); err != nil {
			return err
		}
		start = end
	}
	for len(runs) > 0 {
		earliest := runs[len(runs)-1]
		runs = runs[:len(runs)-1]
		if err := cmp.Or(yield(earliest.at, earliest.data), enter(earliest)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) close() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.RemoveAll(s.file.Name()))
}

// run reads one sorted part of the file.
type run struct {
	number int
	in     *bufio.Reader
	header [headerSize]byte
	at     int64
	data   []byte
}

func (r *run) next() error {
	if _, err := io.ReadFull(r.in, r.header[:]); err != nil {
		return err
	}
	size := int(binary.LittleEndian.Uint32(r.header[8:]))
	r.at, r.data = int64(binary.LittleEndian.Uint64(r.header[:])), slices.Grow(r.data[:0], size)[:size]
	_, err := io.ReadFull(r.in, r.data)
	return err
}
