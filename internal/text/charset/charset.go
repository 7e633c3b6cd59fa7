// Package charset makes valid UTF-8 of any bytes.
package charset

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Mend reads each byte that is not UTF-8 as Windows-1252. One mark for them all would make every
// message in an old encoding read alike, and so merge different errors.
func Mend(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			r = charmap.Windows1252.DecodeByte(text[i])
		}
		out.WriteRune(r)
	}
	return out.String()
}
