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

// A batch that is full behind a stalled pipeline turns further check-ins away.
const (
	maxBatch       = 10_000
	maxBatchOutput = 64 << 20
)

var errBusy = errors.New("too many check-ins are waiting")

// gatherer makes one batch of the check-ins that arrive while the previous batch is being stored, so
// that they share its syncs. A lone check-in waits for nothing.
type gatherer struct {
	waiting chan struct{} // holds a token while a batch is open

	mu   sync.Mutex
	open *batch
}

type batch struct {
	logs    plog.Logs
	records plog.LogRecordSlice
	output  int

	done chan struct{} // closed once err is set
	err  error
}

func newGatherer() *gatherer { return &gatherer{waiting: make(chan struct{}, 1)} }

// send returns the pipeline's verdict on the batch that c went in.
func (g *gatherer) send(ctx context.Context, c *checkin.CheckIn) error {
	b, err := g.add(c)
	if err != nil {
		return err
	}
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gatherer) add(c *checkin.CheckIn) (*batch, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == nil {
		g.open = &batch{done: make(chan struct{})}
		g.open.logs, g.open.records = record.NewBatch()
		g.waiting <- struct{}{}
	}
	b := g.open
	if b.records.Len() >= maxBatch || b.output >= maxBatchOutput {
		return nil, errBusy
	}
	b.output += len(c.Output)
	c.CopyTo(b.records.AppendEmpty())
	return b, nil
}

// run passes on one batch after another until ctx ends.
func (g *gatherer) run(ctx context.Context, consume consumer.ConsumeLogsFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-g.waiting:
		}
		runtime.Gosched() // Requests that are ready to run join this batch.
		g.mu.Lock()
		b := g.open
		g.open = nil
		g.mu.Unlock()

		b.err = consume(ctx, b.logs)
		close(b.done)
	}
}
