package lifecycle

import (
	"iter"
	"time"
)

// Slice is how many incidents an engine reviews before it lets its input in again.
const Slice = 100

// A Sweep hands out many incidents a slice at a time, so that reviewing them delays no new alert. The
// zero value is empty.
type Sweep[T any] struct {
	queue []T
	// restart means that all must be handed out again, once the queue is empty. To begin at once would
	// let frequent changes keep the last of them waiting for ever.
	restart bool
}

// Add queues one.
func (s *Sweep[T]) Add(item T) { s.queue = append(s.queue, item) }

// AddAll queues all that there are when those that are queued have been taken.
func (s *Sweep[T]) AddAll() { s.restart = true }

// Take returns the next slice. Any of its incidents may have ended since it was queued.
func (s *Sweep[T]) Take(all iter.Seq2[string, T]) (slice []T) {
	if s.restart && len(s.queue) == 0 {
		s.restart = false
		for _, item := range all {
			s.Add(item)
		}
	}
	n := min(Slice, len(s.queue))
	slice, s.queue = s.queue[:n], s.queue[n:]
	if len(s.queue) == 0 {
		s.queue = nil
	}
	return slice
}

// Next returns a time in the past while there is more to take, and else the zero time.
func (s *Sweep[T]) Next() time.Time {
	if !s.restart && len(s.queue) == 0 {
		return time.Time{}
	}
	return time.Unix(0, 0)
}
