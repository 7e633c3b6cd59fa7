package checkinreceiver

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// While the pipeline is stalled, the open batch grows to these limits. Further check-ins are refused.
const (
	maxBatch       = 10_000
	maxBatchOutput = 64 << 20
)

var errBusy = errors.New("too many check-ins are waiting")

// batcher makes one batch of the check-ins that arrive while the previous batch is being stored, so
// that they share its syncs. A lone check-in waits for nothing.
type batcher struct {
	origin  record.Origin
	waiting chan struct{} // holds a token while a batch is open

	mu   sync.Mutex
	open *batch
}

type batch struct {
	logs    plog.Logs
	records record.Appender
	output  int

	done chan struct{} // closed once err is set
	err  error
}

func newBatcher(origin record.Origin) *batcher {
	return &batcher{origin: origin, waiting: make(chan struct{}, 1)}
}

// send returns the pipeline's answer to the batch that c went in.
func (b *batcher) send(ctx context.Context, c *checkin.CheckIn) error {
	open, err := b.add(c)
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

func (b *batcher) add(c *checkin.CheckIn) (*batch, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		b.open = &batch{done: make(chan struct{})}
		b.open.logs, b.open.records = b.origin.NewBatch()
		b.waiting <- struct{}{}
	}
	open := b.open
	if open.records.Records.Len() >= maxBatch || open.output >= maxBatchOutput {
		return nil, errBusy
	}
	open.output += len(c.Output)
	c.CopyTo(open.records.Append())
	return open, nil
}

// run passes on one batch after another until ctx ends.
func (b *batcher) run(ctx context.Context, consume consumer.ConsumeLogsFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.waiting:
		}
		runtime.Gosched() // Requests that are ready to run join this batch.
		b.mu.Lock()
		open := b.open
		b.open = nil
		b.mu.Unlock()

		open.err = consume(ctx, open.logs)
		close(open.done)
	}
}
