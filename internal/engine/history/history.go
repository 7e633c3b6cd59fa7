// Package history keeps resolved incidents for the console.
package history

import (
	"maps"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// Limit is how many are kept, however recent the rest.
const Limit = 10_000

// History is a [store.Part]. The zero value is empty.
type History struct {
	store.Table[console.Incident]

	oldestFirst []*console.Incident
}

// Add keeps an incident that has just resolved.
func (h *History) Add(incident console.Incident) {
	h.index()
	if h.Len() >= Limit {
		h.dropOldest()
	}
	h.Put(incident.IncidentKey, &incident)
	h.oldestFirst = append(h.oldestFirst, &incident)
}

// Expire removes what is older than retention, and returns when there will be more, or the zero time.
func (h *History) Expire(now time.Time, retention time.Duration) time.Time {
	for h.index(); h.Len() > 0; h.dropOldest() {
		if at := h.oldestFirst[0].ResolvedAt.Add(retention); at.After(now) {
			return at
		}
	}
	return time.Time{}
}

// List returns the resolved incidents that the query selects, after the open ones.
func (h *History) List(query console.Query, open console.List[console.Incident]) console.List[console.Incident] {
	h.index()
	for _, incident := range slices.Backward(h.oldestFirst) {
		if query.SelectsIncident(incident.Status, incident.IncidentKey, incident.Game, incident.Job, incident.ErrorClass, incident.LatestError) {
			if open.Total++; len(open.Items) < query.Limit {
				open.Items = append(open.Items, *incident)
			}
		}
	}
	return open
}

func (h *History) index() {
	if len(h.oldestFirst) != h.Len() {
		h.oldestFirst = slices.SortedFunc(maps.Values(maps.Collect(h.All())), func(a, b *console.Incident) int {
			return a.ResolvedAt.Compare(b.ResolvedAt)
		})
	}
}

func (h *History) dropOldest() {
	h.Delete(h.oldestFirst[0].IncidentKey)
	h.oldestFirst[0], h.oldestFirst = nil, h.oldestFirst[1:]
}
