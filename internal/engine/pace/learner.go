package pace

import (
	"math"
	"slices"
	"time"
)

const (
	// maxRun bounds the successes that are remembered, and so the largest limit that can be learned.
	maxRun = 10_000

	// A confirmed limit is kept for holdFactor periods, and that many times longer on each further
	// confirmation, up to maxHoldPeriods or maxHold.
	holdFactor     = 4
	maxHoldPeriods = 16
	maxHold        = 5 * time.Minute

	// testPeriods is how long a limit that is no longer kept is tested before it is forgotten.
	testPeriods = 2

	// tolerance is the share by which two estimates of one limit may differ.
	tolerance = 0.25
)

// Learner infers an unannounced limit from the successes between refusals.
//
// One refusal is only a guess, since it may be a hiccup: requests beyond the guess still go, but one
// at a time, so that a real limit costs one more refusal. A guess that is confirmed is kept for a
// while, and then tested in the same way. The zero value knows no limit.
type Learner struct {
	run         []time.Time // the successes since the last refusal, oldest first
	limit       Limit
	holdPeriods int
	holdUntil   time.Time
	testUntil   time.Time
}

// Opens returns when the next request may go, or false if that depends on one in flight.
func (l *Learner) Opens(inFlight int, now time.Time) (time.Time, bool) {
	if !now.Before(l.testUntil) {
		return time.Time{}, true
	}
	// Once the hold is over, a request beyond the limit goes straight after a success. If it is
	// refused, the wait is no longer than keeping to the limit would have been.
	if inFlight == 0 && len(l.run) > 0 && !l.run[len(l.run)-1].Before(l.holdUntil) {
		return time.Time{}, true
	}
	return l.limit.opens(l.run, inFlight)
}

// Accepted notes a success.
func (l *Learner) Accepted(now time.Time) { l.run = last(append(l.run, now), maxRun) }

// Refused notes a 429, after which the destination is left alone for wait.
func (l *Learner) Refused(wait time.Duration, now time.Time) {
	limit := l.estimate(wait, now)
	l.run = nil
	if limit.Requests == 0 {
		return
	}
	if now.Before(l.testUntil) && near(limit.Requests, l.limit.Requests) && near(limit.Per, l.limit.Per) {
		l.holdPeriods = min(max(1, l.holdPeriods)*holdFactor, maxHoldPeriods)
	} else {
		l.holdPeriods = 0
	}
	l.limit = limit
	l.holdUntil = now.Add(wait + min(time.Duration(l.holdPeriods)*limit.Per, maxHold))
	l.testUntil = l.holdUntil.Add(testPeriods * limit.Per)
}

// estimate takes the run of successes to be one period's quota, unless it spans several known ones.
func (l *Learner) estimate(wait time.Duration, now time.Time) Limit {
	if len(l.run) == 0 {
		return Limit{}
	}
	elapsed := now.Sub(l.run[0])
	if period := l.limit.Per; l.holdPeriods > 0 && now.Before(l.testUntil) && elapsed > period && wait <= period {
		older, _ := slices.BinarySearchFunc(l.run, now.Add(1-period), time.Time.Compare)
		return Limit{Requests: len(l.run) - older, Per: period}
	}
	period := elapsed + wait
	if wait%time.Second == 0 {
		// Such a wait was rounded up, and a limit's period is whole seconds.
		period = period.Truncate(time.Second)
	}
	return Limit{Requests: len(l.run), Per: period}
}

func near[N int | time.Duration](a, b N) bool {
	return math.Abs(float64(a-b)) <= tolerance*float64(max(a, b))
}
