package webhookexporter

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// A limiter reports whether a request at that time is allowed, and if so counts it.
type limiter func(time.Time) bool

func slidingWindow(requests int, per time.Duration) limiter {
	var allowed []time.Time
	return func(now time.Time) bool {
		if len(allowed) >= requests && now.Sub(allowed[len(allowed)-requests]) < per {
			return false
		}
		allowed = append(allowed, now)
		return true
	}
}

func fixedWindow(requests int, per time.Duration) limiter {
	used := map[time.Time]int{}
	return func(now time.Time) bool {
		used[now.Truncate(per)]++
		return used[now.Truncate(per)] <= requests
	}
}

func tokenBucket(requests int, per time.Duration) limiter {
	var full time.Time
	return func(now time.Time) bool {
		if full.Before(now) {
			full = now
		}
		next := full.Add(per / time.Duration(requests))
		if next.Sub(now) > per {
			return false
		}
		full = next
		return true
	}
}

func (s *server) limit(allow limiter, refusal answer) {
	s.answerWith(func(got request) answer {
		if allow(got.At) {
			return answer{}
		}
		return refusal
	})
}

func TestAHintPausesTheWholeDestinationAcrossARestart(t *testing.T) {
	for hint, refusal := range map[time.Duration]answer{
		3 * time.Second:        retryAfter("3"),
		376 * time.Millisecond: {status: 429, body: `{"retry_after": 0.376}`},
		30 * time.Minute:       {status: 503, header: http.Header{"Retry-After": {"1800"}}},
		5 * time.Second:        {status: 200, header: http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset-After": {"5"}}},
	} {
		run(t, "", func(t *testing.T, h *harness) {
			h.hook.first(refusal)
			h.send(firing("first"))
			h.send(many(20)...)
			h.crash()
			assert.WithinRange(t, h.outbox().Destination().PausedUntil, time.Now().Add(hint), time.Now().Add(hint+hint/10))
			time.Sleep(hint - 1)
			assert.Len(t, h.hook.requests(), 1)
			time.Sleep(hint/10 + 1)
			assert.Len(t, h.hook.accepted(), 21)
		})
	}
}

func TestAHintBeyondTheMaximumGivesWayToBackoff(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.first(retryAfter("86400"))
		h.send(firing("a"))
		time.Sleep(2 * time.Second)
		assert.Len(t, h.hook.accepted(), 1)
	})
}

func TestKnownLimitsAreUsedFullyAndNeverPassed(t *testing.T) {
	run(t, "rate_limit: [{requests: 2, per: 1s}, {requests: 6, per: 1m}]", func(t *testing.T, h *harness) {
		second, minute := slidingWindow(2, time.Second), slidingWindow(6, time.Minute)
		h.hook.limit(func(now time.Time) bool { return second(now) && minute(now) }, retryAfter("1"))
		h.send(many(100)...)
		time.Sleep(30 * time.Second)
		h.crash() // It does not refill the quota.
		time.Sleep(15*time.Minute + 31*time.Second)
		assert.Len(t, h.hook.requests(), 100)
		assert.Len(t, h.hook.accepted(), 100)
	})
}

func TestInABacklogTheMoreSevereGoFirst(t *testing.T) {
	run(t, "rate_limit: [{requests: 1, per: 1s}]", func(t *testing.T, h *harness) {
		h.hook.first(retryAfter("5"))
		h.send(severe(firing("refused"), alert.Warning))
		h.send(severe(firing("info"), alert.Info), severe(firing("warning"), alert.Warning), firing("error"), severe(firing("escalated"), alert.Info))
		h.send(severe(firing("critical"), alert.Critical), version(severe(firing("escalated"), alert.Critical), 2))
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"critical:1", "escalated:1", "escalated:2", "error:1", "refused:1", "warning:1", "info:1"}, keys(h.hook.accepted()))
	})
}

func TestAnUnannouncedLimitIsLearned(t *testing.T) {
	for name, newLimiter := range map[string]func(int, time.Duration) limiter{"sliding": slidingWindow, "fixed": fixedWindow, "bucket": tokenBucket} {
		for latency, within := range map[time.Duration]float64{0: 9.5, 2 * time.Millisecond: 9.5, 20 * time.Millisecond: 12} {
			t.Run(name+" "+latency.String(), func(t *testing.T) {
				run(t, "", func(t *testing.T, h *harness) {
					time.Sleep(700 * time.Millisecond) // Into a fixed window.
					start := time.Now()
					h.hook.latency = latency
					h.hook.limit(newLimiter(20, time.Second), retryAfter("1"))
					h.send(many(200)...)
					time.Sleep(time.Minute)

					accepted := h.hook.accepted()
					require.Len(t, accepted, 200)
					assert.Less(t, accepted[199].At.Sub(start).Seconds(), within)
					assert.LessOrEqual(t, len(h.hook.requests())-200, 12)
				})
			})
		}
	}
}

func TestALimitWithoutHintsIsStillUsedWell(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.latency = 50 * time.Millisecond
		h.hook.limit(slidingWindow(120, time.Minute), answer{status: 429})
		h.send(many(600)...)
		time.Sleep(8 * time.Minute) // The limit allows four.
		assert.Len(t, h.hook.accepted(), 600)
		assert.Less(t, len(h.hook.requests()), 680)
	})
}

func TestALearnedPaceSpeedsUpWhenTheRefusalsStop(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.latency = time.Millisecond
		h.hook.limit(slidingWindow(5, time.Second), retryAfter("1"))
		h.send(many(1000)...)
		time.Sleep(time.Minute)
		assert.InDelta(t, 300, len(h.hook.accepted()), 10)
		assert.Less(t, len(h.hook.requests())-len(h.hook.accepted()), 12)

		h.hook.always(answer{})
		time.Sleep(20 * time.Second)
		assert.Len(t, h.hook.accepted(), 1000)
	})
}

func TestOneStrayRefusalCostsOnlyItsWait(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.first(slices.Concat(make([]answer, 5), []answer{retryAfter("60")})...)
		h.send(many(100)...)
		assert.Zero(t, h.outbox().Destination().FailingSince)
		time.Sleep(67 * time.Second)
		assert.Len(t, h.hook.accepted(), 100)
	})
}
