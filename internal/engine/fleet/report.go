// Package fleet is the two ends of the way from a node to its gateway: the agent, which sums up its
// groups in numbered reports, and the gateway, which counts each report once.
package fleet

import (
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
)

// ReportEventName marks the log record in which an agent sends its summaries.
const ReportEventName = "jobwatch.summary"

// A report is what an agent has counted since its last one. Agents send one at a time, with rising
// numbers, so the gateway need remember only the last number of each run to know a repeat.
type report struct {
	Agent  string `cbor:"agent"`
	Node   string `cbor:"node"`
	Number int64  `cbor:"number"`
	// Run is new at each start, so it tells apart agents that were cloned with their store and name.
	// First is the number of the run's first report. An agent of 0.1.0 sends neither.
	Run   string `cbor:"run,omitempty"`
	First int64  `cbor:"first,omitempty"`
	// Rules has a digest for each of the agent's rules.
	Rules map[string]string `cbor:"rules"`
	// Thresholds is a digest of them, from an agent that takes them to be the gateway's.
	Thresholds string             `cbor:"thresholds,omitempty"`
	Summaries  []counting.Summary `cbor:"summaries,omitempty"`
}

func mustEncode(value any) []byte {
	data, err := store.Marshal(value)
	if err != nil {
		panic(err) // Reports hold only numbers, text and lists of them.
	}
	return data
}
