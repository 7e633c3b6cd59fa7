package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/model/alert"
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
}

// Outcome is what became of an attempt.
type Outcome struct {
	// Attempt counts from 1.
	Attempt int
	// Wait is the least time until the next attempt, if there will be one.
	Wait   time.Duration
	Failed bool
}

// Settle records the result of a request that Dispatch asked for.
func (o *Outbox) Settle(result Result) Outcome {
	o.inFlight--
	o.note(result.At)
	o.learn(result)
	if result.Send.Refresh != nil {
		o.refreshed(result.Class)
		return Outcome{}
	}

	a, now := result.Send.Alert, result.At
	r, s := o.rows.Get(a.IdempotencyKey()), o.streams[a.IncidentKey]
	outcome := Outcome{Attempt: r.Attempts + 1}
	again := result.Class.Transient() && o.retry(r, result)
	if again {
		g := o.gate.Get()
		outcome.Wait = pace.Later(r.RetryAt, pace.Later(g.PausedUntil, g.RetriesAt)).Sub(now)
	}
	o.putBlob(o.attemptKey(r, r.Attempts), console.Attempt{
		At: result.Began, Class: result.Class, Status: result.Status, WaitSeconds: outcome.Wait.Seconds(), Answer: result.Answer,
	})
	r.Attempts++
	o.rows.Put(r.key, r)

	// A firing that has failed counts as told too, since it can be replayed.
	if a.Status == alert.Firing && (result.Class != retry.RateLimited || !again) {
		o.tell(r, a, result.Class == retry.Delivered, now)
	}
	switch {
	case again:
	case s.pending[0] != r: // An earlier version was replayed meanwhile, and this one must follow it.
		r.startOver()
	case result.Class == retry.Delivered:
		o.end(r, a, console.Delivered, now)
	default:
		outcome.Failed = true
		o.end(r, a, console.Failed, now)
	}
	s.inFlight = false
	o.lanes.place(s)
	return outcome
}

// retry counts a transient failure and, if the row has attempts and time left, says when it is due.
func (o *Outbox) retry(r *row, result Result) bool {
	policy, caps := o.settings.Retry, o.settings.MaxAttempts
	if r.FirstAttempt.IsZero() {
		r.FirstAttempt = result.Began
	}
	failures := r.Failures.of(result.Class)
	*failures++
	if !policy.Enabled || *failures >= *caps.of(result.Class) || caps.Total > 0 && r.Failures.total() >= caps.Total ||
		policy.MaxElapsedTime > 0 && result.At.Sub(r.FirstAttempt) >= policy.MaxElapsedTime {
		return false
	}
	switch g := o.gate.Get(); {
	case result.Class == retry.RateLimited || policy.Obeys(result.Hint):
		r.RetryAt = result.At // The pause holds it back, and it keeps its place in line.
	case r.Failures.total() == g.Failures:
		r.RetryAt = g.RetriesAt // The later of two draws would lengthen the backoff.
	default:
		r.RetryAt = result.At.Add(policy.Wait(r.Failures.total(), 0))
	}
	return true
}

func (o *Outbox) tell(r *row, a alert.Alert, delivered bool, now time.Time) {
	e := o.renew(r, now)
	e.Told, e.Heard = true, e.Heard || delivered
	if delivered && o.settings.Refresh > 0 && !r.OneOff {
		e.Standing = &a
	}
}
