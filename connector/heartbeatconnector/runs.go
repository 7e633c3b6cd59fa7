package heartbeatconnector

import (
	"context"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
)

const (
	// The longer runs wait to be filed, the more of them share each write.
	fileInterval = 5 * time.Minute
	fileRetry    = 10 * time.Second
)

// fileRuns files the log of runs at intervals, and sooner if it has grown, unless the last try failed.
func (h *heartbeatConnector) fileRuns(ctx context.Context) time.Time {
	now, wait := time.Now(), fileInterval
	if h.fileErr != nil {
		wait = fileRetry
	} else if h.archive.IsDue() {
		wait = 0
	}
	if next := h.filedAt.Add(wait); now.Before(next) {
		return next
	}
	h.filedAt, h.fileErr = now, h.archive.File(ctx, now)
	if ctx.Err() == nil {
		h.runner.Health.Set("runs", h.fileErr)
	}
	return now
}

// JobHistory implements [console.RunSource].
func (h *heartbeatConnector) JobHistory(ctx context.Context, id string) (console.JobHistory, error) {
	history, err := h.archive.History(ctx, id, time.Now())
	h.runner.View(func() { history.Runs = append(history.Runs, h.watch.OpenRuns(id)...) })
	slices.SortStableFunc(history.Runs, func(a, b console.RunDetail) int { return a.At.Compare(b.At) })
	return history, err
}

// JobTotals implements [console.RunSource].
func (h *heartbeatConnector) JobTotals(ctx context.Context, ids []string, from time.Time) ([]console.Totals, error) {
	return h.archive.Totals(ctx, ids, from)
}
