package logtext

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/jobwatch/jobwatch/internal/text/charset"
)

// The values of [Checkpoint.State], which is stored.
const (
	encodingUTF8 uint32 = iota
	encodingUTF16LE
	encodingUTF16BE
)

// splitter cuts bytes into lines, which LF, CR or CRLF ends.
type splitter struct {
	// yield is given valid UTF-8 without colours.
	yield func(text string, start, end int64)
	// isError judges the parts of a line that was flushed before its end came.
	isError  func(text string) bool
	encoding uint32
	// start is the offset of the unfinished line, and offset that of the next byte.
	start, offset int64
	afterCR       bool

	// The unfinished line is in bytes, or for UTF-16 in units, with any odd byte in bytes.
	bytes []byte
	units []uint16
	isCut bool
	// flushed is the start of the unfinished line, if that was yielded already and was no error.
	flushed string

	cut, binary int64
}

func (s *splitter) feed(data []byte) {
	data = s.skipByteOrderMark(data)
	if s.encoding == encodingUTF8 {
		// One copy serves every record in it.
		s.feedUTF8(string(data))
		return
	}
	for _, b := range data {
		s.offset++
		if len(s.bytes) == 0 {
			s.bytes = append(s.bytes, b)
			continue
		}
		low, high := s.bytes[0], b
		if s.encoding == encodingUTF16BE {
			low, high = high, low
		}
		s.bytes = s.bytes[:0]
		s.feedUnit(uint16(high)<<8 | uint16(low))
	}
}

func (s *splitter) skipByteOrderMark(data []byte) []byte {
	missing := 2 - s.offset
	if s.start > 0 || missing <= 0 || int64(len(data)) < missing {
		return data
	}
	switch string(s.bytes) + string(data[:missing]) {
	case "\xff\xfe":
		s.encoding = encodingUTF16LE
	case "\xfe\xff":
		s.encoding = encodingUTF16BE
	default:
		return data
	}
	s.start, s.offset, s.bytes = 2, 2, nil
	return data[missing:]
}

func (s *splitter) feedUTF8(text string) {
	// Most logs need no cleaning, which is cheaper to learn of all lines at once.
	clean := isClean(text)
	lf, cr := -1, -1
	for i := 0; i < len(text); {
		if len(s.bytes) == 0 && s.skips(uint16(text[i])) {
			i++
			s.offset++
			s.start = s.offset
			continue
		}
		if lf < i {
			lf = indexFrom(text, i, '\n')
		}
		if cr < i {
			cr = indexFrom(text, i, '\r')
		}
		end := min(lf, cr)
		piece := text[i:end]
		s.offset += int64(len(piece))
		if end == len(text) {
			s.keep(piece)
			return
		}
		s.offset++
		s.afterCR, i = end == cr, end+1
		if len(s.bytes) > 0 || len(piece) > MaxLine {
			s.keep(piece)
			s.endKept()
		} else {
			s.endLine(piece, clean)
		}
	}
}

// indexFrom returns the position of the next c, or else the length of text.
func indexFrom(text string, from int, c byte) int {
	if i := strings.IndexByte(text[from:], c); i >= 0 {
		return from + i
	}
	return len(text)
}

// skips passes over what comes before a line: the LF of a CRLF, and the zeros of a file that was
// truncated under its writer.
func (s *splitter) skips(unit uint16) bool {
	afterCR := s.afterCR
	s.afterCR = afterCR && unit == 0
	return unit == 0 || afterCR && unit == '\n'
}

func (s *splitter) keep(piece string) {
	room := MaxLine - len(s.bytes)
	s.isCut = s.isCut || len(piece) > room
	s.bytes = append(s.bytes, piece[:min(len(piece), room)]...)
}

func (s *splitter) feedUnit(unit uint16) {
	switch {
	case len(s.units) == 0 && s.skips(unit):
		s.start = s.offset
	case unit == '\n' || unit == '\r':
		s.afterCR = unit == '\r'
		s.endKept()
	case len(s.units) < MaxLine/2:
		s.units = append(s.units, unit)
	default:
		s.isCut = true
	}
}

func (s *splitter) isMidLine() bool {
	return len(s.units) > 0 || s.encoding == encodingUTF8 && len(s.bytes) > 0
}

// flush ends an unfinished line. Half a unit of UTF-16 stays, or all that follows would be misread.
func (s *splitter) flush() {
	if !s.isMidLine() {
		return
	}
	earlier := s.flushed
	part := s.endKept()
	if len(earlier)+len(part) <= MaxRecord && !s.isError(part) && !s.isError(earlier+part) {
		s.flushed = earlier + part
	}
}

func (s *splitter) endKept() (text string) {
	if s.isCut {
		s.cut++
	}
	s.isCut = false
	// The buffers are let go, since a tailer has thousands of readers.
	if s.encoding == encodingUTF8 {
		text, s.bytes = string(s.bytes), nil
	} else {
		text, s.units = string(utf16.Decode(s.units)), nil
	}
	s.endLine(text, false)
	return text
}

func (s *splitter) endLine(text string, clean bool) {
	start := s.start
	s.start = s.offset - int64(len(s.bytes))
	if s.flushed != "" {
		text, clean = s.mended(text), false
	}
	if !clean && !isClean(text) {
		if isBinary(text) {
			s.binary++
			return
		}
		text = cleaned(text)
	}
	s.yield(text, start, s.start)
}

// mended returns the whole of a line that was flushed too early, if it is an error. A buffered writer
// can pause anywhere, and for any time. Otherwise what was flushed may have been a prompt, and the
// rest is a line of its own.
func (s *splitter) mended(rest string) string {
	whole := s.flushed + rest
	s.flushed = ""
	if s.isError(whole) {
		return whole
	}
	return rest
}

func isClean(text string) bool {
	return strings.IndexByte(text, 0) < 0 && strings.IndexByte(text, escape) < 0 && utf8.ValidString(text)
}

// isBinary goes by control characters, since text in an old encoding can be mostly invalid UTF-8.
func isBinary(text string) bool {
	controls := 0
	for i := range len(text) {
		if c := text[i]; c < ' ' && c != 0 && c != '\t' && c != escape {
			controls++
		}
	}
	return controls > 1 && controls > len(text)/16
}

const escape = 0x1b

// cleaned returns valid UTF-8 without zeros and a terminal's control sequences.
func cleaned(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text = strings.ReplaceAll(text, "\x00", ""); text != ""; {
		var before string
		before, text, _ = strings.Cut(text, "\x1b")
		out.WriteString(before)
		if at(text, 0) == '[' {
			end := 1
			for ' ' <= at(text, end) && at(text, end) < '@' {
				end++
			}
			text = text[min(end+1, len(text)):]
		}
	}
	return charset.Mend(out.String())
}
