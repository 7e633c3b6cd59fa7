package format

import (
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	ellipsis = "…"
	// maxLink is within every service's limits.
	maxLink = 1000
	// minExcerpt is the fewest bytes in which an excerpt says more than a plain cut.
	minExcerpt = 80
)

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func number(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}

// linkEscapes encodes the characters that end a link in some markup.
var linkEscapes = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", "|", "%7C", "(", "%28", ")", "%29", `"`, "%22", `\`, "%5C")

// webAddress returns an address that is safe to put in any markup, or "" for other text.
func webAddress(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	address = linkEscapes.Replace(u.String())
	if len(address) > maxLink {
		return ""
	}
	return address
}

// length counts UTF-16 units, which are never fewer than any service's characters.
func length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

var noEscapes = strings.NewReplacer()

func cut(text string, limit int) string { return fit(text, limit, noEscapes) }

// excerpt is [fit] for an error or a trace, of which it keeps the lines that name the cause.
func excerpt(text string, limit int, escapes *strings.Replacer) string {
	for size := len(text); size >= minExcerpt; {
		escaped := escapes.Replace(redact.Excerpt(text, size))
		if length(escaped) <= limit {
			return escaped
		}
		size = min(size*limit/length(escaped), size*9/10)
	}
	return fit(text, limit, escapes)
}

// fit escapes text, and cuts it between characters so that the result is at most limit long.
func fit(text string, limit int, escapes *strings.Replacer) string {
	if escaped := escapes.Replace(text); length(escaped) <= limit {
		return escaped
	}
	var kept strings.Builder
	room := limit - length(ellipsis)
	for _, r := range text {
		escaped := escapes.Replace(string(r))
		room -= length(escaped)
		if room < 0 {
			break
		}
		kept.WriteString(escaped)
	}
	return kept.String() + ellipsis
}
