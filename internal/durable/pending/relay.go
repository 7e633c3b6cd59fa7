package pending

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
)

const (
	maxBatch = 1000
	// A batch with that much text takes no further stream, since it is copied several times on its way.
	maxBatchText = 512 << 10

	// After refusalsPerRound refusals in a row, or one for each waiting stream, refused streams rest
	// before they are offered again. The rest doubles with each such round.
	refusalsPerRound = 16
	firstRest        = 500 * time.Millisecond
	longestRest      = 8 * time.Second

	healthSubject = "next component"
)

// Start emits the queue's messages, once they are stored, until next accepts them or refuses them for
// good. Streams share a batch while all goes well. After a refusal each is offered alone, so that none
// blocks another.
func (q *Queue[M]) Start(state *store.Store, origin record.Origin, next consumer.Logs, reporter *health.Reporter, logger *zap.Logger) {
	r := &relay[M]{queue: q, state: state, origin: origin, next: next, health: reporter, logger: logger, retryBatch: 1}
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
	logger *zap.Logger

	retryBatch int // doubles with each accepted retry, so that a backlog drains quickly
	refusals   int
	rest       time.Duration
	restUntil  time.Time
	// gaveUp keeps the component's health failing until something is accepted again.
	gaveUp bool
}

func (r *relay[M]) step(ctx context.Context) time.Time {
	// Update, not View: nothing may leave before it is stored, or a crash could give it a second key.
	var b batch[M]
	var refusedStreams int
	err := r.state.Update(ctx, func() error {
		q := r.queue
		q.indexStored()
		refusedStreams = q.refused.Len()
		if q.fresh.Len() > 0 {
			b = q.take(&q.fresh, maxBatch)
		} else if !time.Now().Before(r.restUntil) {
			b = q.take(&q.refused, r.retryBatch)
		}
		return nil
	})
	switch {
	case err != nil:
		r.note(ctx, func() {
			for _, s := range b.streams {
				r.queue.finish(s, 0)
			}
		})
		return time.Now().Add(firstRest) // The store has reported its failure.
	case len(b.messages) > 0:
		r.offer(ctx, b)
		return time.Now()
	case refusedStreams > 0:
		return r.restUntil
	}
	r.rest = 0
	if !r.gaveUp {
		r.health.Set(healthSubject, nil)
	}
	return time.Time{}
}

// note changes the queue even while storage fails. A crash before the change is stored emits the
// messages again, which their keys make harmless.
func (r *relay[M]) note(ctx context.Context, change func()) {
	_ = r.state.Record(ctx, change) // The store reports its own failure.
}

func (r *relay[M]) offer(ctx context.Context, b batch[M]) {
	logs, records := r.origin.NewBatch()
	for _, message := range b.messages {
		message.CopyTo(records.Append())
	}
	refusal := r.next.ConsumeLogs(ctx, logs)
	refused := refusal != nil && ctx.Err() == nil
	if refused {
		r.health.Set(healthSubject, refusal)
	}
	// Only when a stream was offered alone is it known whose message is refused.
	giveUp := refused && len(b.streams) == 1 && !r.queue.lossless && permanent(refusal)
	if giveUp {
		r.gaveUp = true
		r.logger.Error("An exporter has refused an alert for good, and does not get it; any other exporter does",
			zap.String("incident", b.streams[0].name), zap.Error(refusal))
	}
	r.note(ctx, func() {
		if giveUp {
			r.queue.finish(b.streams[0], 1)
		} else if refusal != nil {
			r.noteRefused(b)
		} else {
			r.noteAccepted(b)
		}
	})
}

func (r *relay[M]) noteAccepted(b batch[M]) {
	for _, s := range b.streams {
		r.queue.finish(s, s.offered)
	}
	r.gaveUp = false
	if b.retry {
		r.refusals, r.rest, r.retryBatch = 0, 0, min(2*r.retryBatch, maxBatch)
	}
}

func (r *relay[M]) noteRefused(b batch[M]) {
	for _, s := range b.streams {
		r.queue.putBack(s)
	}
	r.retryBatch = 1
	// A first offer is no part of a round, or it would use up the turn of a stream that is not at fault.
	if !b.retry {
		return
	}
	r.refusals++
	if r.refusals >= min(refusalsPerRound, r.queue.refused.Len()) {
		r.rest = min(max(firstRest, 2*r.rest), longestRest)
		r.refusals, r.restUntil = 0, time.Now().Add(r.rest)
	}
}

// permanent reports whether no exporter would take the same batch later. A pipeline joins the errors
// of its exporters, of which [consumererror.IsPermanent] asks only whether any is permanent.
func permanent(err error) bool {
	switch wrapper := err.(type) { //nolint:errorlint // It walks the tree of errors itself.
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(wrapper.Unwrap(), func(part error) bool { return !permanent(part) })
	case interface{ Unwrap() error }:
		if inner := wrapper.Unwrap(); consumererror.IsPermanent(inner) {
			return permanent(inner)
		}
	}
	return consumererror.IsPermanent(err)
}
