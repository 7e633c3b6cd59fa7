package incident

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/distinct"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const namedNodes = 5

// A group is the records that share a rule's group_by values, and its incident while one is open.
// It is stored as three rows, so that a batch rewrites only the small one, its tally.
type group struct {
	Rule   string `cbor:"rule"`
	Names  names  `cbor:"names"`
	Sample sample `cbor:"sample"`
	// NodeNames has a few of the nodes that reported last.
	NodeNames []string `cbor:"nodeNames,omitempty"`

	// IncidentKey is empty until the threshold is met. Version is 0 until someone is told.
	IncidentKey string         `cbor:"incidentKey,omitempty"`
	Version     int64          `cbor:"version,omitempty"`
	Severity    alert.Severity `cbor:"severity,omitempty"`
	ToldAt      int64          `cbor:"toldAt,omitempty"`
	ToldCount   int64          `cbor:"toldCount,omitempty"`
	// HeldBack means that a silence covered the last message.
	HeldBack bool `cbor:"heldBack,omitempty"`
	// Covered means that a job_failed alert has spoken for the incident.
	Covered bool          `cbor:"covered,omitempty"`
	Chart   history.Chart `cbor:"chart,omitempty"`

	key   string
	rule  *rule
	tally *tally
	reach *reach
	hash  uint64 // under which the engine finds it
	// due is when the agenda next visits it.
	due       int64
	sampledAt int64
	batch     *batch
}

// names says what a group is about. Its text is redacted.
type names struct {
	Game string `cbor:"game,omitempty"`
	Job  string `cbor:"job,omitempty"`
	// Labels has the other group_by attributes, each key followed by its value.
	Labels []string `cbor:"labels,omitempty"`
}

type tally struct {
	// Count, and the event times First and Last, are those of the open incident.
	Count int64 `cbor:"1,keyasint,omitempty"`
	First int64 `cbor:"2,keyasint,omitempty"`
	Last  int64 `cbor:"3,keyasint,omitempty"`
	// Active is when, on the awake clock, a record last kept the group alive.
	Active int64  `cbor:"4,keyasint,omitempty"`
	Window window `cbor:"5,keyasint,omitempty"`
}

// reach says whom the open incident affects.
type reach struct {
	Players distinct.Sketch `cbor:"players,omitempty"`
	Nodes   distinct.Sketch `cbor:"nodes,omitempty"`
}

// batch is what the current call has added to a group.
type batch struct {
	first, firstFailure int64
	// The newest failure is either a record or an agent's sample.
	newest  int64
	failed  bool
	record  record.Record
	summary *sample
}

func (g *group) open() bool { return g.IncidentKey != "" }

// agree drops a game or job that the group's failures do not all share.
func (n *names) agree(game, job string) (changed bool) {
	if n.Game != "" && n.Game != game {
		n.Game, changed = "", true
	}
	if n.Job != "" && n.Job != job {
		n.Job, changed = "", true
	}
	return changed
}

func (g *group) noteNode(node string) (changed bool) {
	if slices.Contains(g.NodeNames, node) {
		return false
	}
	g.NodeNames = slices.Concat(g.NodeNames[max(0, len(g.NodeNames)+1-namedNodes):], []string{node})
	return true
}

// alert describes the incident as it stands.
func (g *group) alert(status alert.Status) alert.Alert {
	s := g.Sample
	a := alert.Alert{
		Type: g.Rule, Status: status, Severity: g.Severity,
		IncidentKey: g.IncidentKey, Version: g.Version, GroupKey: g.key,
		Game: g.Names.Game, Job: g.Names.Job, ErrorClass: s.Class,
		FirstSeen: time.Unix(0, g.tally.First).UTC(), LatestSeen: time.Unix(0, g.tally.Last).UTC(), Count: g.tally.Count,
		Deployment: s.Deployment, RunID: s.RunID, TraceID: s.TraceID, SpanID: s.SpanID, LatestError: s.Error,
	}
	for label := range slices.Chunk(g.Names.Labels, 2) {
		a.SetLabel(label[0], label[len(label)-1])
	}
	if g.reach != nil {
		a.Affected, a.Nodes = g.reach.Players.Count(), g.reach.Nodes.Count()
		a.NodeNames = g.NodeNames[len(g.NodeNames)-min(len(g.NodeNames), int(a.Nodes)):]
	}
	a.Summary = cmp.Or(g.rule.summary, summarise(a))
	if g.rule.Runbook != "" {
		runbook, _ := g.rule.runbook.Render(a) // What rendered before an error is still the best link there is.
		a.Runbook = redact.Cut(runbook, redact.MaxText)
	}
	return a
}

func summarise(a alert.Alert) string {
	var text string
	switch service := a.Labels[record.Service]; {
	case a.Job != "" && a.Count == 1:
		text = a.Job + " failed once"
	case a.Job != "":
		text = a.Job + " failed " + alert.Plural(a.Count, "time")
	case service != "":
		text = service + " logged " + alert.Plural(a.Count, "error")
	default:
		text = alert.Plural(a.Count, "error")
	}
	if a.Game != "" {
		text += " on " + a.Game
	}
	if a.Nodes > 1 {
		text += " across " + strconv.FormatInt(a.Nodes, 10) + " nodes"
	}
	return text
}
