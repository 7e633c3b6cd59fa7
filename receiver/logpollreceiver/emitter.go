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
	source  string
	name    string
	origin  record.Origin
	next    consumer.Logs
	report  *receiverhelper.ObsReport
	state   *state
	overlap time.Duration

	// window is the one being read.
	window window

	logs    plog.Logs
	records record.Appender
	ids     []seen.ID
	inBatch map[seen.ID]struct{} // the same ids
	size    int
	undated int64
	late    []time.Time
	arrival time.Time
}

// begin starts an empty batch.
func (e *emitter) begin() {
	e.logs, e.records = e.origin.NewBatch()
	e.size, e.undated, e.arrival = 0, 0, time.Now()
	e.ids, e.late = e.ids[:0], e.late[:0]
	clear(e.inBatch)
}

func (e *emitter) add(ctx context.Context, run *run, row *rows.Row) error {
	rechecked := e.window.rechecks(row.Time)
	if e.state.seen.Has(row.ID) {
		// A rechecked row's id is kept for long enough, and renewing it would push others out.
		if !rechecked {
			e.state.reread[row.ID] = struct{}{}
		}
		return nil
	}
	if _, repeated := e.inBatch[row.ID]; repeated {
		return nil
	}
	if rechecked {
		if row.Time.Before(e.state.cursor.Get().Rechecked) {
			return nil // The ids of this time have been forgotten since the window began.
		}
		e.late = append(e.late, row.Time)
	}
	e.ids = append(e.ids, row.ID)
	e.inBatch[row.ID] = struct{}{}

	log := e.records.Append()
	e.size += row.CopyTo(log, e.arrival)
	attributes := log.Attributes()
	attributes.PutStr(record.PollSource, e.name)
	attributes.PutStr(record.PollID, e.source)
	if _, hasOwn := attributes.Get(record.RunID); !hasOwn {
		attributes.PutStr(record.RunID, run.RunID)
		attributes.PutStr(record.PollRunID, run.RunID)
	}
	if row.TimeErr != nil && row.Err == nil {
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
	run.RowsLate += int64(len(e.late))
	// A kill here emits this batch again. Its event ids are the same, so it counts once.
	return e.state.update(ctx, func(now time.Time) {
		e.state.addSeen(e.ids, now)
		if len(e.late) > 0 {
			e.state.addLate(e.late, e.overlap, now)
		}
	})
}
