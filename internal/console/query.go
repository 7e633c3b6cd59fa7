package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// Query selects the start of a list. Empty fields select everything.
type Query struct {
	// State is an incident's status, or the state of a job or delivery.
	State string
	// Text has words in lower case, each of which must occur in an item's state or one of its texts.
	Text string
	// Incident is an incident key, and Key a delivery's.
	Incident, Key string
	// Match, if set, must hold for an incident, a group, or a job's name, game and labels.
	Match func(alert.Alert) bool
	// Keys, if set, must hold for an incident. Unlike Match, it needs no alert to be built.
	Keys func(status alert.Status, key string) bool
	// Held selects the incidents that their source holds.
	Held  bool
	Limit int
	// Skip and Outline spare an [Outbox] reads from storage: it leaves out the first Skip of the
	// Limit items, and in outline a delivery need have only its key, destination, state, times and its alert's key and status.
	// A [JobSource] obeys both too. Jobs in outline have only their id, name and game, and are in the order
	// of their names, which holds from one page to the next.
	Skip    int
	Outline bool
	// GiveWay is set by a component for its own engine.
	GiveWay GiveWay
}

// GiveWay lets a component take input in the middle of a long list, whose items may change meanwhile.
type GiveWay func()

// Call is for after each item. It does nothing on nil.
func (g GiveWay) Call() {
	if g != nil {
		g()
	}
}

// List is the first items that a query selects, and the number of them all.
type List[T any] struct {
	Total int `json:"total"`
	Items []T `json:"items"`
}

// Selects reports whether an item in that state and with those texts is asked for.
func (q Query) Selects(state string, texts ...string) bool {
	if q.State != "" && q.State != state {
		return false
	}
	for word := range strings.FieldsSeq(q.Text) {
		has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
		if !has(state) && !slices.ContainsFunc(texts, has) {
			return false
		}
	}
	return true
}

// SelectsIncident is [Query.Selects] for an incident.
func (q Query) SelectsIncident(status alert.Status, key string, texts ...string) bool {
	return (q.Incident == "" || q.Incident == key) && q.SelectsKey(status, key) && q.Selects(string(status), append(texts, key)...)
}

// SelectsKey applies Keys.
func (q Query) SelectsKey(status alert.Status, key string) bool {
	return q.Keys == nil || q.Keys(status, key)
}

// SelectsHold applies Held.
func (q Query) SelectsHold(h hold.Hold) bool { return !q.Held || h.Holds() }

// Matches applies Match to an alert, which it builds only if there is one.
func (q Query) Matches(build func() alert.Alert) bool { return q.Match == nil || q.Match(build()) }

// Top gathers the first items of an order, without keeping or sorting the rest.
type Top[T any] struct {
	List[T]
	limit   int
	compare func(a, b T) int
	cut     bool // Items[limit-1] is the last of limit sorted items
}

// NewTop returns an empty Top that keeps limit items.
func NewTop[T any](limit int, compare func(a, b T) int) *Top[T] {
	return &Top[T]{limit: limit, compare: compare}
}

// Add offers an item.
func (t *Top[T]) Add(item T) {
	t.Total++
	if t.limit == 0 || t.cut && t.compare(item, t.Items[t.limit-1]) >= 0 {
		return
	}
	t.Items = append(t.Items, item)
	if len(t.Items) >= 2*t.limit {
		t.Sorted()
		t.cut = true
	}
}

// Sorted returns the first items, in order.
func (t *Top[T]) Sorted() List[T] {
	slices.SortFunc(t.Items, t.compare)
	t.Items = t.Items[:min(len(t.Items), t.limit)]
	return t.List
}

// View turns a list of a component's own items into what the console shows.
func View[T, V any](list List[T], view func(T) V) List[V] {
	views := make([]V, len(list.Items))
	for i, item := range list.Items {
		views[i] = view(item)
	}
	return List[V]{Total: list.Total, Items: views}
}

// CompareIncidents puts open incidents first, the more severe before the less, and then the newest.
func CompareIncidents(a, b *Incident) int {
	if a.Status != b.Status {
		return cmp.Compare(a.Status, b.Status)
	}
	return cmp.Or(b.ResolvedAt.Compare(a.ResolvedAt), b.Severity.Compare(a.Severity),
		b.FirstSeen.Compare(a.FirstSeen), cmp.Compare(a.IncidentKey, b.IncidentKey))
}

// CompareJobs puts failing jobs first, and then goes by name.
func CompareJobs(a, b Job) int {
	if failing := a.State == JobFailing; failing != (b.State == JobFailing) {
		if failing {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Game, b.Game))
}
