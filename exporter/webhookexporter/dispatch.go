package webhookexporter

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// storageRetryWait is the wait after storage has failed.
const storageRetryWait = 500 * time.Millisecond

// step records the replies that have come and starts the requests that may go, in one batch. A kill
// between a request and the next step leaves its alert pending, to be sent again under the same key.
func (d *destination) step(ctx context.Context) time.Time {
	silences := d.silences()
	var work outbox.Work
	var status console.Destination
	var moved move
	err := d.update(ctx, func(now time.Time) {
		d.recordReplies(now)
		work, status, moved = d.outbox.Dispatch(silences, now), d.outbox.Status(now), d.move.Get()
		outageDue := d.fallback.reportOutage(d, status, now)
		work.Next = agenda.Earliest(work.Next, outageDue)
	})
	d.unsent = append(d.unsent, work.Sends...)
	if err != nil {
		return time.Now().Add(storageRetryWait) // The store has reported its failure.
	}
	if moved.From != d.config.chat() {
		moved = move{}
	}
	for _, send := range d.unsent {
		d.requests.Go(func() { d.request(send, moved.To) })
	}
	d.unsent = nil
	d.reportHealth(status)

	if err := d.loadAlerts(ctx, work); err != nil {
		return time.Now().Add(storageRetryWait)
	}
	return work.Next
}

// loadAlerts reads from storage the alerts that the outbox wants to send next.
func (d *destination) loadAlerts(ctx context.Context, work outbox.Work) error {
	if len(work.Wanted) == 0 {
		return nil
	}
	blobs, err := d.exporter.runner.ReadBlobs(ctx, work.Wanted...)
	if ctx.Err() == nil {
		d.exporter.runner.Health.Set("outbox of "+d.name, err)
	}
	if err != nil {
		return err
	}
	return d.update(ctx, func(time.Time) { d.outbox.Supply(work, blobs) })
}

func (d *destination) request(send outbox.Send, movedTo string) {
	// A digest, a test and a plain record have no page of their own.
	send.Alert.URL = cmp.Or(send.Alert.URL, d.exporter.runner.Console.IncidentsURL())
	reply := d.sender.send(d.sending, send, movedTo)
	if reply.Status == 0 && d.sending.Err() != nil {
		return // Shutdown is not the destination's failure.
	}
	d.replies <- reply
	d.loop.Wake()
}

func (d *destination) reportHealth(status console.Destination) {
	var failure error
	if !status.FailingSince.IsZero() {
		failure = errors.New(status.Reason)
	}
	d.exporter.runner.Health.Set(d.name, failure)
}

func (d *destination) recordReplies(now time.Time) {
	for len(d.replies) > 0 {
		reply := <-d.replies
		// If the clock was set back since the request began, its times lie in the future.
		reply.Began, reply.At = agenda.Earliest(reply.Began, now).Round(0), agenda.Earliest(reply.At, now).Round(0)
		if reply.movedTo != "" {
			d.move.Set(move{From: d.config.chat(), To: reply.movedTo})
			d.logger.Warn("The chat has a new id, which is used from now on; set chat_id to it", zap.String("chat_id", reply.movedTo))
		}
		outcome := d.outbox.Record(reply.Result)
		d.metrics.attempted(reply.Class, outcome.Failed)
		d.log(reply.Result, outcome)
		d.noteRefusals(reply.Result)
	}
}

// noteRefusals keeps a dead mailbox from going unnoticed behind a delivery that has reached the others.
// It is no failure of the destination, which would stop the watchdog.
func (d *destination) noteRefusals(result outbox.Result) {
	if result.Class != retry.Delivered || result.Recipients == nil {
		return
	}
	refused := result.Recipients.Refused()
	if refused != nil && !slices.Equal(refused, d.refused) {
		d.logger.Warn("The mail server has refused some recipients", zap.Int("refused", len(refused)), zap.String("key", result.Send.Alert.IdempotencyKey()))
	}
	d.refused = refused
}

// log leaves out the answer, which may quote the message.
func (d *destination) log(result outbox.Result, outcome outbox.Outcome) {
	level, message := zap.InfoLevel, "Attempt failed"
	if outcome.Failed {
		level, message = zap.ErrorLevel, "Delivery failed; the alert is kept and can be replayed"
	} else if result.Class == retry.Delivered {
		level, message = zap.DebugLevel, "Delivered"
	}
	entry := d.logger.Check(level, message)
	if entry == nil {
		return
	}
	entry.Stack = "" // It would only show this function.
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
	if ending.Overflowed {
		d.logger.Warn("The queue is full; the alert is kept as failed, and is sent when there is room", zap.String("key", ending.Alert.IdempotencyKey()))
	}
	if ending.State == outbox.Failed {
		d.fallback.offerFailed(ending)
	} else {
		d.fallback.offerSequel(ending.Alert, ending.At)
	}
}
