package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Incidents implements [console.IncidentSource]. It leaves to heartbeat a failure that has no errors.
func (e *Engine) Incidents(query console.Query, now time.Time) console.List[console.Incident] {
	gw := e.gateway
	top := console.NewTop(query.Limit, func(a, b ranked) int {
		return cmp.Or(b.severity.Compare(a.severity), cmp.Compare(b.firstSeen, a.firstSeen), cmp.Compare(a.inc.State.Key, b.inc.State.Key))
	})
	for _, inc := range gw.incidents.rows.All() {
		if inc.Group != "" && query.SelectsHold(inc.State.Hold) && inc.isSelected(query) {
			top.Add(ranked{inc, inc.severity(), inc.firstSeen()})
		}
		query.GiveWay.Call()
	}
	open := top.Sorted()
	open.Items = slices.DeleteFunc(open.Items, func(r ranked) bool { return !gw.incidents.isOpen(r.inc) })
	return gw.incidents.resolved.List(query, console.View(open, func(r ranked) console.Incident {
		inc := r.inc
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
		return view
	}))
}

// ranked is an incident as it was when a list came to it. It may have ended since.
type ranked struct {
	inc       *incident
	severity  alert.Severity
	firstSeen int64
}

// Joins implements [console.Joiner].
func (e *Engine) Joins(giveWay console.GiveWay) (joins []console.Join) {
	for key, inc := range e.gateway.incidents.rows.All() {
		if inc.Group != "" && inc.joined() != "" {
			joins = append(joins, console.Join{Failure: inc.joined(), Into: key, Status: alert.Firing})
		}
		giveWay.Call()
	}
	return append(joins, e.gateway.incidents.resolved.Joins()...)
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
		texts = append(texts, g.Names.Game, g.Names.Job, g.Sample.Class, g.Sample.Error)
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
		view.Source, view.Stack, view.Chart = g.Sample.Source, g.Sample.Stack, inc.Chart.Until(now, g.Tally().Count)
		if inc.Failure != nil {
			view.Output, view.LoggedError, view.ErrorsGroup = inc.Failure.LatestError, g.Sample.Error, g.Key()
		}
	}
	return view
}

// Groups implements [console.GroupSource]. It lists those with the latest failures first.
func (e *Engine) Groups(query console.Query) console.List[console.Group] {
	top := console.NewTop(query.Limit, func(a, b *counting.Group) int {
		return cmp.Or(cmp.Compare(b.Sample.At, a.Sample.At), cmp.Compare(a.Key(), b.Key()))
	})
	for _, g := range e.counter.Groups() {
		hasFailed := g.Sample.At != 0
		if e.role == e.gateway && !g.Breached && hasFailed && query.Selects("", g.Key(), g.Names.Game, g.Names.Job, g.Sample.Error) && query.Matches(g.Alert) {
			top.Add(g)
		}
	}
	return console.View(top.Sorted(), func(g *counting.Group) console.Group {
		shortfall, latest := g.Shortfall()
		view := console.Group{Alert: g.Alert(), Shortfall: shortfall}
		view.Count, view.FirstSeen, view.LatestSeen = latest.Failures, time.Unix(0, latest.First).UTC(), time.Unix(0, g.Sample.At).UTC()
		view.Summary = g.Headline(view.Alert)
		return view
	})
}
