package outbox

import (
	"fmt"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// backoff holds back requests to a destination that is failing or has asked for a pause.
type backoff struct {
	// PausedUntil holds back everything.
	PausedUntil time.Time `cbor:"1,keyasint,omitzero"`
	// RetriesAt holds back retries, and FreshAt first attempts. New alerts wait less: the
	// destination may be failing only on the content of the earlier ones.
	RetriesAt time.Time `cbor:"2,keyasint,omitzero"`
	FreshAt   time.Time `cbor:"3,keyasint,omitzero"`

	// Failures counts those since the last success. While there are any, one request at a time goes.
	Failures     int         `cbor:"4,keyasint,omitempty"`
	FailingSince time.Time   `cbor:"5,keyasint,omitzero"`
	Class        retry.Class `cbor:"6,keyasint,omitempty"`
	Reason       string      `cbor:"7,keyasint,omitempty"`
	// Suspect is the incident whose requests fail, while it is the only one. New alerts then do not wait.
	Suspect string `cbor:"8,keyasint,omitempty"`
	// FailedAt is the time of the last of the Failures.
	FailedAt time.Time `cbor:"9,keyasint,omitzero"`
	// Rejections counts those since the last success.
	Rejections int `cbor:"10,keyasint,omitempty"`
}

// recovered keeps only the pause.
func (b backoff) recovered() backoff { return backoff{PausedUntil: b.PausedUntil, Reason: b.Reason} }

// maxRejections in a row are no longer the fault of single messages, but of a wrong format or address.
const maxRejections = 3

// noteAddress forgets what another address has answered.
func (o *Outbox) noteAddress() {
	former := o.address.Get()
	if former == o.settings.Address {
		return
	}
	o.address.Set(o.settings.Address)
	if former != "" {
		o.backoff.Set(backoff{})
	}
}

// learn updates the backoff and the pace with an answer.
func (o *Outbox) learn(result Result) {
	o.quota.Spend(result.At)
	b := o.backoff.Get()
	// A request that started before the last counted failure says nothing about the state since.
	current := result.Send.generation == o.generation
	switch {
	case result.Deferred:
		// A retry for one mailbox does not show that the destination takes other incidents' messages.
		reachedMore := len(result.Recipients.only(true)) > len(result.Send.Recipients.only(true))
		if current && (reachedMore || b.Suspect == result.Send.Alert.IncidentKey) {
			b = b.recovered()
		}
	case result.Class == retry.Delivered:
		if current {
			o.learner.Accepted(result.At)
			b = b.recovered()
		}
		if o.settings.Retry.Obeys(result.Hint) {
			b.PausedUntil, b.Reason = agenda.Latest(b.PausedUntil, result.At.Add(result.Hint)), "quota used up"
		}
	case result.Class == retry.Rejected: // The message may be at fault, so others do not wait.
		b.Rejections++
		if b.Rejections >= maxRejections {
			b.FailingSince, b.Reason = agenda.Earliest(b.FailingSince, result.At), result.Reason()
		}
	default:
		o.backOff(&b, result, current)
	}
	if b != o.backoff.Get() {
		o.backoff.Set(b)
	}
}

func (o *Outbox) backOff(b *backoff, result Result, current bool) {
	policy, now := o.settings.Retry, result.At
	incident := result.Send.Alert.IncidentKey
	if b.Failures == 0 {
		b.Suspect = incident
	} else if b.Suspect != incident {
		b.Suspect = ""
	}
	if current {
		b.Failures++
		o.generation++
	}
	b.Class, b.Reason, b.FailedAt = result.Class, result.Reason(), now
	// One 429 is a rate limit at work, and no failure, unless its wait alone misses the deadline.
	hinted := policy.Obeys(result.Hint)
	routine := result.Class == retry.RateLimited && b.Failures <= 1 && (!hinted || result.Hint <= o.settings.Deadline)
	if b.FailingSince.IsZero() && !routine {
		b.FailingSince = now
	}

	wait := policy.Wait(max(1, b.Failures), result.Hint)
	switch {
	case hinted || result.Class == retry.RateLimited:
		b.PausedUntil = agenda.Latest(b.PausedUntil, now.Add(wait))
		if hinted {
			wait = result.Hint // Jitter is no part of the limit.
		}
		if current && result.Class == retry.RateLimited {
			o.learner.Refused(wait, now)
		}
	case b.Suspect == "":
		b.FreshAt = now.Add(min(wait, policy.InitialInterval))
		fallthrough
	default:
		b.RetriesAt = now.Add(wait)
	}
}

// opens returns when another request may start, or false if one in flight must end first.
func (o *Outbox) opens(now time.Time) (time.Time, bool) {
	b := o.backoff.Get()
	if o.inFlight >= o.settings.Consumers || o.inFlight > 0 && (b.Failures > 0 || o.refresh.inFlight) {
		return time.Time{}, false
	}
	quota, quotaKnown := o.quota.Opens(o.inFlight)
	learned, learnedKnown := o.learner.Opens(o.inFlight, now)
	return agenda.Latest(b.PausedUntil, quota, learned), quotaKnown && learnedKnown
}

// Reason describes a failure in a few words, none of them the destination's own.
func (r Result) Reason() string {
	reason := strings.ReplaceAll(string(r.Class), "_", " ")
	if r.Status == 0 {
		return reason + ": " + r.Answer
	}
	return fmt.Sprintf("%s (%s %d)", reason, r.Protocol, r.Status)
}
