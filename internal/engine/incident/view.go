package incident

import (
	"cmp"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Incidents implements [console.IncidentSource].
func (e *Engine) Incidents(query console.Query, now time.Time) console.List[console.Incident] {
	top := console.NewTop(query.Limit, func(a, b *group) int {
		if a.Severity != b.Severity {
			return cmp.Compare(b.Severity.Number(), a.Severity.Number())
		}
		return cmp.Or(cmp.Compare(b.tally.First, a.tally.First), cmp.Compare(a.IncidentKey, b.IncidentKey))
	})
	for _, g := range e.groups.All() {
		if g.open() && query.SelectsIncident(alert.Firing, g.IncidentKey, g.Names.Game, g.Names.Job, g.Sample.Class, g.Sample.Error) {
			top.Add(g)
		}
	}
	return e.resolved.List(query, console.View(top.Sorted(), func(g *group) console.Incident {
		incident := g.view(alert.Firing, now)
		switch {
		case incident.Note != "" || e.awake(now) < g.quietAt():
		case e.holdForJob(g) > 0:
			incident.Note = "Stays open until the job's next good run."
		case e.waiting[g.Sample.Source][g]:
			incident.Note = "Stays open until a good poll has seen the quiet."
		}
		return incident
	}))
}

func (g *group) view(status alert.Status, now time.Time) console.Incident {
	incident := console.Incident{
		Alert: g.alert(status), Source: g.Sample.Source, Stack: g.Sample.Stack, Chart: g.Chart.Until(now, g.tally.Count),
	}
	if g.Covered {
		incident.Note = "Told by the job's job_failed alert."
	}
	return incident
}
