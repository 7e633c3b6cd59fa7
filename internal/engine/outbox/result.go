package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// Result is how a request ended.
type Result struct {
	Send Send
	// Began is when the request started, and At when it ended.
	Began, At time.Time
	Class     retry.Class
	// Status is 0 without an answer, and Answer is then the error. It is redacted either way.
	Status int
	Answer string
	Hint   time.Duration
	// Protocol is the one whose Status it is.
	Protocol string
	// Recipients is [Send.Recipients] with those whom this request has settled.
	Recipients Recipients
	// Deferred means that some recipients have the message, and the others' mailboxes have put it off.
	// The delivery is tried again, but the destination has not failed.
	Deferred bool
}

// Outcome is what became of an attempt.
type Outcome struct {
	// Attempt counts from 1.
	Attempt int
	// Wait is the least time until the next attempt, if there will be one.
	Wait   time.Duration
	Failed bool
}

// Record notes the result of a request that Dispatch asked for.
func (o *Outbox) Record(result Result) Outcome {
	o.inFlight--
	o.learn(result)
	if result.Send.Refresh != nil {
		o.refreshed(result.Class)
		return Outcome{}
	}

	a, now := result.Send.Alert, result.At
	r, l := o.rows.get(a.IdempotencyKey()), o.lanes.lineOf(a.IncidentKey)
	outcome := Outcome{Attempt: int(r.Attempts) + 1}
	again := o.scheduleRetry(r, result)
	if again {
		b := o.backoff.Get()
		outcome.Wait = agenda.Latest(r.RetryAt, b.PausedUntil, b.RetriesAt).Sub(now)
	}
	r.Attempts = min(r.Attempts+1, maxStoredAttempts)
	o.putBlob(o.attemptKey(r, r.Attempts-1), attempt{
		At: result.Began, Class: result.Class, Status: result.Status, WaitSeconds: outcome.Wait.Seconds(), Answer: result.Answer,
	})
	r.noteRecipients(result.Recipients, result.Class == retry.Delivered)
	o.rows.put(r)

	// Only a 429 shows that the destination did not take the firing. Even then, one that has failed
	// for good may be replayed, so its resolve must not be silenced.
	if r.tells() && (result.Class != retry.RateLimited || !again) {
		e := o.renew(r, now)
		e.Told, e.Heard = true, e.Heard || result.Class == retry.Delivered || result.Recipients.AnyReached()
	}
	if a.Status == alert.Firing && result.Class == retry.Delivered && o.settings.Refresh > 0 && !r.OneOff {
		o.stand(o.renew(r, now), a)
	}
	switch {
	case again:
	case l.at(0) != r: // An earlier version was replayed meanwhile, and this one must follow it.
		r.startOver()
	case result.Class == retry.Delivered && int(r.PagesDone)+1 < len(r.Pages):
		r.PagesDone++
		r.RetryAt = time.Time{}
	case result.Class == retry.Delivered:
		o.end(r, a, Delivered, now)
		if r.tells() {
			o.followWithAcknowledgement(o.streamOf(r), now)
		}
	default:
		outcome.Failed, r.Resend = !r.Probe, o.deservesResend(r, result)
		o.end(r, a, Failed, now)
	}
	l.inFlight = false
	o.lanes.place(l)
	return outcome
}

// scheduleRetry counts a transient failure, and sets the row's RetryAt if it has attempts and time left.
func (o *Outbox) scheduleRetry(r *row, result Result) (scheduled bool) {
	if !result.Class.Transient() {
		return false
	}
	policy := o.settings.Retry
	if r.FirstAttempt.IsZero() {
		r.FirstAttempt = result.Began
	}
	last := r.Spent.add(result.Class, o.settings.MaxAttempts)
	if last || !policy.Enabled || policy.MaxElapsedTime > 0 && result.At.Sub(r.FirstAttempt) >= policy.MaxElapsedTime {
		return false
	}
	switch b := o.backoff.Get(); {
	case result.Class == retry.RateLimited || policy.Obeys(result.Hint):
		r.RetryAt = result.At // The pause holds it back, and it keeps its place in line.
	case r.Spent.total() == b.Failures:
		// The row shares the destination's wait. With jitter of its own, it would wait the longer of two.
		r.RetryAt = b.RetriesAt
	default:
		r.RetryAt = result.At.Add(policy.Wait(r.Spent.total(), 0))
	}
	return true
}
