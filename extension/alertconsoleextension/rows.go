package alertconsoleextension

import (
	"cmp"
	"math"
	"slices"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// noLimit asks for a whole list.
const noLimit = math.MaxInt32

// A row is an incident as the console lists it. A failed run and its errors are one row, though
// heartbeat and the incident processor each have their own.
type row struct {
	console.Incident
	source component.ID
	// failure is heartbeat's side of a row that has two.
	failure *row
}

func compareRows(a, b row) int { return console.CompareIncidents(&a.Incident, &b.Incident) }

// keys returns the incident keys under which it may have been sent.
func (r row) keys() []string {
	if r.Joined == "" || r.Joined == r.IncidentKey {
		return []string{r.IncidentKey}
	}
	return []string{r.IncidentKey, r.Joined}
}

// with returns the row with heartbeat's side added. Heartbeat's other decisions are left out: its
// telling only passed the failure on to this row's source.
func (r row) with(failure row) row {
	r.failure, r.Joined = &failure, failure.IncidentKey
	kept := slices.DeleteFunc(slices.Clone(failure.Timeline), func(d console.Decision) bool { return d.Kind != "opened" && d.Kind != "held" })
	// Within one millisecond, the failure came before its joining.
	r.Timeline = append(kept, r.Timeline...)
	slices.SortStableFunc(r.Timeline, func(a, b console.Decision) int { return a.At.Compare(b.At) })
	r.Hold = cmp.Or(r.Hold, failure.Hold)
	return r
}

// otherHold returns the hold on heartbeat's side if that has another reason than the row's, or nil.
func (r row) otherHold() *console.Hold {
	if r.failure == nil || r.failure.Hold == nil || r.failure.Hold.Reason == r.Hold.Reason {
		return nil
	}
	return r.failure.Hold
}

// rows lists the incidents of all sources. It knows which belong together as of its making, and so
// serves one request.
type rows struct {
	// errors has the sources that join failures to their errors, and failures the rest.
	errors, failures []console.IncidentSource
	// joins is by heartbeat's key.
	joins map[string]console.Join
	// paired has both keys of each of the pairs.
	pairs  []pair
	paired map[string]bool
}

func (s *sources) rows() *rows {
	r := &rows{joins: map[string]console.Join{}, paired: map[string]bool{}}
	for _, source := range sourcesOf[console.IncidentSource](s) {
		joiner, ok := source.(console.Joiner)
		if !ok {
			r.failures = append(r.failures, source)
			continue
		}
		r.errors = append(r.errors, source)
		for _, join := range joiner.Joins() {
			if _, known := r.joins[join.Failure]; !known {
				r.joins[join.Failure] = join
			}
		}
	}
	r.pairHeld()
	return r
}

// standsAlone reports whether an incident of heartbeat's is a row of its own.
func (r *rows) standsAlone(status alert.Status, key string) bool {
	join, joined := r.joins[key]
	return !r.paired[key] && (!joined || join.Status == alert.Resolved && status == alert.Firing)
}

// list returns the rows that the query selects, as far as its limit. Those that a source has joined
// lack heartbeat's side until they are completed.
func (r *rows) list(query console.Query) console.List[row] {
	errorsQuery, failuresQuery := query, query
	errorsQuery.Keys = func(status alert.Status, key string) bool { return !r.paired[key] && query.SelectsKey(status, key) }
	failuresQuery.Keys = func(status alert.Status, key string) bool {
		return r.standsAlone(status, key) && query.SelectsKey(status, key)
	}
	return merge([]console.List[row]{listRows(r.errors, errorsQuery), listRows(r.failures, failuresQuery), r.listPairs(query)}, query.Limit, compareRows)
}

// complete adds heartbeat's side to the rows that lack it.
func (r *rows) complete(list console.List[row]) console.List[row] {
	list = r.withRelayed(list)
	wanted := map[string]bool{}
	for _, item := range list.Items {
		if item.Joined != "" && item.failure == nil {
			wanted[item.Joined] = true
		}
	}
	if len(wanted) == 0 {
		return list
	}
	failures := map[string]row{}
	for _, failure := range listRows(r.failures, byKeys(wanted)).Items {
		failures[failure.IncidentKey] = failure
	}
	return console.View(list, func(item row) row {
		if failure, found := failures[item.Joined]; found && item.failure == nil {
			return item.with(failure)
		}
		return item
	})
}

// find returns the completed rows that have any of the keys, on either side.
func (r *rows) find(keys ...string) console.List[row] {
	wanted := map[string]bool{}
	for _, key := range keys {
		wanted[key] = true
		if join, joined := r.joins[key]; joined {
			wanted[join.Into] = true
		}
	}
	return r.complete(r.list(byKeys(wanted)))
}

// search returns the completed rows of which either side meets the query. Unlike list, it also goes
// by heartbeat's side of a resolved row.
func (r *rows) search(query console.Query) console.List[row] {
	own := r.list(query)
	var keys []string
	for _, item := range slices.Concat(own.Items, listRows(r.failures, query).Items) {
		keys = append(keys, item.IncidentKey)
	}
	found := r.find(keys...)
	return console.List[row]{Total: max(own.Total, found.Total), Items: found.Items[:min(len(found.Items), query.Limit)]}
}

// get returns the row that has the key, as its own if there is such a one.
func (r *rows) get(key string) (_ row, found bool) {
	items := r.find(key).Items
	if len(items) == 0 {
		return row{}, false
	}
	return items[max(0, slices.IndexFunc(items, func(item row) bool { return item.IncidentKey == key }))], true
}

func byKeys(wanted map[string]bool) console.Query {
	// An incident that has opened again under its key is there twice.
	return console.Query{Limit: 2 * len(wanted), Keys: func(_ alert.Status, key string) bool { return wanted[key] }}
}

func listRows(sources []console.IncidentSource, query console.Query) console.List[row] {
	var lists []console.List[row]
	for _, source := range sources {
		lists = append(lists, console.View(source.Incidents(query), func(incident console.Incident) row {
			return row{Incident: incident, source: source.ID()}
		}))
	}
	return merge(lists, query.Limit, compareRows)
}
