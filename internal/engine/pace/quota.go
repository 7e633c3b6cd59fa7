// Package pace keeps requests within a destination's rate limits, known or learned.
package pace

import (
	"bytes"
	"errors"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// Limit allows so many requests in any span of time.
type Limit struct {
	Requests int           `mapstructure:"requests"`
	Per      time.Duration `mapstructure:"per"`
}

// Validate implements the collector's configuration check.
func (l Limit) Validate() error {
	return errors.Join(check.AtLeast("requests", l.Requests, 1), check.AtLeast("per", l.Per, time.Millisecond))
}

// opens returns when the limit has room for another request, or false if that depends on one in
// flight. A request counts from its answer, the latest that the server can have counted it.
func (l Limit) opens(answers []time.Time, inFlight int) (time.Time, bool) {
	room := l.Requests - inFlight
	switch {
	case room <= 0:
		return time.Time{}, false
	case room > len(answers):
		return time.Time{}, true
	}
	return answers[len(answers)-room].Add(l.Per), true
}

// Quota enforces known limits. It is a [store.Part], so a restart does not refill them.
type Quota struct {
	limits    []Limit
	keep      int
	answers   []time.Time // oldest first
	unwritten int
}

// NewQuota returns an unused quota.
func NewQuota(limits []Limit) *Quota {
	q := &Quota{limits: limits}
	for _, limit := range limits {
		q.keep = max(q.keep, limit.Requests)
	}
	return q
}

// Opens returns when every limit has room, or false if that depends on a request in flight.
func (q *Quota) Opens(inFlight int, now time.Time) (at time.Time, known bool) {
	for _, limit := range q.limits {
		opens, known := limit.opens(q.answers, inFlight)
		if !known {
			return time.Time{}, false
		}
		if opens.Sub(now) > limit.Per {
			q.rewind(now)
			opens = now.Add(limit.Per)
		}
		at = Later(at, opens)
	}
	return at, true
}

// rewind takes answers from the future, as after the clock was set back, to have come just now.
func (q *Quota) rewind(now time.Time) {
	for i, at := range q.answers {
		if at.After(now) {
			q.answers[i] = now
		}
	}
}

// Spend counts a request that has ended, however it did.
func (q *Quota) Spend(now time.Time) {
	q.answers = last(append(q.answers, now), q.keep)
	q.unwritten++
}

// WriteChanges implements [store.Part].
func (q *Quota) WriteChanges(buf *bytes.Buffer) error {
	return q.write(buf, last(q.answers, q.unwritten))
}

// WriteSnapshot implements [store.Part].
func (q *Quota) WriteSnapshot(buf *bytes.Buffer) error { return q.write(buf, q.answers) }

// Replay implements [store.Part].
func (q *Quota) Replay(data []byte) error {
	var answers []time.Time
	err := store.Unmarshal(data, &answers)
	q.answers = last(append(q.answers, answers...), q.keep)
	return err
}

func (q *Quota) write(buf *bytes.Buffer, answers []time.Time) error {
	if q.unwritten = 0; len(answers) == 0 {
		return nil
	}
	data, err := store.Marshal(answers)
	buf.Write(data)
	return err
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func last(times []time.Time, n int) []time.Time { return times[max(0, len(times)-n):] }
