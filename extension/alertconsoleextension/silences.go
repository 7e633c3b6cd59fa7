package alertconsoleextension

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// previewed is how many of the incidents that a silence would cover are shown.
const previewed = 5

func (c *alertConsole) addSilence(r *http.Request, request consoleapi.NewSilence) (any, error) {
	now := time.Now()
	s, wrong := c.readSilence(request, now)
	wrong.note("comment", check.Required("comment", s.Comment))
	if len(wrong) > 0 {
		return nil, wrong.refusal()
	}
	s.ID = newSilenceID()
	if err := c.ledger.addSilence(r.Context(), s, now); err != nil {
		return nil, err
	}
	view := viewSilence(s, now)
	when := "from " + s.Start.Format(time.RFC3339) + " to " + s.End.Format(time.RFC3339)
	c.recordAbout(r, consoleapi.Subject{Title: s.Comment, SilenceID: s.ID}, "silence", "%s (%s) %s: %s", s.ID, s.Match, cmp.Or(view.Recurrence(), when), s.Comment)
	return consoleapi.AddedSilence{Silence: view, Matches: c.coveredBy(s).Total}, nil
}

// previewSilence answers as addSilence would, and stores nothing.
func (c *alertConsole) previewSilence(_ *http.Request, request consoleapi.NewSilence) (any, error) {
	now := time.Now()
	s, wrong := c.readSilence(request, now)
	if len(wrong) > 0 {
		return nil, wrong.refusal()
	}
	covered := console.View(c.coveredBy(s), func(r row) alert.Alert { return r.Alert })
	return consoleapi.AddedSilence{Silence: viewSilence(s, now), Matches: covered.Total, Incidents: covered.Items}, nil
}

func (c *alertConsole) coveredBy(s silence.Silence) console.List[row] {
	return c.sources.rows().list(console.Query{State: string(alert.Firing), Match: s.Covers, Limit: previewed})
}

func (c *alertConsole) cancelSilence(r *http.Request, _ struct{}) (any, error) {
	now := time.Now()
	s, err := c.ledger.cancelSilence(r.Context(), r.PathValue("id"), now)
	if err != nil {
		return nil, err
	}
	c.recordAbout(r, consoleapi.Subject{Title: s.Comment, SilenceID: s.ID}, "cancel", "silence %s (%s)", s.ID, s.Match)
	return viewSilence(s, now), nil
}

// isOpen reports whether a silence has not ended. One that recurs need have no end.
func isOpen(s silence.Silence, now time.Time) bool { return s.End.IsZero() || s.End.After(now) }

// cancelled returns the silence ended now. One that had not begun is left with no length.
func cancelled(s silence.Silence, now time.Time) silence.Silence {
	s.End, s.Cancelled = now.UTC(), true
	if s.Start.After(now) {
		s.Start = s.End
	}
	return s
}

// viewSilence shows a recurring silence as its present or next window.
func viewSilence(s silence.Silence, now time.Time) consoleapi.Silence {
	view := consoleapi.Silence{Silence: s, Matchers: s.Match.String(), State: consoleapi.SilenceActive}
	if s.Recurs != nil {
		view.Schedule, view.Timezone, view.Duration = s.Recurs.Schedule, cmp.Or(s.Recurs.Timezone, "UTC"), s.Recurs.Length()
	}
	window, found := s.WindowAfter(now)
	switch {
	case s.Cancelled:
		view.State = consoleapi.SilenceCancelled
	case !found:
		view.State = consoleapi.SilenceEnded
	case window.Start.After(now):
		view.Silence, view.State = window, consoleapi.SilenceScheduled
	default:
		view.Silence = window
	}
	return view
}

// silenceSet has the stored and the configured silences. It is never changed once made.
type silenceSet struct {
	all     []silence.Silence
	indexed silence.List
}

func newSilenceSet(silences []silence.Silence) *silenceSet {
	slices.SortFunc(silences, func(a, b silence.Silence) int { return cmp.Compare(a.ID, b.ID) })
	return &silenceSet{all: silences, indexed: silence.NewList(silences...)}
}

func (set *silenceSet) countOpen(now time.Time) (n int) {
	for _, s := range set.all {
		if !s.Configured && isOpen(s, now) {
			n++
		}
	}
	return n
}

// list puts the latest end first.
func (set *silenceSet) list(query console.Query, now time.Time) console.List[consoleapi.Silence] {
	top := console.NewTop(query.Limit, func(a, b consoleapi.Silence) int { return cmp.Or(b.End.Compare(a.End), cmp.Compare(a.ID, b.ID)) })
	top.Items = []consoleapi.Silence{}
	for _, s := range set.all {
		view := viewSilence(s, now)
		if query.Selects(view.State, s.ID, s.Comment, view.Matchers, view.Schedule) {
			top.Add(view)
		}
	}
	return top.Sorted()
}
