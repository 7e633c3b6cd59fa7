// Package sample has the two servers that stand on either side of jobwatch in the demo and in
// tests: a game's error API and a webhook.
package sample

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Row is one failure, in the shape that log_poll reads by default.
type Row struct {
	ID         string    `json:"id"`
	OccurredAt time.Time `json:"occurredAt"`
	Game       string    `json:"game,omitempty"`
	Job        string    `json:"job,omitempty"`
	ErrorClass string    `json:"errorClass,omitempty"`
	Message    string    `json:"message,omitempty"`
	Deployment string    `json:"deployment,omitempty"`
}

// GameAPI answers with the rows that occurred at or after the `from` parameter. The zero value has none.
type GameAPI struct {
	mu    sync.Mutex
	rows  []Row
	froms []time.Time
}

// Add makes rows visible, all at once.
func (a *GameAPI) Add(rows ...Row) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rows = append(a.rows, rows...)
}

// Clear removes every row.
func (a *GameAPI) Clear() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rows = nil
}

// Polls returns the `from` of each request so far.
func (a *GameAPI) Polls() []time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clip(a.froms)
}

func (a *GameAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	from, err := time.Parse(time.RFC3339, r.URL.Query().Get("from"))
	if err != nil {
		http.Error(w, "from must be an RFC 3339 time", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(a.poll(from)) // It fails only when the poller has gone.
}

func (a *GameAPI) poll(from time.Time) []Row {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.froms = append(a.froms, from)
	page := []Row{}
	for _, row := range a.rows {
		if !row.OccurredAt.Before(from) {
			page = append(page, row)
		}
	}
	return page
}
