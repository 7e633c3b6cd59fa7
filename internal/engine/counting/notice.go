package counting

import (
	"context"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// newNotices returns the built-in rules about jobwatch itself, by their types.
func newNotices() map[string]*rule {
	return map[string]*rule{
		alert.TypeMismatch:  builtIn(alert.TypeMismatch, alert.Warning, 5*time.Minute, "Agents and their gateway have different rules, so counts may be wrong"),
		alert.TypeNameClash: builtIn(alert.TypeNameClash, alert.Warning, 5*time.Minute, "Several agents have one name, so they count as one node"),
		alert.TypeStoreLost: builtIn(alert.TypeStoreLost, alert.Error, alert.StoreLostLife, alert.StoreLostSummary),

		alert.TypeSentryLimited: builtIn(alert.TypeSentryLimited, alert.Warning, 30*time.Minute, "A Sentry project is over its rate limit, so counts are too low"),
		alert.TypeSentryRefused: builtIn(alert.TypeSentryRefused, alert.Warning, time.Hour, "Requests from Sentry SDKs are refused, so their errors go untold"),
		alert.TypeSentryLost:    builtIn(alert.TypeSentryLost, alert.Error, 30*time.Minute, "Errors or check-ins from Sentry SDKs may have been lost"),
	}
}

// TakeNotice adds to the batch a record named [alert.NoticeEventName]. One of an unknown type is left to the rules.
func (c *Counter) TakeNotice(ctx context.Context, r record.Record, node string) {
	alertType := r.Text(record.ErrorType)
	switch {
	case c.notices[alertType] == nil:
		c.Count(ctx, r)
	case c.Seen.Add(c.ID(r)):
		c.CountNotice(alertType, node, r.Message())
	}
}

// CountNotice adds to the batch a failure of one of the built-in rules about jobwatch itself.
func (c *Counter) CountNotice(alertType, node, why string) {
	at := c.intake.now.UnixNano()
	c.Merge(&Summary{
		Rule: alertType, Key: alert.GroupKey(alertType), Sample: Sample{Circumstances: Circumstances{At: at}, Error: why},
		Window: Window{{First: at, Last: at, Failures: 1, Total: 1}},
	}, node)
}
