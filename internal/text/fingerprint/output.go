package fingerprint

import "bytes"

const (
	mask = "<*>"
	// separator stands between lines and frames. No word holds a bar.
	separator = " | "
)

// The functions here take and return the buffer: held in a struct behind a pointer, it would escape to the heap.

// appendWord adds a word to the line that starts at dst[start].
func appendWord(dst []byte, start int, word string) []byte {
	if len(dst) > start && dst[len(dst)-1] != '=' {
		dst = append(dst, ' ')
	}
	return append(dst, word...)
}

// appendMask adds a mask, unless it continues a list: `1, 2 and 3` or `id=1 id=2`.
func appendMask(dst []byte, start int) []byte {
	line := dst[start:]
	last := bytes.LastIndexByte(line, mask[len(mask)-1]) + 1
	if last == 0 {
		return appendWord(dst, start, mask)
	}
	if between := string(line[last:min(len(line), last+5)]); between == "" || between == " and" || between == " or" {
		return dst[:start+last]
	}
	dst = appendWord(dst, start, mask)
	if bytes.HasSuffix(dst[start:start+last], dst[start+last:]) {
		return dst[:start+last]
	}
	return dst
}

// appendSeparator ends the previous line of the record that starts at dst[start], if there is one.
func appendSeparator(dst []byte, start int) []byte {
	if len(dst) > start {
		dst = append(dst, separator...)
	}
	return dst
}
