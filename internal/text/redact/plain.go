package redact

import (
	"regexp"
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/charset"
)

var colour = regexp.MustCompile("\x1b(?:\\[[0-9;]*[A-Za-z])?")

// Plain returns valid UTF-8 without a terminal's colours, which loggers put between a name and its value.
func Plain(text string) string {
	text = charset.UTF8(text)
	if strings.IndexByte(text, '\x1b') >= 0 {
		text = colour.ReplaceAllLiteralString(text, "")
	}
	return text
}
