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

// A notice is one occurrence of a trouble.
type notice struct {
	alert.Alert
	// subject and the alert's type identify the trouble.
	subject string
	// node is where it occurred, and fleet on how many nodes it could have. Both may be empty.
	node  string
	fleet int
	// gather delays the telling, repeat is the time between reminders, and life, if set, is how
	// long after its last occurrence the trouble resolves by itself.
	gather, repeat, life time.Duration
}

// A trouble is an open incident.
type trouble struct {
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

func troubleKey(alertType, subject string) string { return subject + alertType }

// listTrouble notes on the trouble's job, if it is about one, whether it is open.
func (w *Watch) listTrouble(t *trouble, open bool) {
	switch j := w.jobs.Get(strings.TrimSuffix(t.key, t.Alert.Type)); {
	case j == nil:
	case open:
		j.troubles = append(j.troubles, t.Alert.Type)
	default:
		j.troubles = slices.DeleteFunc(j.troubles, func(alertType string) bool { return alertType == t.Alert.Type })
	}
}

func (w *Watch) raise(n notice, now time.Time) {
	key := troubleKey(n.Type, n.subject)
	n.LatestSeen = cmp.Or(n.LatestSeen, now).UTC()
	t := w.troubles.Get(key)
	if t == nil {
		w.episodes.Set(w.episodes.Get() + 1)
		group := alert.GroupKey(n.Type, n.subject)
		t = &trouble{key: key, Nodes: map[string]bool{}, Alert: alert.Alert{
			Type: n.Type, GroupKey: group, IncidentKey: alert.IncidentKey(n.Type, group, now, w.episodes.Get()), FirstSeen: n.LatestSeen,
		}}
		w.listTrouble(t, true)
	}
	was := t.Alert
	t.Alert, t.Fleet, t.Nodes[n.node] = n.Alert, n.fleet, true
	a := &t.Alert
	a.GroupKey, a.IncidentKey, a.Version, a.Count = was.GroupKey, was.IncidentKey, was.Version, was.Count+1
	a.FirstSeen, a.LatestSeen, a.ScheduledAt = agenda.Earliest(was.FirstSeen, a.LatestSeen), agenda.Latest(was.LatestSeen, a.LatestSeen), a.ScheduledAt.UTC()
	if t.Chart = t.Chart.With(now, a.Count); n.life > 0 {
		t.EndAt = now.Add(n.life)
	}

	switch {
	case a.Version == 0 || len(t.Nodes) >= 2*t.ToldNodes || w.silences.Lifted(t.HeldBack, t.ToldAt, now, t.firing):
		t.TellAt = agenda.Earliest(t.TellAt, now.Add(n.gather))
	case n.repeat > 0 && !w.silences.Cover(now, now, t.firing):
		t.TellAt = agenda.Earliest(t.TellAt, agenda.Latest(t.ToldAt.Add(n.repeat), now.Add(n.gather)))
	}
	t.due(w, now)
}

func (t *trouble) due(w *Watch, now time.Time) {
	if !t.TellAt.IsZero() && !now.Before(t.TellAt) {
		t.ToldAt, t.ToldNodes, t.TellAt = now, len(t.Nodes), time.Time{}
		w.tell(t, alert.Firing)
		t.HeldBack = w.silences.Cover(now, now, t.firing)
	}
	if !t.EndAt.IsZero() && !now.Before(t.EndAt) {
		w.resolve(t, now)
		return
	}
	w.troubles.Put(t.key, t)
	w.agenda.Set(t, agenda.Earliest(t.TellAt, t.EndAt))
}

func (w *Watch) tell(t *trouble, status alert.Status) {
	t.Alert.Version++
	w.Stats.Alerts++
	w.emit(t.alert(status))
}

// clear notes that a node is over a trouble, which resolves with its last node.
func (w *Watch) clear(key, node string, now time.Time) {
	switch t := w.troubles.Get(key); {
	case t == nil || !t.Nodes[node]:
	case len(t.Nodes) > 1:
		if t.Alert.Version == 0 && t.Alert.Type != TypeNodeSilent {
			// Its failure is still news, though it recovered while the others were awaited.
			t.TellAt = now
			t.due(w, now)
		}
		delete(t.Nodes, node)
		w.troubles.Put(key, t)
	default:
		if t.Alert.Version == 0 && t.Alert.Type != TypeNodeSilent {
			w.tell(t, alert.Firing)
		}
		w.resolve(t, now)
	}
}

func (w *Watch) handOver(key, from, to string) {
	if t := w.troubles.Get(key); t != nil && t.Nodes[from] {
		delete(t.Nodes, from)
		t.Nodes[to] = true
		w.troubles.Put(key, t)
	}
}

func (w *Watch) resolve(t *trouble, now time.Time) {
	if t.Alert.Version > 0 {
		w.tell(t, alert.Resolved)
		incident := t.view(alert.Resolved, now)
		incident.ResolvedAt = now
		w.resolved.Add(incident)
	}
	w.listTrouble(t, false)
	w.troubles.Delete(t.key)
	w.agenda.Remove(t)
}

func (t *trouble) firing() alert.Alert { return t.alert(alert.Firing) }

func (t *trouble) alert(status alert.Status) alert.Alert {
	a := t.Alert
	a.Status = status
	preposition := " on "
	if t.Fleet > 0 && !t.Nodes[""] {
		if a.Nodes, a.NodeNames = int64(len(t.Nodes)), slices.Sorted(maps.Keys(t.Nodes))[:min(len(t.Nodes), namedNodes)]; status == alert.Resolved {
			a.Nodes, a.NodeNames = max(a.Nodes, int64(t.ToldNodes)), nil
		}
		a.Summary, preposition = fmt.Sprintf("%s on %d of %s", a.Summary, a.Nodes, alert.Plural(max(int64(t.Fleet), a.Nodes), "node")), " of "
	}
	if a.Game != "" {
		a.Summary += preposition + a.Game
	}
	return a
}

func (t *trouble) view(status alert.Status, now time.Time) console.Incident {
	return console.Incident{Alert: t.alert(status), Chart: t.Chart.Until(now, t.Alert.Count)}
}
