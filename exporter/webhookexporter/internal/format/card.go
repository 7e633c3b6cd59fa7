package format

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	ellipsis = "…"
	// maxFact and maxLink keep a card's facts and link within every service's limits.
	maxFact = 120
	maxLink = 1000
	// minExcerpt is the fewest bytes in which an excerpt says more than a plain cut.
	minExcerpt = 80
)

// card is what people see of an alert, in any chat. Only Heading is free of text from logs.
type card struct {
	Heading string
	Summary string
	// Facts are at most ten.
	Facts  []fact
	Detail string
	// Runbook is a web address, or "".
	Runbook string
	// QuotedRunbook is a runbook that cannot be a link.
	QuotedRunbook string
}

type fact struct{ Name, Value string }

var headings = map[alert.Severity]string{
	alert.Critical: "🚨 Critical", alert.Error: "🔴 Error", alert.Warning: "🟠 Warning", alert.Info: "🔵 Info",
}

func cardOf(m Message) card {
	c := card{
		Heading: headings[m.Severity], Summary: summary(m.Alert),
		Detail: strings.TrimSpace(m.LatestError), Runbook: link(m.Runbook),
	}
	if c.Runbook == "" {
		c.QuotedRunbook = m.Runbook
	}
	if m.Unannounced {
		c.Heading = "✅ Fired and resolved"
	} else if m.Status == alert.Resolved {
		c.Heading = "✅ Resolved"
	}
	for _, f := range []fact{
		{"Job", m.Job},
		{"Game", m.Game},
		{"Error class", m.ErrorClass},
		{"Count", number(m.Count)},
		{"Players", number(m.Affected)},
		{"Nodes", number(m.Nodes)},
		{"Deployment", m.Deployment},
		{"Scheduled", timestamp(m.ScheduledAt)},
		{"Since", timestamp(m.FirstSeen)},
		{"Trace", m.TraceID},
	} {
		if value := oneLine(f.Value); value != "" {
			c.Facts = append(c.Facts, fact{f.Name, cut(value, maxFact)})
		}
	}
	return c
}

// text returns the detail and any quoted runbook, escaped and at most limit long.
func (c *card) text(limit int, escapes *strings.Replacer) string {
	var runbook string
	if c.QuotedRunbook != "" {
		runbook = fit("\n\nRunbook: "+c.QuotedRunbook, limit/2, escapes)
	}
	return strings.TrimSpace(excerpt(c.Detail, limit-length(runbook), escapes) + runbook)
}

func (c *card) title() string { return c.Heading + ": " + c.Summary }

// summary is never blank, which most services refuse.
func summary(a alert.Alert) string { return cmp.Or(oneLine(a.Summary), oneLine(a.Type), "alert") }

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

// link returns a web address that is safe to put in any markup, or "" for other text.
func link(address string) string {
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
