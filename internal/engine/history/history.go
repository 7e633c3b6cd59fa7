// Package history keeps resolved incidents for the console.
package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/durable/retention"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// Limit is how many incidents are kept, however recent the rest.
const Limit = 10_000

// History is a part of a store. Its owner calls Expire at the time that Next returns.
type History struct {
	*retention.Table[resolved]
	texts *annex.Annex
}

// resolved is an incident as it is stored.
type resolved struct {
	alert.Alert
	// Error takes the place of the alert's LatestError, which only rows of earlier releases have.
	Error       annex.Text         `cbor:"error,omitzero"`
	Source      string             `cbor:"source,omitempty"`
	Stack       annex.Text         `cbor:"stack,omitzero"`
	Output      annex.Text         `cbor:"output,omitzero"`
	LoggedError annex.Text         `cbor:"loggedError,omitzero"`
	Joined      string             `cbor:"joined,omitempty"`
	Faults      []string           `cbor:"faults,omitempty"`
	Note        string             `cbor:"note,omitempty"`
	Hold        hold.Hold          `cbor:"hold,omitzero"`
	Timeline    lifecycle.Timeline `cbor:"timeline,omitempty"`
	Chart       Chart              `cbor:"chart,omitempty"`
	Fixed       bool               `cbor:"fixed,omitempty"`
	// Relayed means that another component lists it.
	Relayed bool `cbor:"relayed,omitempty"`
}

// New returns an empty history that keeps each incident for age after it has resolved, and adds it to parts.
func New(age time.Duration, parts map[string]store.Part) *History {
	since := func(r *resolved) time.Time { return r.ResolvedAt }
	h := &History{retention.NewTable(retention.Policy[resolved]{Since: since, Age: age, Limit: Limit}), annex.New("resolved_texts", parts)}
	parts["resolved"] = h
	return h
}

// Add keeps an incident that has just resolved, given the rest of its view.
func (h *History) Add(state *lifecycle.Incident, incident console.Incident) {
	if former := h.Get(incident.IncidentKey); former != nil {
		h.clearTexts(incident.IncidentKey, former)
	}
	r := &resolved{
		Alert: incident.Alert, Source: incident.Source, Joined: incident.Joined,
		Hold: state.Hold, Timeline: slices.Clone(state.Timeline),
		Chart: chartOf(incident.Chart), Faults: incident.Faults,
	}
	r.LatestError = ""
	h.texts.Write(&r.Error, incident.LatestError)
	h.texts.Write(&r.Stack, incident.Stack)
	h.texts.Write(&r.Output, incident.Output)
	h.texts.Write(&r.LoggedError, incident.LoggedError)
	h.Put(incident.IncidentKey, r)
	if h.Len() > Limit {
		h.Expire(incident.ResolvedAt)
	}
}

// AddRelayed is [History.Add] for another component's incident, which only [History.Relayed] returns.
func (h *History) AddRelayed(state *lifecycle.Incident, incident console.Incident) {
	h.Add(state, incident)
	if r := h.Get(incident.IncidentKey); r != nil {
		r.Relayed = true
	}
}

// Relayed returns what [History.AddRelayed] has kept under a key.
func (h *History) Relayed(key string) (_ console.Incident, kept bool) {
	r := h.Get(key)
	if r == nil || !r.Relayed {
		return console.Incident{}, false
	}
	return h.view(r), true
}

// MarkFixed marks the incidents with those keys, if the action says that they are fixed.
// An engine calls it last in an action, when those that were open have resolved.
func (h *History) MarkFixed(keys []string, action alert.Action, now time.Time) {
	for _, key := range keys {
		r := h.Get(key)
		if r == nil || !action.Fixed {
			continue
		}
		r.Fixed, r.Timeline = true, r.Timeline.WithFix(action, r.Version, now)
		h.Put(key, r)
	}
}

// Expire removes the incidents that are too old or too many.
func (h *History) Expire(now time.Time) { h.Table.Expire(now, h.clearTexts) }

func (h *History) clearTexts(_ string, r *resolved) {
	h.texts.Clear(&r.Error, &r.Stack, &r.Output, &r.LoggedError)
}

func (r *resolved) texts() []annex.Text {
	return []annex.Text{r.Error, r.Stack, r.Output, r.LoggedError}
}

func (r *resolved) searchedTexts() []annex.Text { return []annex.Text{r.Error} }

// List returns the open incidents, followed by the resolved ones that the query selects, newest first.
func (h *History) List(query console.Query, open console.List[console.Incident]) console.List[console.Incident] {
	top := console.NewTop(query.Limit-len(open.Items), func(a, b *resolved) int {
		return cmp.Or(b.ResolvedAt.Compare(a.ResolvedAt), b.FirstSeen.Compare(a.FirstSeen), cmp.Compare(a.IncidentKey, b.IncidentKey))
	})
	for r := range annex.ReadAhead(h.texts, h.Rows(), (*resolved).searchedTexts) {
		if !r.Relayed && query.SelectsHold(r.Hold) && h.isSelected(r, query) {
			top.Add(r)
		}
		query.GiveWay.Call()
	}
	past := top.Sorted()
	for r := range annex.ReadAhead(h.texts, slices.Values(past.Items), (*resolved).texts) {
		open.Items = append(open.Items, h.view(r))
	}
	open.Total += past.Total
	return open
}

func (h *History) isSelected(r *resolved, query console.Query) bool {
	var latestError string
	if query.Text != "" {
		latestError = h.alert(r).LatestError
	}
	return query.SelectsIncident(r.Status, r.IncidentKey, r.Game, r.Job, r.ErrorClass, latestError) &&
		query.Matches(func() alert.Alert { return h.alert(r) })
}

func (h *History) alert(r *resolved) alert.Alert {
	a := r.Alert
	a.LatestError = cmp.Or(a.LatestError, h.texts.Read(r.Error))
	return a
}

// Alerts returns the last description of each incident.
func (h *History) Alerts() (alerts []alert.Alert) {
	for r := range annex.ReadAhead(h.texts, h.Rows(), (*resolved).searchedTexts) {
		alerts = append(alerts, h.alert(r))
	}
	return alerts
}

// VisitHeld is for [console.IncidentSource].
func (h *History) VisitHeld(visit func(console.Held)) {
	for key, r := range h.All() {
		if r.Hold.Holds() {
			held := console.HeldOf(key, r.Status, r.Hold, &r.Alert)
			held.Unjoined = r.Joined == "" && !r.Relayed
			if r.Source != "" {
				held.RunID = ""
			}
			visit(held)
		}
	}
}

// Joins returns those of the resolved incidents.
func (h *History) Joins() (joins []console.Join) {
	for key, r := range h.All() {
		if r.Joined != "" && !r.Relayed {
			joins = append(joins, console.Join{Failure: r.Joined, Into: key, Status: alert.Resolved})
		}
	}
	return joins
}

func (h *History) view(r *resolved) console.Incident {
	state := lifecycle.Incident{Key: r.IncidentKey, Version: r.Version, Hold: r.Hold, Timeline: r.Timeline}
	view := state.View(h.alert(r), r.Status)
	view.Source, view.Stack, view.Output, view.Joined, view.Note = r.Source, h.texts.Read(r.Stack), h.texts.Read(r.Output), r.Joined, r.Note
	view.LoggedError, view.Chart, view.Fixed = h.texts.Read(r.LoggedError), r.Chart.view(), r.Fixed
	view.Faults = r.Faults
	if r.Novelty == "" {
		view.Faults = []string{novelty.KeyOf(r.Alert)} // It resolved before there was a memory, and has seeded that.
	}
	return view
}
