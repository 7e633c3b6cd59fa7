package format

import (
	"cmp"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// sentences are what a message says under its headline, in this order. Each returns "" where it
// does not apply. Every format that people read shows them.
var sentences = []func(alert.Alert) string{howNewItIs, howLongItLasted, whatItHolds, whatSomeoneDid}

// note returns the sentences about an alert, in one line.
func note(a alert.Alert) string {
	var said []string
	for _, sentence := range sentences {
		said = append(said, sentence(a))
	}
	return cut(oneLine(strings.Join(said, " ")), maxNote)
}

func howNewItIs(a alert.Alert) string {
	text := a.NoveltyText()
	if text == "" || a.Status == alert.Resolved || a.IsAcknowledgement() {
		return ""
	}
	return text + "."
}

func howLongItLasted(a alert.Alert) string {
	// The two times may be from different clocks.
	if a.Status != alert.Resolved || a.FirstSeen.IsZero() || a.ResolvedAt.Before(a.FirstSeen) {
		return ""
	}
	return "It lasted " + span(a.ResolvedAt.Sub(a.FirstSeen)) + "."
}

func whatItHolds(a alert.Alert) string {
	if a.Status == alert.Resolved || a.IsAcknowledgement() || a.Inhibits <= 0 {
		return ""
	}
	return "It holds back " + alert.Plural(a.Inhibits, "other incident") + "."
}

func whatSomeoneDid(a alert.Alert) string {
	var text string
	switch who := cut(cmp.Or(a.By, "someone"), maxFact); {
	case a.IsAcknowledgement():
		text = "Taken by " + who + " until " + timestamp(a.AcknowledgedUntil)
	case a.By == "" && a.Comment == "":
		return ""
	case a.Status == alert.Resolved:
		text = "Resolved by " + who
	default:
		text = "Let go by " + who + ", so nobody has it"
	}
	if a.Comment == "" {
		return text + "."
	}
	return text + ": " + a.Comment
}

// span gives a length of time in its largest unit and the next, such as "1 hour 5 minutes".
func span(d time.Duration) string {
	const day = 24 * time.Hour
	both := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		text := alert.Plural(int64(d/large), largeName)
		if rest := int64(d % large / small); rest > 0 {
			text += " " + alert.Plural(rest, smallName)
		}
		return text
	}
	switch {
	case d >= day:
		return both(day, "day", time.Hour, "hour")
	case d >= time.Hour:
		return both(time.Hour, "hour", time.Minute, "minute")
	case d >= time.Minute:
		return both(time.Minute, "minute", time.Second, "second")
	case d >= time.Second:
		return alert.Plural(int64(d/time.Second), "second")
	}
	return "under a second"
}
