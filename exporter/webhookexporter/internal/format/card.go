package format

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	// maxFact and maxNote keep a card within every service's limits.
	maxFact = 120
	maxNote = 500
	// maxUncutSummary is shown whole by every service, whatever it has to escape.
	maxUncutSummary = 90

	paragraphBreak = "\n\n"
	linkSeparator  = " · "
)

// card is what people see of an alert, in any chat or e-mail. Only Heading is free of text from logs.
type card struct {
	Heading string
	// Color is red, green and blue, a byte each.
	Color   int
	Summary string
	// Note is a few sentences about the incident, or "".
	Note   string
	Facts  []fact
	Detail string
	Links  []link
	// Quoted has the runbook or addresses that cannot be links.
	Quoted []fact
}

type fact struct{ Name, Value string }

// A link's URL is safe in any markup.
type link struct{ Name, URL string }

var headings = map[alert.Severity]string{
	alert.Critical: "🚨 Critical", alert.Error: "🔴 Error", alert.Warning: "🟠 Warning", alert.Info: "🔵 Info",
}

var colors = map[alert.Severity]int{alert.Critical: 0x992d22, alert.Error: 0xe74c3c, alert.Warning: 0xe67e22, alert.Info: 0x3498db}

const green, grey = 0x2ecc71, 0x95a5a6

func cardOf(m Message) card {
	if m.IsAcknowledgement() {
		// Everyone who gets this has had the whole card.
		return card{Heading: "👀 Acknowledged", Color: grey, Summary: summary(m.Alert), Note: note(m.Alert)}
	}
	c := card{
		Heading: headings[m.Severity], Color: colors[m.Severity], Summary: summary(m.Alert), Note: note(m.Alert), Facts: factsOf(m.Alert),
		Detail: strings.TrimSpace(m.LatestError), Links: linksOf(m.Alert),
	}
	if m.Unannounced {
		c.Heading, c.Color = "✅ Fired and resolved", green
	} else if m.Status == alert.Resolved {
		c.Heading, c.Color = "✅ Resolved", green
	}
	if length(c.Summary) <= maxUncutSummary && strings.HasSuffix(c.Summary, ": "+c.Detail) {
		c.Detail = ""
	}
	if m.Runbook != "" && webAddress(m.Runbook) == "" {
		c.Quoted = []fact{{"Runbook", m.Runbook}}
	}
	return c
}

func factsOf(a alert.Alert) (facts []fact) {
	for _, f := range []fact{
		{"Job", a.Job},
		{"Game", a.Game},
		{"Environment", a.Environment},
		{"Host", a.Host},
		{"Nodes", nodes(a)},
		{"Error class", a.ErrorClass},
		{"Count", number(a.Count)},
		{"Players", number(a.Affected)},
		{"Deployment", a.Deployment},
		{"Scheduled", timestamp(a.ScheduledAt)},
		{"Since", timestamp(a.FirstSeen)},
		{"Trace", a.TraceID},
		{"Labels", labels(a)},
	} {
		if value := oneLine(f.Value); value != "" {
			facts = append(facts, fact{f.Name, cut(value, maxFact)})
		}
	}
	return facts
}

// nodes counts the nodes and names a few, unless the host says all of that.
func nodes(a alert.Alert) string {
	names := strings.Join(a.NodeNames, ", ")
	switch {
	case a.Nodes <= 1 && a.Host != "" && (names == "" || names == a.Host):
		return ""
	case names == "" || a.Nodes <= 1:
		return cmp.Or(names, number(a.Nodes))
	case a.Nodes > int64(len(a.NodeNames)):
		names += ", " + ellipsis
	}
	return number(a.Nodes) + " (" + names + ")"
}

// labels lists those that are not facts of their own. Users' names come first, since a long list is
// cut, and those of attributes, which have dots, say less.
func labels(a alert.Alert) string {
	shown := map[string]string{"host": a.Host, record.Host: a.Host, "environment": a.Environment, record.Environment: a.Environment}
	var own, attributes []string
	for _, name := range slices.Sorted(maps.Keys(a.Labels)) {
		switch value := a.Labels[name]; {
		case value == shown[name]:
		case strings.Contains(name, "."):
			attributes = append(attributes, name+"="+value)
		default:
			own = append(own, name+"="+value)
		}
	}
	return strings.Join(append(own, attributes...), ", ")
}

func linksOf(a alert.Alert) (links []link) {
	page, silence := "Incident", console.SilenceURL(a.URL)
	if silence == "" {
		page = "Console"
	}
	if a.Status == alert.Resolved {
		silence = ""
	}
	for _, l := range []link{{"Runbook", a.Runbook}, {page, a.URL}, {"Silence", silence}} {
		if address := webAddress(l.URL); address != "" {
			links = append(links, link{l.Name, address})
		}
	}
	return links
}

// quoteLinks turns into text the links that a service refuses.
func (c *card) quoteLinks(refused func(link) bool) {
	for _, l := range c.Links {
		if refused(l) {
			c.Quoted = append(c.Quoted, fact{l.Name, l.URL})
		}
	}
	c.Links = slices.DeleteFunc(c.Links, refused)
}

// linkLine returns, in a service's markup, the links that fit in limit.
func (c *card) linkLine(limit int, markup func(link) string) string {
	var line []string
	for _, l := range c.Links {
		if text := markup(l); length(text) <= limit {
			line = append(line, text)
			limit -= length(text + linkSeparator)
		}
	}
	return strings.Join(line, linkSeparator)
}

// text returns the detail and what is quoted, escaped and at most limit long.
func (c *card) text(limit int, escapes *strings.Replacer) string {
	quoted := fit(listOf(c.Quoted), limit/2, escapes)
	return paragraphs(excerpt(c.Detail, limit-length(paragraphBreak+quoted), escapes), quoted)
}

func (c *card) title() string { return c.Heading + ": " + c.Summary }

// summary is never blank, which most services refuse.
func summary(a alert.Alert) string { return cmp.Or(oneLine(a.Summary), oneLine(a.Type), "alert") }

// listOf gives each fact a line.
func listOf(facts []fact) string {
	var lines []string
	for _, f := range facts {
		lines = append(lines, f.Name+": "+f.Value)
	}
	return strings.Join(lines, "\n")
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), paragraphBreak)
}
