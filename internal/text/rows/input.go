package rows

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const gzipMagic = "\x1f\x8b"

// Text returns the UTF-8 text of a stream that may be in gzip, and may have a byte-order mark.
func Text(buffer *bufio.Reader) (io.Reader, error) {
	magic, err := buffer.Peek(len(gzipMagic))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	var r io.Reader = buffer
	switch {
	case string(magic) == gzipMagic:
		r, err = gzip.NewReader(buffer)
	case len(magic) > 0 && magic[0] < utf8.RuneSelf:
		return r, err // No mark begins so, and the reader below would copy the text in small pieces.
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), err
}
