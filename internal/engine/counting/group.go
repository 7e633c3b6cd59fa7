package counting

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/engine/distinct"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const namedNodes = 5

// A Group is the records that share a rule's group_by values. It is stored as three rows, so that a
// batch rewrites only the small one, its tally.
type Group struct {
	Rule   string     `cbor:"rule"`
	Names  Names      `cbor:"names"`
	Sample keptSample `cbor:"sample"`
	// Why is what the sample says went wrong, in one line.
	Why string `cbor:"why,omitempty"`
	// NodeNames has a few of the nodes that reported last.
	NodeNames []string `cbor:"nodeNames,omitempty"`
	// Breached means that the threshold has been met, and that every failure since is in the tally.
	Breached bool `cbor:"breached,omitempty"`

	key       string
	rule      *rule
	tally     *Tally
	affected  *affected
	hash      uint64 // under which the counter finds it
	sampledAt int64
	batch     *batch
}

// Names says what a group is about. Its text is redacted.
type Names struct {
	Game string `cbor:"game,omitempty"`
	Job  string `cbor:"job,omitempty"`
	// Labels has the other group_by attributes, each key followed by its value.
	Labels []string `cbor:"labels,omitempty"`
	// Fault is the key that the group would have without its deployment, if group_by has that.
	Fault string `cbor:"fault,omitempty"`
	// Pseudonyms is [alert.Alert.Pseudonyms]. Those of an agent mean nothing to its gateway.
	Pseudonyms map[string]string `cbor:"pseudonyms,omitempty"`
}

// Tally is the part of a group that each batch changes.
type Tally struct {
	// Count, and the event times First and Last, are those of the failures since the breach began.
	Count int64 `cbor:"1,keyasint,omitempty"`
	First int64 `cbor:"2,keyasint,omitempty"`
	Last  int64 `cbor:"3,keyasint,omitempty"`
	// Active is when a record last kept the group alive.
	Active clock.Awake `cbor:"4,keyasint,omitempty"`
	Window Window      `cbor:"5,keyasint,omitempty"`
	// Fatal means that one of its failures was a fatal record.
	Fatal bool `cbor:"6,keyasint,omitempty"`
}

// affected says whom the tallied failures have hit.
type affected struct {
	Players distinct.Sketch `cbor:"players,omitempty"`
	Nodes   distinct.Sketch `cbor:"nodes,omitempty"`
}

// Key names the group for ever, on every node.
func (g *Group) Key() string { return g.key }

// FaultKey names what fails in the group, on any deployment.
func (g *Group) FaultKey() string { return cmp.Or(g.Names.Fault, g.key) }

// Config returns the group's rule.
func (g *Group) Config() *Rule { return &g.rule.Rule }

// Tally returns the group's counts, which the caller must not change.
func (g *Group) Tally() *Tally { return g.tally }

// Nodes returns the [NodeID] of each node that has reported a tallied failure, up to [distinct.Exact].
func (g *Group) Nodes() []uint32 {
	if g.affected == nil {
		return nil
	}
	return g.affected.Nodes
}

func (n Names) label(key string) string {
	for label := range slices.Chunk(n.Labels, 2) {
		if label[0] == key {
			return label[len(label)-1]
		}
	}
	return ""
}

func (n *Names) setPseudonym(key, pseudonym string) {
	if !redact.HasPseudonym(pseudonym) {
		return
	}
	if n.Pseudonyms == nil {
		n.Pseudonyms = map[string]string{}
	}
	n.Pseudonyms[key] = pseudonym
}

// dropDiffering drops a game or job that another of the group's failures does not share.
func (n *Names) dropDiffering(game, job string) (changed bool) {
	if n.Game != "" && n.Game != game {
		n.Game, changed = "", true
	}
	if n.Job != "" && n.Job != job {
		n.Job, changed = "", true
	}
	return changed
}

func (n Names) redacted(r redact.Redactor) Names {
	clean := Names{Game: r.Attribute(record.Game, n.Game), Job: r.Attribute(record.Job, n.Job), Fault: redact.Cut(n.Fault, redact.MaxLabel)}
	for i := 0; i+1 < len(n.Labels); i += 2 {
		clean.Labels = append(clean.Labels, redact.Cut(n.Labels[i], redact.MaxLabel), r.Attribute(n.Labels[i], n.Labels[i+1]))
	}
	return clean
}

// Alert describes the group as it stands, without an incident's key, version and status.
func (g *Group) Alert() alert.Alert {
	a := g.Outline()
	a.LatestError = g.LatestError()
	return a
}

// Outline is [Group.Alert] without the latest error, which may take a read.
func (g *Group) Outline() alert.Alert {
	s := g.Sample
	a := alert.Alert{
		Type: g.Rule, Severity: g.rule.Severity, GroupKey: g.key, Game: g.Names.Game, Job: g.Names.Job, ErrorClass: s.Class,
		FirstSeen: time.Unix(0, g.tally.First).UTC(), LatestSeen: time.Unix(0, g.tally.Last).UTC(), Count: g.tally.Count,
		Deployment: s.Deployment, RunID: s.RunID, TraceID: s.TraceID, SpanID: s.SpanID,
		Pseudonyms: g.Names.Pseudonyms, FaultKey: g.FaultKey(),
	}
	a.Labels = maps.Clone(g.rule.labels)
	for label := range slices.Chunk(g.Names.Labels, 2) {
		a.SetLabel(label[0], label[len(label)-1])
	}
	if g.affected != nil {
		a.Affected, a.Nodes = g.affected.Players.Count(), g.affected.Nodes.Count()
		a.NodeNames = g.NodeNames[len(g.NodeNames)-min(len(g.NodeNames), int(a.Nodes)):]
	}
	a.SetPlace(s.Host, s.Environment)
	a.Summary = cmp.Or(g.rule.summary, g.Headline(a))
	return a
}

// Runbook returns the rule's runbook for an alert about the group, or "".
func (g *Group) Runbook(a alert.Alert) string {
	if g.rule.Runbook == "" {
		return ""
	}
	runbook, _ := g.rule.runbook.Render(a) // What rendered before an error is still the best link there is.
	return redact.Cut(runbook, redact.MaxText)
}
