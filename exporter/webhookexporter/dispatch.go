package webhookexporter

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// storageRest is the wait after storage has failed.
const storageRest = 500 * time.Millisecond

// step records the replies that have come and starts the requests that may go, in one batch. A kill
// between a request and the next step leaves its alert pending, to be sent again under the same key.
func (d *destination) step(ctx context.Context) time.Time {
	now := time.Now()
	silences := d.exporter.link.Silences(now, now)
	var work outbox.Work
	var status console.Destination
	var moved move
	err := d.update(ctx, func() {
		d.settleReplies()
		now = time.Now()
		work, status, moved = d.outbox.Dispatch(silences, now), d.outbox.Status(now), d.move.Get()
		work.Next = agenda.Earliest(work.Next, d.fallback.watch(d, status, now))
	})
	d.unsent = append(d.unsent, work.Sends...)
	if err != nil {
		return time.Now().Add(storageRest) // The store has reported its failure.
	}
	if moved.From != d.config.chat() {
		moved = move{}
	}
	for _, send := range d.unsent {
		d.requests.Go(func() { d.request(send, moved.To) })
	}
	d.unsent = nil
	d.reportHealth(status)

	if len(work.Wanted) > 0 {
		blobs, err := d.exporter.state.ReadBlobs(ctx, work.Wanted...)
		if ctx.Err() == nil {
			d.exporter.health.Set("outbox of "+d.name, err)
		}
		if err != nil {
			return time.Now().Add(storageRest)
		}
		d.exporter.state.View(func() { d.outbox.Supply(work, blobs) })
	}
	return work.Next
}

func (d *destination) request(send outbox.Send, movedTo string) {
	reply := d.sender.send(d.sending, send, movedTo)
	if reply.Status == 0 && d.sending.Err() != nil {
		return // Shutdown is not the destination's failure.
	}
	d.replies <- reply
	d.loop.Wake()
}

func (d *destination) reportHealth(status console.Destination) {
	var trouble error
	if !status.FailingSince.IsZero() {
		trouble = errors.New(status.Reason)
	}
	d.exporter.health.Set(d.name, trouble)
}

func (d *destination) settleReplies() {
	for len(d.replies) > 0 {
		reply := <-d.replies
		if reply.movedTo != "" {
			d.move.Set(move{From: d.config.chat(), To: reply.movedTo})
			d.logger.Warn("The chat has a new id, which is used from now on; set chat_id to it", zap.String("chat_id", reply.movedTo))
		}
		outcome := d.outbox.Settle(reply.Result)
		d.metrics.attempted(reply.Class, outcome.Failed)
		d.log(reply.Result, outcome)
	}
}

// log leaves out the answer, which may quote the message.
func (d *destination) log(result outbox.Result, outcome outbox.Outcome) {
	level, message := zap.InfoLevel, "Attempt failed"
	if outcome.Failed {
		level, message = zap.ErrorLevel, "Delivery failed; the alert is kept and can be replayed"
	} else if result.Class == retry.Delivered {
		level, message = zap.DebugLevel, "Delivered"
	}
	// An error's stack would only show this function.
	entry := d.logger.Check(level, message)
	if entry == nil {
		return
	}
	entry.Stack = ""
	fields := []zap.Field{zap.String("class", string(result.Class)), zap.Int("status", result.Status)}
	if result.Status == 0 {
		fields = append(fields, zap.String("error", result.Answer))
	}
	if result.Send.Refresh != nil {
		entry.Write(append(fields, zap.String("operation", "refresh"))...)
		return
	}
	entry.Write(append(fields, zap.String("operation", "send"), zap.String("key", result.Send.Alert.IdempotencyKey()),
		zap.Int("attempt", outcome.Attempt), zap.Duration("wait", outcome.Wait))...)
}

// ended is called, with the store locked, as each delivery ends.
func (d *destination) ended(ending outbox.Ending) {
	d.metrics.ended(ending)
	if ending.State == console.Failed {
		d.fallback.take(ending)
	} else {
		d.fallback.follow(ending.Alert, ending.At)
	}
}
