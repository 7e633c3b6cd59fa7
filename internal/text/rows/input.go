package rows

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const gzipMagic = "\x1f\x8b"

// Text returns the UTF-8 text of a stream that may be in gzip, and may have a byte-order mark.
func Text(buffer *bufio.Reader) (io.Reader, error) {
	var r io.Reader = buffer
	magic, err := buffer.Peek(len(gzipMagic))
	if string(magic) == gzipMagic {
		r, err = gzip.NewReader(buffer)
	} else if errors.Is(err, io.EOF) {
		err = nil
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), err
}
