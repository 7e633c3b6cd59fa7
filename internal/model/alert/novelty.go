package alert

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// Novelty says whether an incident's fault is news.
type Novelty string

// The novelties.
const (
	// Recurring is a fault that someone has been told of, at this severity or a higher one.
	Recurring Novelty = "recurring"
	// New is any other that has not been marked fixed.
	New Novelty = "new"
	// Regressed is back after it was marked fixed, on another deployment if it has one.
	Regressed Novelty = "regressed"
)

// Novelties lists them, from the least urgent.
var Novelties = []Novelty{Recurring, New, Regressed}

// Compare orders novelties from the least urgent, after the empty one.
func (n Novelty) Compare(other Novelty) int {
	return cmp.Compare(slices.Index(Novelties, n), slices.Index(Novelties, other))
}

// NoveltyText says for a message how new the fault is, such as "New in 2026.10.18-4" or "5th time
// this week". It is "" for an alert that is not about one fault, such as a digest.
func (a Alert) NoveltyText() string {
	seenBefore := !a.PreviousAt.IsZero()
	switch {
	case a.KnownSince.IsZero():
		return ""
	case a.Novelty == Regressed:
		return "Back" + in(a.Deployment) + " after it was marked fixed"
	case a.Novelty == New && seenBefore && (a.Deployment == "" || a.Deployment != a.FirstDeployment):
		return "Seen before, but held back or less severe"
	case a.Novelty == New:
		return "New" + in(a.FirstDeployment)
	case a.TimesThisWeek > 1:
		return ordinal(a.TimesThisWeek) + " time this week"
	case seenBefore:
		return "Last seen on " + a.PreviousAt.UTC().Format(time.DateOnly)
	}
	return "Seen before"
}

func in(deployment string) string {
	if deployment == "" {
		return ""
	}
	return " in " + deployment
}

func ordinal(n int64) string {
	suffix := "th"
	if last := n % 10; 1 <= last && last <= 3 && n/10%10 != 1 {
		suffix = [...]string{"st", "nd", "rd"}[last-1]
	}
	return strconv.FormatInt(n, 10) + suffix
}
