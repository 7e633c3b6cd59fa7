package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/jobwatch/jobwatch/internal/text/jsontree"
)

const (
	// MaxRowSize bounds a row, a group of rows, and all that a reply has around its rows.
	MaxRowSize = 16 << 20

	readSize = 64 << 10
)

// ErrTooLarge is wrapped by the errors about a limit on size.
var ErrTooLarge = errors.New("too large")

// scanner cuts a stream into JSON values. Unlike a JSON decoder it follows only quotes and brackets,
// so it finds the end of a value that is invalid, too deep or too large, and can go on after it.
type scanner struct {
	text    io.Reader
	maxSize int64 // zero is no limit

	buf  []byte
	next int   // the first byte of buf that is not yet consumed
	read int64 // how many bytes text has given
	err  error // from text, given once what came before it is consumed
}

func (s *scanner) reset(text io.Reader, maxSize int64) {
	*s = scanner{text: text, maxSize: maxSize, buf: s.buf[:0]}
}

// offset returns the position in the stream of the next byte.
func (s *scanner) offset() int64 { return s.read - int64(len(s.buf)-s.next) }

// fill adds to the bytes that are not yet consumed, which it may move. It reports whether there were more.
func (s *scanner) fill() bool {
	if s.next > 0 {
		s.buf, s.next = s.buf[:copy(s.buf, s.buf[s.next:])], 0
	}
	s.buf = slices.Grow(s.buf, readSize)
	n, size := 0, len(s.buf)
	for n == 0 && s.err == nil {
		n, s.err = s.text.Read(s.buf[size : size+readSize])
	}
	s.buf, s.read = s.buf[:size+n], s.read+int64(n)
	if s.maxSize > 0 && s.read > s.maxSize {
		s.err = fmt.Errorf("the reply is %w: the limit is %d MiB", ErrTooLarge, s.maxSize>>20)
	}
	return n > 0
}

// peek returns the next byte that is not white space, or zero if there is none.
func (s *scanner) peek() byte {
	for s.next < len(s.buf) || s.fill() {
		if c := s.buf[s.next]; !jsontree.IsSpace(c) {
			return c
		}
		s.next++
	}
	return 0
}

// buffered returns what has been read and not consumed, from the next byte that is not white space.
func (s *scanner) buffered() []byte {
	s.peek()
	return s.buf[s.next:]
}

// consume passes over the first size bytes of what is buffered.
func (s *scanner) consume(size int) { s.next += size }

// skip consumes c if it comes next.
func (s *scanner) skip(c byte) bool {
	found := s.peek() == c
	if found {
		s.next++
	}
	return found
}

// atEnd reports whether only white space is left of a stream that was not broken off.
func (s *scanner) atEnd() bool {
	return s.peek() == 0 && s.next == len(s.buf) && s.sawEOF()
}

func (s *scanner) sawEOF() bool {
	return s.err == io.EOF //nolint:errorlint // A wrapped EOF is a broken stream.
}

// unexpected returns the error for a stream that does not go on with what is wanted.
func (s *scanner) unexpected(wanted string) error {
	switch {
	case s.atEnd():
		return invalidAt(s.offset(), "unexpected EOF")
	case s.next == len(s.buf):
		return s.err
	}
	return invalidAt(s.offset(), "expected "+wanted)
}

func invalidAt(offset int64, why string) error {
	return fmt.Errorf("not valid JSON at byte %d: %s", offset, why)
}

// value returns the next value, which is valid until the next call of any method. Of one that is
// larger than MaxRowSize it returns the first MaxRowSize+1 bytes.
func (s *scanner) value() ([]byte, error) { return s.scan(false) }

// line is value for a row of JSON lines. If the row is still open where its line ends and the next
// row begins, it is that line, with the line break.
func (s *scanner) line() ([]byte, error) { return s.scan(true) }

func (s *scanner) scan(onFirstLine bool) ([]byte, error) {
	if first := s.peek(); first == 0 || endsWord(first) {
		return nil, s.unexpected("a value")
	}
	var w walker
	for size := 0; ; {
		chunk := s.buf[s.next+size:]
		if onFirstLine {
			chunk = firstLine(chunk)
		}
		walked, done := w.walk(chunk)
		size += walked
		if !done && onFirstLine && bytes.HasSuffix(chunk, []byte("\n")) {
			onFirstLine, done = false, s.rowEndsAt(size)
		}
		switch {
		case done:
			text := s.buf[s.next : s.next+min(size, MaxRowSize+1)]
			s.next += size
			return text, nil
		case s.next+size < len(s.buf):
			continue
		}
		size = min(size, MaxRowSize+1)
		s.buf = s.buf[:s.next+size]
		if !s.fill() {
			s.next = len(s.buf)
			if w.inWord && s.sawEOF() {
				return s.buf, nil
			}
			return nil, s.unexpected("the rest of a value")
		}
	}
}

// restOfLine is value for a line that is not JSON. It is empty only where the stream has no more.
func (s *scanner) restOfLine() []byte {
	size := 0
	for {
		chunk := firstLine(s.buf[s.next+size:])
		size += len(chunk)
		if bytes.HasSuffix(chunk, []byte("\n")) {
			break
		}
		size = min(size, MaxRowSize+1)
		s.buf = s.buf[:s.next+size]
		if !s.fill() {
			break
		}
	}
	text := s.buf[s.next : s.next+min(size, MaxRowSize+1)]
	s.next += size
	return text
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// rowEndsAt reports whether the next size bytes, which are a line, are followed by another row or by
// the end. A line that opens an array is followed by its elements instead.
func (s *scanner) rowEndsAt(size int) bool {
	if s.next+size == len(s.buf) && !s.fill() {
		return s.sawEOF()
	}
	line := bytes.TrimSpace(s.buf[s.next : s.next+size])
	return s.buf[s.next+size] == '{' && !bytes.HasSuffix(line, []byte("["))
}

func endsWord(c byte) bool {
	return jsontree.IsSpace(c) || c == ',' || c == ':' || c == ']' || c == '}'
}

// walker follows one value through the chunks in which it comes.
type walker struct {
	depth             int
	inString, escaped bool
	inWord            bool // The value is a number, or a word such as null.
}

// walk returns how many bytes of chunk belong to the value, and whether it ends with them.
func (w *walker) walk(chunk []byte) (n int, done bool) {
	for n < len(chunk) {
		if w.inString {
			n += w.walkString(chunk[n:])
			if !w.inString && w.depth == 0 {
				return n, true
			}
			continue
		}
		switch c := chunk[n]; {
		case w.inWord:
			if endsWord(c) {
				return n, true
			}
		case c == '"':
			w.inString = true
		case c == '{' || c == '[':
			w.depth++
		case c == '}' || c == ']':
			w.depth--
			if w.depth == 0 {
				return n + 1, true
			}
		case w.depth == 0:
			w.inWord = true
		}
		n++
	}
	return n, false
}

// walkString returns how many bytes of chunk belong to the open string.
func (w *walker) walkString(chunk []byte) int {
	start := 0
	if w.escaped {
		start = 1
	}
	if end := jsontree.ClosingQuote(chunk[start:]); end >= 0 {
		w.inString, w.escaped = false, false
		return start + end + 1
	}
	w.escaped = jsontree.EndsInEscape(chunk[start:])
	return len(chunk)
}

// betweenRows matches what parts two rows, up to the quote of the second's first string.
var betweenRows = regexp.MustCompile(`[}\]]\s*,?\s*[{\[]\s*"$`)

// mayBeSeveralRows reports whether an unreadable value has a string that ends as the gap between two
// rows does. A stray quote has then turned the text inside out, so the end that was found is not its own.
func mayBeSeveralRows(text []byte) bool {
	const longestGap = 64
	for {
		_, rest, found := bytes.Cut(text, []byte(`"`))
		if !found {
			return false
		}
		end := new(walker).walkString(rest)
		if betweenRows.Match(rest[max(0, end-longestGap):end]) {
			return true
		}
		text = rest[end:]
	}
}
