package logpollreceiver

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receiverhelper"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/rows"
)

// A page is one batch unless it has more new rows, or more text, than this.
const (
	maxBatchRows = 5000
	maxBatchSize = 2 << 20 // with the attributes' names, within the 4 MiB that a gRPC server takes
)

// emitter sends on the rows that are new, and remembers them once they are accepted.
type emitter struct {
	source string
	name   string
	origin record.Origin
	next   consumer.Logs
	report *receiverhelper.ObsReport
	state  *state

	logs    plog.Logs
	records record.Appender
	ids     map[seen.ID]struct{}
	size    int
	undated int64
	arrival time.Time
}

// begin starts an empty batch.
func (e *emitter) begin() {
	e.logs, e.records = e.origin.NewBatch()
	e.size, e.undated, e.arrival = 0, 0, time.Now()
	clear(e.ids)
}

func (e *emitter) add(ctx context.Context, run *run, row *rows.Row) error {
	if e.state.seen.Has(row.ID) {
		e.state.reread[row.ID] = struct{}{}
		return nil
	}
	if _, inBatch := e.ids[row.ID]; inBatch {
		return nil
	}
	e.ids[row.ID] = struct{}{}

	log := e.records.Append()
	e.size += row.CopyTo(log, e.arrival)
	attributes := log.Attributes()
	attributes.PutStr(record.PollSource, e.name)
	attributes.PutStr(record.PollID, e.source)
	if _, hasOwn := attributes.Get(record.RunID); !hasOwn {
		attributes.PutStr(record.RunID, run.RunID)
		attributes.PutStr(record.PollRunID, run.RunID)
	}
	if row.TimeErr != nil {
		e.undated++
		run.timeErr = row.TimeErr
	}
	if len(e.ids) < maxBatchRows && e.size < maxBatchSize {
		return nil
	}
	return e.flush(ctx, run)
}

func (e *emitter) flush(ctx context.Context, run *run) error {
	defer e.begin()
	count := len(e.ids)
	if count == 0 {
		return nil
	}
	reportCtx := e.report.StartLogsOp(ctx)
	err := e.next.ConsumeLogs(reportCtx, e.logs)
	e.report.EndLogsOp(reportCtx, "json", count, err)
	if err != nil {
		return &pollError{class: downstream, err: fmt.Errorf("the next component refused rows: %w", err), transient: !consumererror.IsPermanent(err)}
	}
	run.RowsNew += int64(count)
	run.RowsUndated += e.undated
	// A kill here emits this batch again. Its event ids are the same, so it counts once.
	return e.state.update(ctx, func(time.Time) { e.state.addSeen(e.ids) })
}
