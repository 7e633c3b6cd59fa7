// Package retry decides whether and when an HTTP request is tried again.
package retry

import (
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/config/configretry"
)

// Class is a kind of answer.
type Class string

// The classes of answer.
const (
	Delivered   Class = "delivered"
	RateLimited Class = "rate_limited"
	ServerError Class = "server_error"
	Timeout     Class = "timeout"
	Network     Class = "network"
	// Rejected is the fault of one request, and Unauthorized that of the credential or the address.
	Rejected     Class = "rejected"
	Unauthorized Class = "unauthorized"
)

// Transient reports whether the same request may succeed later.
func (c Class) Transient() bool {
	return c == RateLimited || c == ServerError || c == Timeout || c == Network
}

// OfStatus classes an answer by its status alone.
func OfStatus(status int) Class {
	switch status {
	case http.StatusTooManyRequests:
		return RateLimited
	case http.StatusRequestTimeout:
		return Timeout
	case http.StatusConflict, http.StatusTooEarly: // To a repeated Idempotency-Key, 409 says that the first request is still running.
		return ServerError
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return Rejected
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone:
		return Unauthorized
	}
	switch status / 100 {
	case 2:
		return Delivered
	case 3: // A redirect is not followed, so it means that the address is wrong.
		return Unauthorized
	case 5:
		return ServerError
	}
	return Rejected
}

// OfError classes a request that got no whole answer.
func OfError(err error) Class {
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return Timeout
	}
	return Network
}

// Policy says how long to wait.
type Policy struct {
	configretry.BackOffConfig
	// MaxHint is the longest hint that is obeyed.
	MaxHint time.Duration
}

// Obeys reports whether a hint is valid and within bounds.
func (p Policy) Obeys(hint time.Duration) bool { return hint > 0 && hint <= p.MaxHint }

// Wait returns the wait after the given number of failures. A hint that is obeyed is a floor, to
// which jitter adds at most a tenth. Otherwise the backoff's jitter stays within its maximum.
func (p Policy) Wait(failures int, hint time.Duration) time.Duration {
	if p.Obeys(hint) {
		return hint + rand.N(hint/10+1)
	}
	limit := float64(p.MaxInterval)
	wait := min(float64(p.InitialInterval)*math.Pow(p.Multiplier, float64(failures-1)), limit)
	low, high := wait*(1-p.RandomizationFactor), min(wait*(1+p.RandomizationFactor), limit)
	return time.Duration(low + rand.Float64()*(high-low))
}
