package heartbeat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// The types of the alerts that are not about one job's runs.
const (
	TypeNodeSilent  = "node_silent"
	TypeBadJobsFile = "jobs_file_invalid"
	TypeBadCheckIn  = "checkin_invalid"
)

const (
	// An alert about a job that runs on each node waits this long for the other nodes.
	gatherFailures  = 5 * time.Second
	gatherDeadlines = 100 * time.Millisecond
	namedNodes      = 5
)

// An occurrence is one occurrence of an incident.
type occurrence struct {
	alert.Alert
	// subject and the alert's type identify the incident.
	subject string
	// node is where it occurred, and fleet on how many nodes it could have. Both may be empty.
	node  string
	fleet int
	// gather delays the telling, repeat is the time between reminders, and life, if set, is how
	// long after its last occurrence the incident resolves by itself.
	gather, repeat, life time.Duration
}

// An incident is open from its first occurrence until it resolves.
type incident struct {
	// Alert's summary lacks the game and the nodes.
	Alert alert.Alert     `cbor:"alert"`
	Nodes map[string]bool `cbor:"nodes"`
	Fleet int             `cbor:"fleet,omitempty"`
	Chart history.Chart   `cbor:"chart"`

	ToldAt    time.Time `cbor:"toldAt,omitzero"`
	ToldNodes int       `cbor:"toldNodes,omitempty"`
	TellAt    time.Time `cbor:"tellAt,omitzero"`
	EndAt     time.Time `cbor:"endAt,omitzero"`
	// HeldBack means that a silence covered the last message.
	HeldBack bool `cbor:"heldBack,omitempty"`

	key string
}

func keyOf(alertType, subject string) string { return subject + alertType }

// listOnJob notes on the incident's job, if it is about one, whether it is open.
func (w *Watch) listOnJob(inc *incident, open bool) {
	switch j := w.jobs.Get(strings.TrimSuffix(inc.key, inc.Alert.Type)); {
	case j == nil:
	case open:
		j.incidents = append(j.incidents, inc.Alert.Type)
	default:
		j.incidents = slices.DeleteFunc(j.incidents, func(alertType string) bool { return alertType == inc.Alert.Type })
	}
}

func (w *Watch) raise(n occurrence, now time.Time) {
	key := keyOf(n.Type, n.subject)
	n.LatestSeen = cmp.Or(n.LatestSeen, now).UTC()
	inc := w.incidents.Get(key)
	if inc == nil {
		w.episodes.Set(w.episodes.Get() + 1)
		group := alert.GroupKey(n.Type, n.subject)
		inc = &incident{key: key, Nodes: map[string]bool{}, Alert: alert.Alert{
			Type: n.Type, GroupKey: group, IncidentKey: alert.IncidentKey(n.Type, group, now, w.episodes.Get()), FirstSeen: n.LatestSeen,
		}}
		w.listOnJob(inc, true)
	}
	was := inc.Alert
	inc.Alert, inc.Fleet, inc.Nodes[n.node] = n.Alert, n.fleet, true
	a := &inc.Alert
	a.GroupKey, a.IncidentKey, a.Version, a.Count = was.GroupKey, was.IncidentKey, was.Version, was.Count+1
	a.FirstSeen, a.LatestSeen, a.ScheduledAt = agenda.Earliest(was.FirstSeen, a.LatestSeen), agenda.Latest(was.LatestSeen, a.LatestSeen), a.ScheduledAt.UTC()
	inc.Chart = inc.Chart.With(now, a.Count)
	if n.life > 0 {
		inc.EndAt = now.Add(n.life)
	}

	switch {
	case a.Version == 0 || len(inc.Nodes) >= 2*inc.ToldNodes || w.silences.Lifted(inc.HeldBack, inc.ToldAt, now, inc.firing):
		inc.TellAt = agenda.Earliest(inc.TellAt, now.Add(n.gather))
	case n.repeat > 0 && !w.silences.Cover(now, now, inc.firing):
		inc.TellAt = agenda.Earliest(inc.TellAt, agenda.Latest(inc.ToldAt.Add(n.repeat), now.Add(n.gather)))
	}
	inc.due(w, now)
}

func (inc *incident) due(w *Watch, now time.Time) {
	if !inc.TellAt.IsZero() && !now.Before(inc.TellAt) {
		inc.ToldAt, inc.ToldNodes, inc.TellAt = now, len(inc.Nodes), time.Time{}
		w.tell(inc, alert.Firing)
		inc.HeldBack = w.silences.Cover(now, now, inc.firing)
	}
	if !inc.EndAt.IsZero() && !now.Before(inc.EndAt) {
		w.resolve(inc, now)
		return
	}
	w.incidents.Put(inc.key, inc)
	w.agenda.Set(inc, agenda.Earliest(inc.TellAt, inc.EndAt))
}

func (w *Watch) tell(inc *incident, status alert.Status) {
	inc.Alert.Version++
	w.Stats.Alerts++
	w.emit(inc.alert(status))
}

// clear notes that a node has recovered. The incident resolves with its last node.
func (w *Watch) clear(key, node string, now time.Time) {
	switch inc := w.incidents.Get(key); {
	case inc == nil || !inc.Nodes[node]:
	case len(inc.Nodes) > 1:
		if inc.Alert.Version == 0 && inc.Alert.Type != TypeNodeSilent {
			// Its failure is still news, though it recovered while the others were awaited.
			inc.TellAt = now
			inc.due(w, now)
		}
		delete(inc.Nodes, node)
		w.incidents.Put(key, inc)
	default:
		if inc.Alert.Version == 0 && inc.Alert.Type != TypeNodeSilent {
			w.tell(inc, alert.Firing)
		}
		w.resolve(inc, now)
	}
}

func (w *Watch) moveToNode(key, from, to string) {
	if inc := w.incidents.Get(key); inc != nil && inc.Nodes[from] {
		delete(inc.Nodes, from)
		inc.Nodes[to] = true
		w.incidents.Put(key, inc)
	}
}

func (w *Watch) resolve(inc *incident, now time.Time) {
	if inc.Alert.Version > 0 {
		w.tell(inc, alert.Resolved)
		past := inc.view(alert.Resolved, now)
		past.ResolvedAt = now
		w.resolved.Add(past)
	}
	w.listOnJob(inc, false)
	w.incidents.Delete(inc.key)
	w.agenda.Remove(inc)
}

func (inc *incident) firing() alert.Alert { return inc.alert(alert.Firing) }

func (inc *incident) alert(status alert.Status) alert.Alert {
	a := inc.Alert
	a.Status = status
	preposition := " on "
	if inc.Fleet > 0 && !inc.Nodes[""] {
		a.Nodes, a.NodeNames = int64(len(inc.Nodes)), slices.Sorted(maps.Keys(inc.Nodes))[:min(len(inc.Nodes), namedNodes)]
		if status == alert.Resolved {
			a.Nodes, a.NodeNames = max(a.Nodes, int64(inc.ToldNodes)), nil
		}
		a.Summary, preposition = fmt.Sprintf("%s on %d of %s", a.Summary, a.Nodes, alert.Plural(max(int64(inc.Fleet), a.Nodes), "node")), " of "
	}
	if a.Game != "" {
		a.Summary += preposition + a.Game
	}
	return a
}

func (inc *incident) view(status alert.Status, now time.Time) console.Incident {
	return console.Incident{Alert: inc.alert(status), Chart: inc.Chart.Until(now, inc.Alert.Count)}
}
