package alertconsoleextension

import (
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// searchingAlerts returns a query that looks for its words in all that an incident's alert says. By
// itself, a source looks only at the few texts that it keeps at hand.
func searchingAlerts(query console.Query) console.Query {
	if query.Text == "" {
		return query
	}
	words := console.Query{Text: query.Text}
	query.Text, query.Match = "", func(a alert.Alert) bool {
		texts := append([]string{
			a.Summary, a.LatestError, a.IncidentKey, string(a.Severity), a.ErrorClass, a.Game, a.Job, a.Type,
			a.Host, a.Environment, a.Deployment, a.RunID, a.TraceID,
		}, a.NodeNames...)
		for name, value := range a.Labels {
			texts = append(texts, name+"="+value)
		}
		return words.Selects(string(a.Status), texts...)
	}
	return query
}

// withoutWordsOf leaves out of a search the words that every row of a destination shows.
func withoutWordsOf(destination, search string) string {
	shown := []string{"message", "to", strings.ToLower(destination)}
	return strings.Join(slices.DeleteFunc(strings.Fields(search), func(word string) bool { return slices.Contains(shown, word) }), " ")
}
