package counting

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// newNotices returns the built-in rules about jobwatch itself, by their types.
func newNotices() map[string]*rule {
	return map[string]*rule{
		TypeMismatch:        builtIn(TypeMismatch, alert.Warning, 5*time.Minute, "Agents and their gateway have different rules, so counts may be wrong"),
		TypeNameClash:       builtIn(TypeNameClash, alert.Warning, 5*time.Minute, "Several agents have one name, so they count as one node"),
		alert.TypeStoreLost: builtIn(alert.TypeStoreLost, alert.Error, alert.StoreLostLife, alert.StoreLostSummary),
	}
}

// CountNotice adds to the batch a failure of one of the built-in rules about jobwatch itself.
func (c *Counter) CountNotice(alertType, node, why string) {
	at := c.intake.now.UnixNano()
	c.Merge(&Summary{
		Rule: alertType, Key: alert.GroupKey(alertType), Sample: Sample{At: at, Error: why},
		Window: Window{{First: at, Last: at, Failures: 1, Total: 1}},
	}, node)
}
