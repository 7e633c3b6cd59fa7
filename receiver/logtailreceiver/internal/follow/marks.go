package follow

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"
)

const markedBytes = 1024

// Marks are checksums of the first and the last KiB of a file of some size. While both hold, the file
// has only been appended to. They are keyed and short, since a file may hold nothing but a password.
type Marks struct {
	_          struct{} `cbor:",toarray"`
	Head, Tail uint32
}

type marker struct {
	mac hash.Hash
	buf [markedBytes]byte
}

func newMarker(secret string) *marker { return &marker{mac: hmac.New(sha256.New, []byte(secret))} }

// marks returns those of the first size bytes. The error is [io.EOF] if the file is shorter.
func (m *marker) marks(file io.ReaderAt, size int64) (marks Marks, err error) {
	length := min(size, markedBytes)
	marks.Head, err = m.sum(file, 0, length)
	if err != nil {
		return marks, err
	}
	marks.Tail, err = m.sum(file, size-length, length)
	return marks, err
}

func (m *marker) sum(file io.ReaderAt, offset, length int64) (uint32, error) {
	_, err := file.ReadAt(m.buf[:length], offset)
	if err != nil {
		return 0, err
	}
	m.mac.Reset()
	m.mac.Write(m.buf[:length])
	return binary.BigEndian.Uint32(m.mac.Sum(m.buf[:0])), nil
}
