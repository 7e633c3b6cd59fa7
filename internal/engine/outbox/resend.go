package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// When all that a failing destination is owed has failed, one such alert is tried this often, since
// nothing else would show that it is back. Services ban senders who keep using a dead address.
const (
	probeInterval             = 5 * time.Minute
	unauthorizedProbeInterval = time.Hour
)

// deservesResend reports whether a delivery that has just failed goes again when the destination is back.
func (o *Outbox) deservesResend(r *row, result Result) bool {
	limited := !o.settings.Retry.Enabled || o.settings.MaxAttempts.Total > 0
	test := r.Forced && r.OneOff && !r.Replayed
	if limited || test || result.Class == retry.Rejected || result.Deferred {
		return false
	}
	e := o.episodes.Get(r.incident())
	return r.Status == alert.Firing || r.Resend || e != nil && e.Heard
}

// resend queues the failed deliveries that are still owed if the destination works, and else one as
// a probe. It returns when to call it again, or the zero time.
func (o *Outbox) resend(now time.Time) time.Time {
	for o.resends.Len() > 0 && !o.full() {
		b := o.backoff.Get()
		probe := b.Failures > 0
		if probe && o.pending.Len() > 0 {
			break
		}
		if due := b.probeAt(); probe && due.After(now) {
			return due
		}
		o.rows.packIfMany()
		oldest, _ := o.resends.PopDue(o.resends.Next())
		r := o.rows.byRef(oldest)
		if !o.owesResend(r, now) {
			r.Resend = false
			o.setState(r, Failed)
			continue
		}
		spent, first := r.Spent, r.FirstAttempt
		r.Replayed = true
		o.requeue(r, now)
		if probe {
			r.Spent, r.FirstAttempt, r.Probe = spent, first, true // So it has one attempt.
		}
	}
	return time.Time{}
}

func (o *Outbox) owesResend(r *row, now time.Time) bool {
	if r.acknowledges() {
		return o.owesAcknowledgement(r, now)
	}
	if r.Status == alert.Resolved {
		return o.streamOf(r).newest() == r
	}
	return o.owed(r)
}

func (b backoff) probeAt() time.Time {
	interval := probeInterval
	if b.Class == retry.Unauthorized {
		interval = unauthorizedProbeInterval
	}
	return agenda.Latest(b.FailedAt.Add(interval), b.PausedUntil)
}
