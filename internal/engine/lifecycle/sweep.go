package lifecycle

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// Slice is how many incidents an engine reviews before it lets its input in again.
const Slice = 100

// A Sweep hands out many incidents a slice at a time, so that reviewing them delays no new alert. The
// zero value is empty.
type Sweep[V any] struct {
	queue  []*V
	cursor store.Cursor[V]
	// restart means that all must be handed out again, once the cursor is spent. To begin at once would
	// let frequent changes keep the last of them waiting for ever.
	restart bool
}

// Add queues one, ahead of those of [Sweep.AddAll].
func (s *Sweep[V]) Add(item *V) { s.queue = append(s.queue, item) }

// AddAll queues all that are open.
func (s *Sweep[V]) AddAll() { s.restart = true }

// Take returns the next slice. One that [Sweep.Add] queued may have ended since.
func (s *Sweep[V]) Take(open *store.Table[V]) (slice []*V) {
	if len(s.queue) > 0 {
		n := min(Slice, len(s.queue))
		slice, s.queue = s.queue[:n], s.queue[n:]
		return slice
	}
	s.queue = nil
	if s.restart && s.cursor == nil {
		s.restart, s.cursor = false, open.Cursor()
	}
	for s.cursor != nil && len(slice) < Slice {
		if item := s.cursor(); item != nil {
			slice = append(slice, item)
		} else {
			s.cursor = nil
		}
	}
	return slice
}

// Next returns a time in the past while there is more to take, and else the zero time.
func (s *Sweep[V]) Next() time.Time {
	if !s.restart && s.cursor == nil && len(s.queue) == 0 {
		return time.Time{}
	}
	return time.Unix(0, 0)
}
