package outbox

import (
	"fmt"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// gate is the state of the destination as a whole.
type gate struct {
	// PausedUntil holds back everything.
	PausedUntil time.Time `cbor:"1,keyasint,omitzero"`
	// RetriesAt holds back retries, and FreshAt first attempts. New alerts wait less, since each may
	// be the one that shows the fault to lie with the others.
	RetriesAt time.Time `cbor:"2,keyasint,omitzero"`
	FreshAt   time.Time `cbor:"3,keyasint,omitzero"`

	// Failures counts those since the last success. While there are any, one request at a time goes.
	Failures     int         `cbor:"4,keyasint,omitempty"`
	FailingSince time.Time   `cbor:"5,keyasint,omitzero"`
	Class        retry.Class `cbor:"6,keyasint,omitempty"`
	Reason       string      `cbor:"7,keyasint,omitempty"`
	// Suspect is the incident that has failed, as long as no other has.
	Suspect string `cbor:"8,keyasint,omitempty"`
}

// learn updates the gate and the pace with an answer.
func (o *Outbox) learn(result Result) {
	o.quota.Spend(result.At)
	g := o.gate.Get()
	// A request that was in flight beside a failure says nothing new.
	news := result.Send.setbacks == o.setbacks
	switch result.Class {
	case retry.Delivered:
		if news {
			o.learner.Accepted(result.At)
			g = gate{PausedUntil: g.PausedUntil, Reason: g.Reason}
		}
		if o.settings.Retry.Obeys(result.Hint) {
			g.PausedUntil, g.Reason = pace.Later(g.PausedUntil, result.At.Add(result.Hint)), "quota used up"
		}
	case retry.Rejected: // The fault is the message's.
	default:
		o.setBack(&g, result, news)
	}
	if g != o.gate.Get() {
		o.gate.Set(g)
	}
}

func (o *Outbox) setBack(g *gate, result Result, news bool) {
	policy, now := o.settings.Retry, result.At
	if incident := result.Send.Alert.IncidentKey; g.Failures == 0 {
		g.Suspect = incident
	} else if g.Suspect != incident {
		g.Suspect = ""
	}
	if news {
		g.Failures++
		o.setbacks++
	}
	g.Class, g.Reason = result.Class, result.Reason()
	// One 429 is a rate limit at work, and no failure, unless its wait alone misses the deadline.
	hinted := policy.Obeys(result.Hint)
	routine := result.Class == retry.RateLimited && g.Failures <= 1 && (!hinted || result.Hint <= o.settings.Deadline)
	if g.FailingSince.IsZero() && !routine {
		g.FailingSince = now
	}

	wait := policy.Wait(max(1, g.Failures), result.Hint)
	switch {
	case hinted || result.Class == retry.RateLimited:
		g.PausedUntil = pace.Later(g.PausedUntil, now.Add(wait))
		if hinted {
			wait = result.Hint // Jitter is no part of the limit.
		}
		if news && result.Class == retry.RateLimited {
			o.learner.Refused(wait, now)
		}
	case g.Suspect == "":
		g.FreshAt = now.Add(min(wait, policy.InitialInterval))
		fallthrough
	default:
		g.RetriesAt = now.Add(wait)
	}
}

// opens returns when another request may start, or false if one in flight must end first.
func (o *Outbox) opens(now time.Time) (time.Time, bool) {
	g := o.gate.Get()
	if o.inFlight >= o.settings.Consumers || o.inFlight > 0 && (g.Failures > 0 || o.refresh.inFlight) {
		return time.Time{}, false
	}
	quota, quotaKnown := o.quota.Opens(o.inFlight, now)
	learned, learnedKnown := o.learner.Opens(o.inFlight, now)
	return pace.Later(g.PausedUntil, pace.Later(quota, learned)), quotaKnown && learnedKnown
}

// Reason describes a failure in a few words, none of them the destination's own.
func (r Result) Reason() string {
	reason := strings.ReplaceAll(string(r.Class), "_", " ")
	if r.Status == 0 {
		return reason + ": " + r.Answer
	}
	return fmt.Sprintf("%s (HTTP %d)", reason, r.Status)
}
