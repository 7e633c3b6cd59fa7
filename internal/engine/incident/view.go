package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Incidents implements [console.IncidentSource]. It leaves to heartbeat a failure that has no errors.
func (e *Engine) Incidents(query console.Query, now time.Time) console.List[console.Incident] {
	gw := e.gateway
	open := gw.incidents.find(query)
	list := console.List[console.Incident]{Total: open.Total, Items: make([]console.Incident, 0, len(open.Items))}
	for key := range gw.incidents.withTexts(slices.Values(open.Items)) {
		inc := gw.incidents.peek(key)
		if inc == nil {
			continue // It has ended since it was found.
		}
		view := gw.incidents.view(inc, alert.Firing, now)
		switch g := inc.group; {
		case g != nil && e.clock.Awake(now) < g.QuietAt():
		case g == nil || gw.runs.isBroken(g):
			view.Note = "Stays open until the job's next good run."
		case gw.sources.blindSource(g, now) == nil:
		case g.Sample.Source != "":
			view.Note = "Stays open until a good poll has seen the quiet."
		default:
			view.Note = "Stays open until each of its nodes has reported the quiet."
		}
		list.Items = append(list.Items, view)
	}
	return gw.incidents.resolved.List(query, list)
}

// find returns the keys of the open incidents that a query selects, the most severe and then the newest first.
func (s *incidents) find(query console.Query) console.List[string] {
	type ranked struct {
		key string
		outline
	}
	top := console.NewTop(query.Limit, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.severity, a.severity), cmp.Compare(b.firstSeen, a.firstSeen), cmp.Compare(a.key, b.key))
	})
	isListed := func(o outline) bool { return o.hasErrors && (o.held || !query.Held) }
	for key := range s.withTexts(s.keysWhere(isListed, query.GiveWay)) {
		if o, isOpen := s.outlines[store.RefOf(key)]; isOpen && s.isSelected(key, o, query) {
			top.Add(ranked{key, o})
		}
	}
	return console.View(top.Sorted(), func(r ranked) string { return r.key })
}

// isSelected unpacks an incident only if its key and outline do not decide.
func (s *incidents) isSelected(key string, o outline, query console.Query) bool {
	byKey := query
	byKey.Text = ""
	switch {
	case o.hasFailure && query.Incident != "":
	case !byKey.SelectsIncident(alert.Firing, key):
		return false
	case query.Text == "" && query.Match == nil:
		return true
	}
	return s.peek(key).isSelected(query)
}

// Joins implements [console.Joiner].
func (e *Engine) Joins(giveWay console.GiveWay) (joins []console.Join) {
	s := e.gateway.incidents
	for key := range s.keysWhere(func(o outline) bool { return o.hasErrors && o.hasFailure }, giveWay) {
		if joined := s.peek(key).joined(); joined != "" {
			joins = append(joins, console.Join{Failure: joined, Into: key, Status: alert.Firing})
		}
	}
	return append(joins, s.resolved.Joins()...)
}

// VisitHeld implements [console.IncidentSource].
func (e *Engine) VisitHeld(visit func(console.Held), giveWay console.GiveWay) {
	s := e.gateway.incidents
	for key := range s.keysWhere(outline.isHeld, giveWay) {
		if inc := s.peek(key); inc.State.Hold.Holds() {
			visit(inc.held())
		}
	}
	s.resolved.VisitHeld(visit)
}

func (inc *incident) held() console.Held {
	g := inc.group
	if g == nil {
		return console.HeldOf(inc.State.Key, alert.Firing, inc.State.Hold, inc.Failure)
	}
	held := console.Held{
		Key: inc.State.Key, Status: alert.Firing, Hold: inc.State.Hold, Type: g.Rule, Game: g.Names.Game, Job: g.Names.Job, Severity: inc.severity(),
		FirstSeen: time.Unix(0, g.Tally().First), LatestSeen: time.Unix(0, g.Tally().Last), Unjoined: inc.joined() == "",
	}
	if g.Sample.Source == "" {
		held.RunID = g.Sample.RunID
	}
	return held
}

// joined returns heartbeat's key for the failure that the incident stands for, or "".
func (inc *incident) joined() string {
	if inc.Failure == nil || inc.FailureApart {
		return ""
	}
	return inc.Failure.IncidentKey
}

func (inc *incident) firstSeen() int64 {
	if inc.group == nil {
		return inc.Failure.FirstSeen.UnixNano()
	}
	return inc.group.Tally().First
}

func (inc *incident) isSelected(query console.Query) bool {
	var texts []string
	if g := inc.group; g != nil && query.Text != "" {
		texts = append(texts, g.Names.Game, g.Names.Job, g.Sample.Class, g.LatestError())
	}
	if f := inc.Failure; f != nil {
		texts = append(texts, f.Game, f.Job, f.ErrorClass, f.LatestError)
		if query.Incident == f.IncidentKey {
			query.Incident = "" // It is also known by heartbeat's key.
		}
	}
	if !query.SelectsIncident(alert.Firing, inc.State.Key, texts...) {
		return false
	}
	return query.Match == nil || slices.ContainsFunc(inc.wholeAlerts(), func(a alert.Alert) bool { return query.Match(inc.State.Stamp(a, alert.Firing)) })
}

func (inc *incident) view(status alert.Status, now time.Time) console.Incident {
	view := inc.State.View(inc.wholeAlert(), status)
	view.Joined = inc.joined()
	if status == alert.Firing && inc.jobIsBroken() {
		view.BrokenJob = inc.Failure.IncidentKey
	}
	if g := inc.group; g != nil {
		view.Source, view.Stack, view.Chart = g.Sample.Source, g.WholeSample().Stack, inc.Chart.Until(now, g.Tally().Count)
		if inc.Failure != nil {
			view.Output, view.LoggedError, view.ErrorsGroup = inc.Failure.LatestError, g.LatestError(), g.Key()
		}
	}
	return view
}

// Groups implements [console.GroupSource]. It lists those with the latest failures first.
func (e *Engine) Groups(query console.Query) console.List[console.Group] {
	top := console.NewTop(query.Limit, func(a, b *counting.Group) int {
		return cmp.Or(cmp.Compare(b.Sample.At, a.Sample.At), cmp.Compare(a.Key(), b.Key()))
	})
	for g := range e.counter.PeekWithTexts(e.gateway.withoutIncidents(query.GiveWay)) {
		hasFailed := g.Sample.At != 0
		if e.role == e.gateway && !g.Breached && hasFailed && isGroupSelected(g, query) {
			top.Add(g)
		}
	}
	found := top.Sorted()
	found.Items = slices.DeleteFunc(found.Items, func(g *counting.Group) bool {
		current := e.counter.Peek(g.Key())
		return current == nil || current.Breached
	})
	return console.View(found, func(g *counting.Group) console.Group {
		shortfall, latest := g.Shortfall()
		view := console.Group{Alert: g.Alert(), Shortfall: shortfall}
		view.Count, view.FirstSeen, view.LatestSeen = latest.Failures, time.Unix(0, latest.First).UTC(), time.Unix(0, g.Sample.At).UTC()
		view.Summary = g.Headline(view.Alert)
		return view
	})
}

func isGroupSelected(g *counting.Group, query console.Query) bool {
	var logged string
	if query.Text != "" {
		logged = g.LatestError()
	}
	return query.Selects("", g.Key(), g.Names.Game, g.Names.Job, logged) && query.Matches(g.Alert)
}
