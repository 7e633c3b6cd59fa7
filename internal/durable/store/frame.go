package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A frame is a length and a CRC-32C, four bytes each, of what follows them: a part's name, a zero
// byte and what the part wrote.
const frameHeaderSize = 8

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errCorrupt  = errors.New("the store is corrupt; restore it, or move it aside to start empty")
	errChecksum = fmt.Errorf("%w: a journal entry fails its checksum", errCorrupt)
)

// writeFrame frames whatever fill appends to buf, and leaves nothing behind if that is nothing.
func writeFrame(buf *bytes.Buffer, name string, fill func() error) error {
	start := buf.Len()
	buf.Write(make([]byte, frameHeaderSize))
	buf.WriteString(name)
	buf.WriteByte(0)
	empty := buf.Len()
	if err := fill(); err != nil || buf.Len() == empty {
		buf.Truncate(start)
		return err
	}
	frame := buf.Bytes()[start:]
	body := frame[frameHeaderSize:]
	binary.LittleEndian.PutUint32(frame, uint32(len(body)))
	binary.LittleEndian.PutUint32(frame[4:], crc32.Checksum(body, castagnoli))
	return nil
}

// visitFrames visits the whole frames with which data begins, and returns the rest in its place.
func visitFrames(data []byte, visit visitor) ([]byte, error) {
	rest := data
	for len(rest) >= frameHeaderSize {
		size, checksum := binary.LittleEndian.Uint32(rest), binary.LittleEndian.Uint32(rest[4:])
		if uint64(len(rest)-frameHeaderSize) < uint64(size) {
			break
		}
		body := rest[frameHeaderSize:][:size]
		if crc32.Checksum(body, castagnoli) != checksum {
			return nil, errChecksum
		}
		name, written, _ := bytes.Cut(body, []byte{0})
		if err := visit(string(name), written); err != nil {
			return nil, err
		}
		rest = rest[frameHeaderSize+len(body):]
	}
	if len(rest) == len(data) {
		return data, nil
	}
	return data[:copy(data, rest)], nil
}
