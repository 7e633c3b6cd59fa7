package fleet

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
)

const (
	// Names are forgotten this often, which bounds their number. Clashing agents soon report again.
	namesLife = 24 * time.Hour
	maxNames  = 100_000
)

// span is the numbers that one run of an agent has used so far.
type span struct {
	run         string
	first, last int64
}

// names notices agents that run at once under one name. Reports are numbered by the clock, so the
// runs of one agent follow each other, in whatever order their reports arrive.
type names struct {
	latest   map[string]span
	forgetAt clock.Awake
}

// add notes a report, and returns whether its run overlaps that of the node's report before it.
func (n *names) add(r *report, node string, now clock.Awake) (clash bool) {
	if r.Run == "" {
		return false
	}
	if n.latest == nil || now >= n.forgetAt || len(n.latest) >= maxNames {
		n.latest, n.forgetAt = map[string]span{}, now.Add(namesLife)
	}
	other, known := n.latest[node]
	n.latest[node] = span{r.Run, r.First, r.Number}
	return known && other.run != r.Run && other.first <= r.Number && r.First <= other.last
}
