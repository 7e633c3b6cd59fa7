package incident

import (
	"fmt"
	"slices"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// ReportEventName marks the log record in which an agent sends its summaries.
const ReportEventName = "jobwatch.summary"

// A report is what an agent has counted since its last one. Agents send one at a time, with rising
// numbers, so the gateway need remember only the last number of each to know a repeat.
type report struct {
	Agent  string `cbor:"agent"`
	Node   string `cbor:"node"`
	Number int64  `cbor:"number"`
	// Rules has a digest for each of the agent's rules.
	Rules     map[string]string `cbor:"rules"`
	Summaries []summary         `cbor:"summaries,omitempty"`
}

// summary is one group's part of a report.
type summary struct {
	Rule   string `cbor:"rule"`
	Key    string `cbor:"key"`
	Names  names  `cbor:"names"`
	Sample sample `cbor:"sample"`
	Window window `cbor:"window"`
}

// ruleDigests covers all that decides what an agent counts. Thresholds are the gateway's alone.
func (e *Engine) ruleDigests() map[string]string {
	digests := map[string]string{}
	for _, r := range e.rules {
		digests[r.Name] = alert.GroupKey(string(e.keyed.sum(fmt.Sprintf("%q %q %t %q %d",
			r.Conditions, slices.Sorted(slices.Values(r.GroupBy)), r.Threshold.Ratio > 0, e.config.PlayerAttribute, fingerprint.Version))))
	}
	return digests
}

func (n names) redacted(r redact.Redactor) names {
	clean := names{Game: r.Attribute(record.Game, n.Game), Job: r.Attribute(record.Job, n.Job)}
	for i := 0; i+1 < len(n.Labels); i += 2 {
		clean.Labels = append(clean.Labels, redact.Cut(n.Labels[i], redact.MaxLabel), r.Attribute(n.Labels[i], n.Labels[i+1]))
	}
	return clean
}
