package filestorage

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// bbolt begins each of its first two pages with a description of a recent transaction.
const (
	metaSize      = 80
	pageSizeAt    = 24
	transactionAt = 64
)

// header differs after every transaction.
type header [2][metaSize]byte

func (h header) transaction() uint64 {
	return max(binary.NativeEndian.Uint64(h[0][transactionAt:]), binary.NativeEndian.Uint64(h[1][transactionAt:]))
}

// watchedFile knows which file the stock client has open, and what it last wrote there.
type watchedFile struct {
	info os.FileInfo
	// file is nil if the stock client compacts. That rewrites the file at any time, and on Windows needs it closed.
	file *os.File
	left header // zero if unknown
}

func watch(path string, compacts bool) (*watchedFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	w := &watchedFile{info: info}
	if compacts {
		return w, nil
	}
	w.file, err = os.Open(path)
	if err != nil {
		return nil, err
	}
	w.noteWrite()
	return w, nil
}

// noteWrite follows each transaction of the stock client.
func (w *watchedFile) noteWrite() {
	w.left, _ = w.readHeader() // An error leaves it unknown.
}

func (w *watchedFile) isOverwritten() bool {
	found, err := w.readHeader()
	return err == nil && w.left != header{} && found != w.left
}

// readHeader gives zeros for what a short file lacks.
func (w *watchedFile) readHeader() (h header, err error) {
	if w.file == nil {
		return header{}, os.ErrInvalid
	}
	_, err = w.file.ReadAt(h[0][:], 0)
	if err == nil {
		_, err = w.file.ReadAt(h[1][:], int64(binary.NativeEndian.Uint32(h[0][pageSizeAt:])))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	return h, nil
}

func (w *watchedFile) close() error {
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}
