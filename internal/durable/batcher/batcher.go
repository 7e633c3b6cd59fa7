// Package batcher lets a receiver's requests share the syncs of the store behind it.
package batcher

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
)

// While the pipeline is stalled, the open batch grows to these limits. Further records are refused.
const (
	maxRecords = 10_000
	maxBytes   = 64 << 20
)

// failureLife is how long the pipeline's refusal counts as a failure. The next request, which would
// show that the pipeline has recovered, may be a day away.
const failureLife = time.Minute

var errBusy = errors.New("too many records are waiting")

// A Batcher makes one batch of the records that arrive while the previous batch is being stored. A lone
// record waits for nothing.
type Batcher struct {
	origin  record.Origin
	format  string
	next    consumer.Logs
	obs     *receiverhelper.ObsReport
	waiting chan struct{} // holds a token while a batch is open

	stop    context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	open *batch
}

type batch struct {
	logs    plog.Logs
	records record.Appender
	bytes   int

	done chan struct{} // closed once err is set
	err  error
}

// New returns the batcher of an HTTP receiver.
func New(settings receiver.Settings, origin record.Origin, next consumer.Logs) (*Batcher, error) {
	obs, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{
		ReceiverID: settings.ID, Transport: "http", ReceiverCreateSettings: settings,
	})
	return &Batcher{
		origin: origin, format: settings.ID.Type().String(), next: next, obs: obs,
		waiting: make(chan struct{}, 1), stop: func() {},
	}, err
}

// Start begins to pass batches on, and to report the pipeline's refusals.
func (b *Batcher) Start(reporter *health.Reporter) {
	ctx, stop := context.WithCancel(context.Background())
	b.stop = stop
	b.running.Go(func() { b.run(ctx, reporter) })
}

// Stop waits for the batch under way. It may be called twice, or without [Batcher.Start].
func (b *Batcher) Stop() {
	b.stop()
	b.running.Wait()
}

// Send has fill append records of about that many bytes to a batch, and returns the pipeline's answer to it.
func (b *Batcher) Send(ctx context.Context, bytes int, fill func(record.Appender)) error {
	open, err := b.add(bytes, fill)
	if err != nil {
		return err
	}
	select {
	case <-open.done:
		return open.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Batcher) add(bytes int, fill func(record.Appender)) (*batch, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		b.open = &batch{done: make(chan struct{})}
		b.open.logs, b.open.records = b.origin.NewBatch()
		b.waiting <- struct{}{}
	}
	open := b.open
	if open.records.Records.Len() >= maxRecords || open.bytes >= maxBytes {
		return nil, errBusy
	}
	open.bytes += bytes
	fill(open.records)
	return open, nil
}

func (b *Batcher) run(ctx context.Context, reporter *health.Reporter) {
	var recovered <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-recovered:
			reporter.Set("pipeline", nil)
		case <-b.waiting:
			runtime.Gosched() // Requests that are ready to run join this batch.
			open := b.take()
			open.err = b.consume(ctx, open.logs)
			reporter.Set("pipeline", open.err)
			if open.err != nil {
				recovered = time.After(failureLife)
			}
			close(open.done)
		}
	}
}

func (b *Batcher) take() *batch {
	b.mu.Lock()
	defer b.mu.Unlock()
	open := b.open
	b.open = nil
	return open
}

func (b *Batcher) consume(ctx context.Context, logs plog.Logs) error {
	count := logs.LogRecordCount() // The next component may change the batch.
	ctx = b.obs.StartLogsOp(ctx)
	err := b.next.ConsumeLogs(ctx, logs)
	b.obs.EndLogsOp(ctx, b.format, count, err)
	return err
}
