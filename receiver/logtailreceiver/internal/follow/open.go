package follow

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

var errIrregular = errors.New("it is a pipe, a socket or a device, and not a regular file")

// opened is a file that has just been opened.
type opened struct {
	info
	handle   *os.File
	location string
	born     int64
	marks    Marks
}

// open opens the file at path, if that still has the key. The caller closes the handle.
func (s *Set) open(path string, key Key) (o opened, err error) {
	o.location, err = filepath.EvalSymlinks(path)
	if err != nil {
		return o, err
	}
	o.handle, err = openFile(o.location)
	if err != nil {
		return o, err
	}
	err = s.describe(&o, key)
	if err != nil {
		_ = o.handle.Close()
	}
	return o, err
}

func (s *Set) describe(o *opened, key Key) (err error) {
	o.info, err = statFile(o.handle)
	if err != nil {
		return err
	}
	if o.key != key {
		return errMoved
	}
	o.born = birthOf(o.handle)
	o.marks, err = s.marker.marks(o.handle, o.size)
	if errors.Is(err, io.EOF) {
		return errMoved // It is being truncated.
	}
	return err
}

// place makes the opened file the one that f stands for.
func (s *Set) place(f *File, o opened) {
	f.Location, f.Key, f.Born = o.location, o.key, o.born
	f.Size, f.Modified, f.Marks = o.size, o.modified, o.marks
	f.Unstored, f.replaced, f.rewrite = true, false, suspicion{}
	s.files[f.Key] = f
	s.listener.Changed(f)
}
