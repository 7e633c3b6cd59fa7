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
	holds := map[side]hold.Hold{}
	// Heartbeat's own hold comes last, and so stands before that of the processor which relays its incident.
	visitHeld(slices.Concat(r.errors, r.failures), func(held console.Held) { holds[sideOf(&held)] = held.Hold })
	words, filter := console.Query{Text: query.Text}, query.Match
	query.Text, query.Match = "", func(a alert.Alert) bool {
		if filter != nil && !filter(a) {
			return false
		}
		h := holds[side{a.IncidentKey, a.Status}]
		texts := append([]string{
			a.Summary, a.LatestError, a.IncidentKey, string(a.Severity), a.ErrorClass, a.Game, a.Job, a.Type,
			a.Host, a.Environment, a.Deployment, a.RunID, a.TraceID, a.NoveltyText(), string(h.Reason), h.Detail,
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
