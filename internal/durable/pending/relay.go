package pending

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/consumer"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
)

const (
	maxBatch = 1000

	// After refusalsPerRound refusals in a row, or one for each waiting stream, refused streams wait before
	// they are offered again.
	refusalsPerRound = 16
	rest             = 500 * time.Millisecond
)

// Start emits the queue's messages, once they are stored, until next accepts them. Streams share a
// batch while all goes well. After a refusal each is offered alone, so that none blocks another.
func (q *Queue[M]) Start(state *store.Store, origin record.Origin, next consumer.Logs, reporter *health.Reporter) {
	r := &relay[M]{queue: q, state: state, origin: origin, next: next, health: reporter, retryBatch: 1}
	q.relay.Start(r.step)
}

// Stop ends the emitting. What is still pending is emitted after the next Start.
func (q *Queue[M]) Stop() { q.relay.Stop() }

type relay[M Message] struct {
	queue  *Queue[M]
	state  *store.Store
	origin record.Origin
	next   consumer.Logs
	health *health.Reporter

	retryBatch int // doubles with each accepted retry, so that a backlog drains quickly
	refusals   int
	restUntil  time.Time
}

func (r *relay[M]) step(ctx context.Context) time.Time {
	var lane *[]string
	var messages []M
	var refusedStreams int
	// Update, not View: nothing may leave before it is stored, or a crash could give it a second key.
	err := r.state.Update(ctx, func() error {
		q := r.queue
		q.indexStored()
		refusedStreams = len(q.refused)
		if len(q.fresh) > 0 {
			lane, messages = &q.fresh, q.peek(q.fresh, maxBatch)
		} else if !time.Now().Before(r.restUntil) {
			lane, messages = &q.refused, q.peek(q.refused, r.retryBatch)
		}
		return nil
	})
	switch {
	case err != nil:
		return time.Now().Add(rest) // The store has reported its failure.
	case len(messages) > 0:
		r.offer(ctx, lane, messages)
		return time.Now()
	case refusedStreams > 0:
		return r.restUntil
	}
	r.health.Set("next component", nil)
	return time.Time{}
}

func (r *relay[M]) offer(ctx context.Context, lane *[]string, messages []M) {
	logs, records := r.origin.NewBatch()
	for _, message := range messages {
		message.CopyTo(records.Append())
	}
	refusal := r.next.ConsumeLogs(ctx, logs)
	if refusal != nil && ctx.Err() == nil {
		r.health.Set("next component", refusal)
	}
	// A crash or a failed write here emits the messages again, which their keys make harmless.
	_ = r.state.Update(ctx, func() error {
		r.queue.answer(lane, len(messages), refusal == nil)
		r.pace(lane == &r.queue.refused, refusal == nil)
		return nil
	})
}

func (r *relay[M]) pace(retry, accepted bool) {
	switch {
	case !accepted:
		r.retryBatch = 1
		r.refusals++
		if r.refusals >= min(refusalsPerRound, len(r.queue.refused)) {
			r.refusals, r.restUntil = 0, time.Now().Add(rest)
		}
	case retry:
		r.refusals, r.retryBatch = 0, min(2*r.retryBatch, maxBatch)
	}
}
