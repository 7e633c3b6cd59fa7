package follow

import (
	"errors"
	"io"
	"io/fs"
	"time"
)

const (
	// An append changes a file's time just before its size, so a new time alone must last this long
	// to show that the file was written again.
	rewriteWait = 200 * time.Millisecond
	// No program writes more than this twice over, so a new time on a larger file means nothing.
	maxRewrite = 1 << 20
)

// These mean that the file must wait for a scan.
var (
	errReplaced = errors.New("the file has been overwritten")
	errMoved    = errors.New("the file has been renamed or deleted")
)

func hasMoved(err error) bool { return errors.Is(err, errMoved) || errors.Is(err, fs.ErrNotExist) }

// A suspicion is a new time that was seen on a file with the same bytes.
type suspicion struct {
	modified int64
	since    time.Time
}

// Look brings the file's size up to date, and reports whether it can be read. If not, a later scan
// deals with it.
func (s *Set) Look(f *File, now time.Time) bool {
	return !f.replaced && !f.Gone() && s.note(f, s.look(f, now))
}

// Read returns the next bytes of a file that has just been looked at, and none if it has to wait.
func (s *Set) Read(f *File, buf []byte) []byte {
	buf = buf[:min(int64(len(buf)), f.Behind())]
	_, err := f.handle.ReadAt(buf, f.Position)
	if err == nil {
		err = s.verify(f) // Afterwards, so that the bytes cannot be those of a successor.
	}
	if !s.note(f, err) {
		return nil
	}
	f.Position += int64(len(buf))
	return buf
}

// note takes the outcome of using a file, and reports whether that went well.
func (s *Set) note(f *File, err error) bool {
	switch {
	case err == nil:
		return true
	case errors.Is(err, errReplaced), errors.Is(err, io.EOF):
		f.replaced = true
		s.ScanSoon()
	case hasMoved(err):
		s.ScanSoon()
	default:
		s.Patterns[f.Pattern].Unreadable[f.Path] = err
		s.handles.close(f) // A new handle mends a stale one.
	}
	return false
}

func (s *Set) look(f *File, now time.Time) error {
	current, err := s.stat(f)
	if err != nil || !f.differsFrom(current) {
		return err
	}
	// The new marks are taken first. If the old ones still hold afterwards, both are of one file.
	marks, err := s.marker.marks(f.handle, current.size)
	if err != nil {
		return err
	}
	err = s.verify(f)
	switch {
	case err != nil:
		return err
	case current.size < f.Size:
		return errReplaced
	case f.Size == 0:
		// An empty file has no marks, so it may have been filled, copied and emptied unseen.
		s.noteRotation(f)
		f.Unstored = true
	case current.size == f.Size && f.Size <= maxRewrite && !current.touched:
		return s.suspectRewrite(f, current, now)
	}
	if current.size > f.Size {
		f.ChangedAt, s.GrewAt = now, now
	}
	f.Size, f.Modified, f.Marks, f.rewrite = current.size, current.modified, marks, suspicion{}
	s.listener.Changed(f)
	return nil
}

// suspectRewrite deals with a file that has the same bytes and a new time, as when a server that is
// started with `> server.log` crashes in the same way again.
func (s *Set) suspectRewrite(f *File, current info, now time.Time) error {
	if f.rewrite.since.IsZero() {
		f.rewrite = suspicion{current.modified, now}
	}
	certainAt := f.rewrite.since.Add(rewriteWait)
	if current.modified != f.rewrite.modified || !now.Before(certainAt) {
		return errReplaced
	}
	s.scanBy(certainAt)
	return nil
}

func (s *Set) verify(f *File) error {
	marks, err := s.marker.marks(f.handle, f.Size)
	if err == nil && marks != f.Marks {
		return errReplaced
	}
	return err
}

// stat opens the file if it is closed.
func (s *Set) stat(f *File) (info, error) {
	if f.handle != nil {
		s.handles.use(f)
		return statFile(f.handle)
	}
	o, err := s.open(f.Location, f.Key)
	if err != nil {
		return info{}, err
	}
	s.handles.add(f, o.handle)
	if o.born != f.Born && o.born != 0 && f.Born != 0 {
		return info{}, errReplaced
	}
	return o.info, nil
}
