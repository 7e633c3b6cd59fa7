package alertconsoleextension

import (
	"cmp"
	"slices"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// A pair is a failed run and its errors that are both held, and so have not met. It is kept in
// outline, and becomes a row only where it is listed.
type pair struct {
	logged, failure *console.Held
}

func (p pair) severity() alert.Severity {
	if p.failure.Severity.Compare(p.logged.Severity) > 0 {
		return p.failure.Severity
	}
	return p.logged.Severity
}

// comparePairs has the order of [console.CompareIncidents].
func comparePairs(a, b pair) int {
	x, y := a.logged, b.logged
	return cmp.Or(cmp.Compare(x.Status, y.Status), y.ResolvedAt.Compare(x.ResolvedAt), b.severity().Compare(a.severity()),
		y.FirstSeen.Compare(x.FirstSeen), cmp.Compare(x.Key, y.Key))
}

// pairHeld gives each held failure the last held errors that its run logged. Open and later failures choose first.
func (r *rows) pairHeld() {
	failures := map[string][]*console.Held{}
	visitHeld(r.failures, func(held console.Held) {
		if held.Type == alert.TypeFailed && r.standsAlone(held.Status, held.Key) {
			name := job.Fold(held.Job)
			failures[name] = append(failures[name], new(held))
		}
	})
	if len(failures) == 0 {
		return
	}
	logged := map[string][]*console.Held{}
	visitHeld(r.errors, func(held console.Held) {
		if name := job.Fold(held.Job); held.Unjoined && failures[name] != nil {
			logged[name] = append(logged[name], new(held))
		}
	})
	for name, errors := range logged {
		slices.SortFunc(failures[name], func(a, b *console.Held) int { return comparePairs(pair{a, a}, pair{b, b}) })
		for _, failure := range failures[name] {
			r.pairWithLatest(failure, errors)
		}
	}
}

func (r *rows) pairWithLatest(failure *console.Held, errors []*console.Held) {
	var latest *console.Held
	for _, e := range errors {
		if r.paired[e.Key] || !ranAs(e, failure) || hidesAcknowledgement(e, failure) {
			continue
		}
		if latest == nil || cmp.Or(e.LatestSeen.Compare(latest.LatestSeen), cmp.Compare(latest.Key, e.Key)) > 0 {
			latest = e
		}
	}
	if latest != nil {
		r.pairs = append(r.pairs, pair{latest, failure})
		r.paired[latest.Key], r.paired[failure.Key] = true, true
	}
}

// ranAs reports whether the errors are those of the failed run. Resolved ones never stand for an open failure.
func ranAs(logged, failure *console.Held) bool {
	return (logged.Status == alert.Firing || failure.Status == alert.Resolved) &&
		job.SameGame(logged.Game, failure.Game) && failure.Run.Logged(logged.LatestSeen, logged.RunID)
}

// hidesAcknowledgement reports whether someone has taken the failure alone. A pair goes by its errors,
// and would show as nobody's.
func hidesAcknowledgement(logged, failure *console.Held) bool {
	return failure.Hold.Reason == hold.Acknowledged && logged.Hold.Reason != hold.Acknowledged
}

// A side names an incident. One that has opened again under its key has both statuses.
type side struct {
	key    string
	status alert.Status
}

func sideOf(held *console.Held) side { return side{held.Key, held.Status} }

// listPairs returns those of which the query selects either side, under the status of the errors.
func (r *rows) listPairs(query console.Query) console.List[row] {
	if len(r.pairs) == 0 {
		return console.List[row]{}
	}
	meetsWords := r.pairedThatMeet(query)
	byKey := console.Query{State: query.State, Incident: query.Incident, Keys: query.Keys}
	top := console.NewTop(query.Limit, comparePairs)
	for _, p := range r.pairs {
		selects := func(held *console.Held) bool {
			return byKey.SelectsIncident(p.logged.Status, held.Key) && meetsWords(sideOf(held))
		}
		if selects(p.logged) || selects(p.failure) {
			top.Add(p)
		}
	}
	first := top.Sorted()
	return console.List[row]{Total: first.Total, Items: r.rowsOf(first.Items)}
}

// pairedThatMeet has the sources apply the query's Text and Match, which need more than an outline.
func (r *rows) pairedThatMeet(query console.Query) func(side) bool {
	if query.Text == "" && query.Match == nil {
		return func(side) bool { return true }
	}
	met := map[side]bool{}
	listRows(slices.Concat(r.errors, r.failures), console.Query{
		Held: true, Text: query.Text,
		Keys: func(_ alert.Status, key string) bool { return r.paired[key] },
		Match: func(a alert.Alert) bool {
			if query.Match == nil || query.Match(a) {
				met[side{a.IncidentKey, a.Status}] = true
			}
			return false
		},
	})
	return func(s side) bool { return met[s] }
}

// rowsOf leaves out a pair of which a side has ended meanwhile.
func (r *rows) rowsOf(pairs []pair) []row {
	if len(pairs) == 0 {
		return nil
	}
	wanted := map[string]bool{}
	for _, p := range pairs {
		wanted[p.logged.Key], wanted[p.failure.Key] = true, true
	}
	errors, failures := bySide(listRows(r.errors, byKeys(wanted))), bySide(listRows(r.failures, byKeys(wanted)))
	made := make([]row, 0, len(pairs))
	for _, p := range pairs {
		logged, failure := errors[sideOf(p.logged)], failures[sideOf(p.failure)]
		if logged == nil || failure == nil {
			continue
		}
		both := logged.with(*failure)
		both.Output, both.LoggedError, both.Severity = failure.LatestError, logged.LatestError, p.severity()
		made = append(made, both)
	}
	return made
}

func bySide(list console.List[row]) map[side]*row {
	found := make(map[side]*row, len(list.Items))
	for i := range list.Items {
		item := &list.Items[i]
		found[side{item.IncidentKey, item.Status}] = item
	}
	return found
}

func visitHeld(sources []console.IncidentSource, visit func(console.Held)) {
	for _, source := range sources {
		source.VisitHeld(visit)
	}
}
