package heartbeat

import (
	"cmp"
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	// A node is silent when missedBeats of its check-ins are overdue, and is given up after silentLife.
	missedBeats = 3
	silentLife  = time.Hour
)

type nodeState string

const (
	alive   nodeState = "alive"
	stopped nodeState = "stopped"
	silent  nodeState = "silent"
)

// node is a machine with an agent.
type node struct {
	Name  string        `cbor:"name"`
	State nodeState     `cbor:"state"`
	Every time.Duration `cbor:"every"`
	// Until is when the state runs out.
	Until time.Time `cbor:"until"`
}

var silentNodes = troubleKey(TypeNodeSilent, "")

func (w *Watch) takeBeat(in *arrival) {
	name := w.redactor.Attribute(record.Host, in.Host)
	n := w.nodes.Get(name)
	if n == nil {
		if name == "" || w.nodes.Len() >= w.settings.MaxRegistered {
			w.complain(in, fmt.Errorf("an agent needs a %s, and at most %d are watched (max_registered)", record.Host, w.settings.MaxRegistered))
			return
		}
		n = &node{Name: name}
		for j := range w.everywhere {
			if w.tracks.Get(j.key+name) == nil {
				w.addTrack(j, name, in.now)
			}
		}
	}
	w.clear(silentNodes, name, in.now)
	n.Every = min(max(cmp.Or(in.Schedule.Every, time.Minute), time.Second), checkin.MaxAgentInterval)
	if in.Status == checkin.Stop {
		w.setState(n, stopped, in.now.Add(stopGrace))
	} else {
		w.setState(n, alive, in.now.Add(missedBeats*n.Every))
	}
}

func (w *Watch) setState(n *node, state nodeState, until time.Time) {
	n.State, n.Until = state, until
	w.nodes.Put(n.Name, n)
	w.agenda.Set(n, until)
}

func (n *node) due(w *Watch, now time.Time) {
	if n.State == alive {
		// Nodes that fail together are noticed up to one check-in apart, and the node must outlast that wait.
		w.setState(n, silent, now.Add(max(silentLife, 2*n.Every)))
		w.raise(notice{
			Alert: alert.Alert{Type: TypeNodeSilent, Severity: alert.Error, Summary: "The agent has gone silent"},
			node:  n.Name, fleet: w.nodes.Len(), gather: n.Every, repeat: defaultRepeat,
		}, now)
		return
	}
	w.nodes.Delete(n.Name)
	w.clear(silentNodes, n.Name, now)
	for j := range w.everywhere {
		if t := w.tracks.Get(j.key + n.Name); t != nil {
			w.removeTrack(t, now)
		}
		// A fleet that has died, unlike one that was stopped, is still expected to run its jobs.
		if len(j.tracks) == 0 && n.State == silent {
			w.addTrack(j, "", now)
		}
	}
}
