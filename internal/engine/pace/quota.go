// Package pace keeps requests within a destination's rate limits, known or learned.
package pace

import (
	"bytes"
	"errors"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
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
	unwritten int         // how many of the newest answers are not stored yet
	moved     bool        // whether the stored answers are out of date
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
func (q *Quota) Opens(inFlight int) (at time.Time, known bool) {
	for _, limit := range q.limits {
		opens, known := limit.opens(q.answers, inFlight)
		if !known {
			return time.Time{}, false
		}
		at = agenda.Latest(at, opens)
	}
	return at, true
}

// MapTimes implements [store.TimeMapper].
func (q *Quota) MapTimes(move func(time.Time) time.Time) {
	for i, at := range q.answers {
		q.answers[i] = move(at)
	}
	q.moved = true
}

// Spend counts a request that has ended, however it did.
func (q *Quota) Spend(now time.Time) {
	q.answers = last(append(q.answers, now), q.keep)
	q.unwritten++
}

// Entry is what one write of a quota stores.
type Entry struct {
	Answers []time.Time `cbor:"1,keyasint"`
	// Whole means that they replace the earlier answers, and do not follow them.
	Whole bool `cbor:"2,keyasint,omitempty"`
}

// WriteChanges implements [store.Part].
func (q *Quota) WriteChanges(buf *bytes.Buffer) error {
	if q.moved {
		return q.WriteSnapshot(buf)
	}
	return q.write(buf, Entry{Answers: last(q.answers, q.unwritten)})
}

// WriteSnapshot implements [store.Part].
func (q *Quota) WriteSnapshot(buf *bytes.Buffer) error {
	return q.write(buf, Entry{Answers: q.answers, Whole: true})
}

// Replay implements [store.Part].
func (q *Quota) Replay(data []byte) error {
	var e Entry
	err := store.Unmarshal(data, &e)
	if e.Whole {
		q.answers = nil
	}
	q.answers = last(append(q.answers, e.Answers...), q.keep)
	return err
}

func (q *Quota) write(buf *bytes.Buffer, e Entry) error {
	q.unwritten, q.moved = 0, false
	if len(e.Answers) == 0 {
		return nil
	}
	data, err := store.Marshal(e)
	buf.Write(data)
	return err
}

func last(times []time.Time, n int) []time.Time { return times[max(0, len(times)-n):] }
