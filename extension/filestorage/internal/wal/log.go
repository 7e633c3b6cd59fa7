package wal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

var errLost = errors.New("the log was deleted, replaced or overwritten")

// Path returns where the log of a store's file is. No store has such a name, since contrib escapes a tilde.
func Path(store string) string { return store + "~wal" }

// logFile is written from its start again after each checkpoint, because a sync costs less when the file does not grow.
type logFile struct {
	file *os.File
	info os.FileInfo
	// last is the latest record, which ends at end.
	last record
	end  int
}

func createLog(path string) (*logFile, error) {
	_ = os.Remove(path) // If one is there and stays, the next line fails.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	err = errors.Join(err, file.Sync(), syncDirectory(filepath.Dir(path)))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &logFile{file: file, info: info}, nil
}

func syncDirectory(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It has no such call.
	}
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

func (l *logFile) rewind() { l.last, l.end = nil, 0 }

// append returns nil only if the next start will find the record, and those before it.
func (l *logFile) append(r record) error {
	_, err := l.file.WriteAt(r, int64(l.end))
	if err != nil {
		return err
	}
	err = syncData(l.file)
	if err != nil {
		return err
	}
	if !l.isIntact() {
		return errLost
	}
	l.last = r
	l.end += len(r)
	return nil
}

// isIntact reports whether the log has its name and its latest record.
func (l *logFile) isIntact() bool {
	if !l.hasItsName() {
		return false
	}
	if l.last == nil {
		return true
	}
	var header [headerSize]byte
	_, err := l.file.ReadAt(header[:], int64(l.end-len(l.last)))
	return err == nil && bytes.HasPrefix(l.last, header[:])
}

func (l *logFile) hasItsName() bool {
	info, err := os.Stat(l.file.Name())
	return err == nil && os.SameFile(info, l.info)
}

// remove is for a log that no store names, and which is therefore harmless if it stays.
func (l *logFile) remove() {
	ours := l.hasItsName()
	_ = l.file.Close()
	if ours {
		_ = os.Remove(l.file.Name())
	}
}
