package rows

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/valyala/fastjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxRowSize bounds a row, a group of rows, and all that a reply has around its rows.
	MaxRowSize = 16 << 20

	bufferSize = 64 << 10
	maxStep    = 1 << 20
	gzipMagic  = "\x1f\x8b"
)

// ErrTooLarge is wrapped by the errors about a limit on size.
var ErrTooLarge = errors.New("too large")

var (
	errRowSize = fmt.Errorf("a row, or what surrounds the rows, is %w: the limit is %d MiB (is `records` the path to the array?)", ErrTooLarge, MaxRowSize>>20)
	errDepth   = fmt.Errorf("JSON is nested more than %d deep", fastjson.MaxDepth)
)

// input is the text of a reply. It stops the JSON decoder, which buffers a whole value, at the limits.
type input struct {
	text     io.Reader
	maxSize  int64
	size     int64
	rowStart int64
	err      error // from text, given once what came before it is read
}

func newInput(r io.Reader, buffer *bufio.Reader, maxSize int64) (*input, error) {
	buffer.Reset(r)
	text, err := Text(buffer)
	return &input{text: text, maxSize: maxSize}, err
}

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

// Read fills p up to a step, because the JSON decoder moves all of an unfinished value after each read.
func (in *input) Read(p []byte) (int, error) {
	switch {
	case in.err != nil:
		return 0, in.err
	case in.size-in.rowStart > MaxRowSize:
		return 0, errRowSize
	case in.maxSize > 0 && in.size > in.maxSize:
		return 0, fmt.Errorf("the reply is %w: the limit is %d MiB", ErrTooLarge, in.maxSize>>20)
	}
	n := 0
	for p = p[:min(len(p), maxStep)]; n < len(p) && in.err == nil; {
		var more int
		more, in.err = in.text.Read(p[n:])
		n += more
	}
	in.size += int64(n)
	return n, nil
}
