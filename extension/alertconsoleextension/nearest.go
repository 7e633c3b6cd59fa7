package alertconsoleextension

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const maxNearest = 5

// nearest returns the known keys and matchers that differ least from those of a question.
func (c *alertConsole) nearest(q question, rows *rows) []string {
	asked := []string{q.key, "job=" + q.key}
	if q.key == "" {
		asked = nil
		for name, pattern := range q.match {
			for _, value := range pattern.Is {
				asked = append(asked, name+"="+value)
			}
		}
	}
	distances := map[string]int{}
	for name := range c.knownNames(rows) {
		for _, text := range asked {
			if distance, near := distance(text, name); near && !slices.Contains(asked, name) {
				distances[name] = distance
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	return names[:min(len(names), maxNearest)]
}

// distance takes a name to be near if it begins with what was asked, or differs in a third of that at most.
func distance(asked, name string) (edits int, near bool) {
	asked, name = strings.ToLower(redact.Cut(asked, redact.MaxLabel)), strings.ToLower(name)
	edits = levenshtein.ComputeDistance(asked, name)
	return edits, edits <= len(asked)/3 || strings.HasPrefix(name, asked)
}

// knownNames returns the keys and matchers of the first incidents, groups and jobs.
func (c *alertConsole) knownNames(rows *rows) map[string]bool {
	names, query := map[string]bool{}, console.Query{Limit: consoleapi.MaxLimit}
	add := func(a alert.Alert) {
		for _, field := range slices.AppendSeq([]string{"job", "game", "type", "errorClass", "deployment"}, maps.Keys(a.Labels)) {
			if value := a.Text(field); value != "" {
				names[field+"="+value] = true
			}
		}
	}
	for _, r := range rows.list(query).Items {
		names[r.IncidentKey] = true
		add(r.Alert)
	}
	for _, group := range c.sources.groups(query).Items {
		add(group.Alert)
	}
	for _, job := range c.sources.jobs(query).Items {
		add(alert.Alert{Job: job.Name, Game: job.Game})
	}
	return names
}
