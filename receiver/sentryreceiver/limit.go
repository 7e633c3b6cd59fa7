package sentryreceiver

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// burstSeconds is how many seconds' worth of records may come at once.
	burstSeconds = 10
	// logsPerEvent is how much higher the limit on logs is, most of which report no error.
	logsPerEvent = 10
	// floodFactor is how many times the limit may be turned away before SDKs are told to pause.
	floodFactor = 10

	// A fault is a repeat until the minute in which it was taken ends. Only so many are remembered.
	faultMemory = time.Minute
	maxFaults   = 100_000
)

// A verdict is a limiter's decision on one record.
type verdict int

const (
	take verdict = iota
	// dropMinor is for a repeat of a fault that was taken, and for what is no fault.
	dropMinor
	// dropUntold is for a fault of which nothing was taken.
	dropUntold
)

// A limiter keeps a flood of one fault from hiding another. Past the limit, it still takes the first record
// of each fault, from a reserve of the same size.
type limiter struct {
	mu                    sync.Mutex
	usual, reserve, flood *rate.Limiter
	taken                 map[uint64]bool
	takenSince            time.Time
}

func newLimiter(perSecond int) *limiter {
	bucket := func(perSecond int) *rate.Limiter {
		return rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond)
	}
	return &limiter{usual: bucket(perSecond), reserve: bucket(perSecond), flood: bucket(floodFactor * perSecond)}
}

// judge also reports whether the sender should pause. That is a last resort, since an SDK throws away
// whatever happens in its pause, even a crash.
func (l *limiter) judge(fault uint64, now time.Time) (v verdict, pause bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.takenSince) >= faultMemory || len(l.taken) >= maxFaults {
		l.taken, l.takenSince = map[uint64]bool{}, now
	}
	isFirst := fault != 0 && !l.taken[fault]
	if l.usual.AllowN(now, 1) || isFirst && l.reserve.AllowN(now, 1) {
		l.taken[fault] = true
		return take, false
	}
	v = dropMinor
	if isFirst {
		v = dropUntold
	}
	return v, !l.flood.AllowN(now, 1)
}
