package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	// untoldWait gathers all that one silence has left, and lets a broken job's alert arrive first.
	untoldWait = 5 * time.Second
	// Each listed error has a line of at most maxListedText bytes, and the last says how many more there are.
	maxListedText = 160
	roomForRest   = 80
)

// untoldList is the one message about the errors that were logged only during a silence. They page
// nobody unless they recur.
type untoldList struct {
	incidents *incidents
	console   lifecycle.Console
	at        time.Time
}

func (inc *incident) awaitsListing() bool {
	return inc.State.AwaitsRecurrence() && !inc.Listed && inc.group != nil && inc.group.Tally().Count > inc.State.ToldCount
}

func (u *untoldList) gather(now time.Time) { u.at = agenda.Earliest(u.at, now.Add(untoldWait)) }

func (u *untoldList) tick(now time.Time) {
	if u.at.IsZero() || now.Before(u.at) {
		return
	}
	u.at = time.Time{}
	var untold []alert.Alert
	for inc := range u.incidents.each(u.incidents.keysWhere(outline.isHeld, nil)) {
		if inc.awaitsListing() {
			untold = append(untold, inc.State.Stamp(inc.group.Outline(), alert.Firing))
			inc.Listed = true
			u.incidents.save(inc)
		}
	}
	if len(untold) == 0 {
		return
	}
	if a := listAlert(untold, now); !u.console.Silences(now, now).Cover(a) {
		u.incidents.emit(a)
	}
}

func listAlert(untold []alert.Alert, now time.Time) alert.Alert {
	slices.SortFunc(untold, func(a, b alert.Alert) int {
		return cmp.Or(b.Severity.Compare(a.Severity), cmp.Compare(b.Count, a.Count), cmp.Compare(a.IncidentKey, b.IncidentKey))
	})
	var text strings.Builder
	for i, a := range untold {
		line := redact.Cut(a.Summary, maxListedText)
		if text.Len()+len(line) > redact.MaxText-roomForRest {
			fmt.Fprintf(&text, "and %d more, which the console lists", len(untold)-i)
			break
		}
		text.WriteString(line + "\n")
	}
	group := alert.GroupKey(alert.TypeSilenceEnded)
	return alert.Alert{
		Type: alert.TypeSilenceEnded, Status: alert.Firing, Severity: alert.Info,
		IncidentKey: alert.IncidentKey(alert.TypeSilenceEnded, untold[0].IncidentKey, now, 0), Version: 1, GroupKey: group,
		Summary:   "A silence has ended with " + alert.Plural(len(untold), "incident") + " untold; each is told if it recurs",
		FirstSeen: now.UTC(), LatestSeen: now.UTC(), Count: int64(len(untold)), LatestError: strings.TrimSpace(text.String()),
	}
}
