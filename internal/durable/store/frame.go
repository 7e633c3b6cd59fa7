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
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errCorrupt = errors.New("the store is corrupt; restore it, or move it aside to start empty")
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

// contents has what each part wrote, in order, by the part's name.
type contents map[string][][]byte

func readFrames(frames []byte) (contents, error) {
	c := contents{}
	for len(frames) > 0 {
		body, ok := frameBody(frames)
		if !ok {
			return nil, fmt.Errorf("%w: a journal entry fails its checksum", errCorrupt)
		}
		name, data, _ := bytes.Cut(body, []byte{0})
		c[string(name)] = append(c[string(name)], data)
		frames = frames[frameHeaderSize+len(body):]
	}
	return c, nil
}

func (c contents) replay(name string, into Part, odd *unreadable) {
	for _, data := range c[name] {
		if err := into.Replay(data); err != nil {
			odd.add(name, data, err)
		}
	}
}

func (c contents) load(parts map[string]Part, odd *unreadable) error {
	for name := range c {
		part, known := parts[name]
		if !known {
			return fmt.Errorf("the store holds %q, which this build does not know; run the jobwatch version that wrote it, or a later one", name)
		}
		c.replay(name, part, odd)
	}
	return nil
}

func frameBody(frames []byte) (body []byte, ok bool) {
	if len(frames) < frameHeaderSize {
		return nil, false
	}
	size, checksum := binary.LittleEndian.Uint32(frames), binary.LittleEndian.Uint32(frames[4:])
	body = frames[frameHeaderSize:]
	if uint64(len(body)) < uint64(size) {
		return nil, false
	}
	return body[:size], crc32.Checksum(body[:size], castagnoli) == checksum
}
