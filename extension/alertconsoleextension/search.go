package alertconsoleextension

import (
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// searchingAlerts returns a query that looks for its words in all that an incident's alert and hold say. By
// itself, a source looks only at the few texts that it keeps at hand.
func (r *rows) searchingAlerts(query console.Query) console.Query {
	if query.Text == "" {
		return query
	}
	// Heartbeat does not know which of its incidents are inhibited, so to find those, all are read.
	onlyHeld := !strings.Contains(query.Text, string(hold.Inhibited))
	holds := map[string]string{}
	for _, held := range r.withRelayed(r.list(console.Query{State: query.State, Held: onlyHeld, Limit: noLimit})).Items {
		if held.Hold != nil {
			holds[held.IncidentKey] = string(held.Hold.Reason) + " " + held.Hold.Detail
		}
	}
	words := console.Query{Text: query.Text}
	query.Text, query.Match = "", func(a alert.Alert) bool {
		texts := append([]string{
			a.Summary, a.LatestError, a.IncidentKey, string(a.Severity), a.ErrorClass, a.Game, a.Job, a.Type,
			a.Host, a.Environment, a.Deployment, a.RunID, a.TraceID, holds[a.IncidentKey],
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
