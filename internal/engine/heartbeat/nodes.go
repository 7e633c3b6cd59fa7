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
	// A node is silent when missedCheckIns of its check-ins are overdue, and is given up after silentNodeLife.
	missedCheckIns = 3
	silentNodeLife = time.Hour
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

var silentNodes = keyOf(alert.TypeNodeSilent, "")

func (w *Watch) takeAgentCheckIn(in *arrival) {
	name := w.redactor.Attribute(record.Host, in.Host)
	n := w.nodes.Get(name)
	if n == nil {
		if name == "" || w.nodes.Len() >= w.settings.MaxRegistered {
			w.raiseBadCheckIn(in, fmt.Errorf("an agent needs a %s, and at most %d are watched (max_registered)", record.Host, w.settings.MaxRegistered))
			return
		}
		n = w.addNode(name, in.now)
	}
	w.clear(silentNodes, name, in.now)
	n.Every = min(max(cmp.Or(in.Schedule.Every, time.Minute), time.Second), checkin.MaxAgentInterval)
	if in.Status == checkin.Stop {
		w.setState(n, stopped, in.now.Add(stopGrace))
	} else {
		w.setState(n, alive, in.now.Add(missedCheckIns*n.Every))
	}
}

// addNode expects the node to run every job that runs on each.
func (w *Watch) addNode(name string, now time.Time) *node {
	n := &node{Name: name}
	w.nodes.Put(name, n)
	for j := range w.eachNodeJobs {
		if inst := w.instances.Get(j.key + name); inst != nil {
			w.save(inst) // Its host now has an agent, so it must not expire.
		} else {
			w.addInstance(j, name, now)
		}
	}
	return n
}

func (w *Watch) setState(n *node, state nodeState, until time.Time) {
	n.State, n.Until = state, until
	w.nodes.Put(n.Name, n)
	w.agenda.Set(n, until)
}

func (n *node) due(w *Watch, now time.Time) {
	if n.State == alive {
		// Nodes that fail together fall silent up to one interval apart, so the alert waits that long for
		// the others. The node must not be given up during the wait.
		w.setState(n, silent, now.Add(max(silentNodeLife, 2*n.Every)))
		w.raise(occurrence{
			Alert: alert.Alert{Type: alert.TypeNodeSilent, Severity: alert.Error, Summary: "The agent has gone silent"},
			node:  n.Name, fleet: w.nodes.Len(), gather: n.Every, repeat: defaultRepeat,
		}, now)
		return
	}
	w.nodes.Delete(n.Name)
	w.clear(silentNodes, n.Name, now)
	for j := range w.eachNodeJobs {
		if inst := w.instances.Get(j.key + n.Name); inst != nil {
			w.removeInstance(inst, now)
		}
		// A fleet that has died, unlike one that was stopped, is still expected to run its jobs.
		if len(j.instances) == 0 && n.State == silent {
			w.addInstance(j, "", now)
		}
	}
}
