package lifecycle

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// Slice is how many incidents an engine reviews before it lets its input in again.
const Slice = 100

// A Sweep hands out the keys of many incidents a slice at a time, so that reviewing them delays no new
// alert. The zero value is empty.
type Sweep struct {
	queue  []string
	cursor store.Cursor
	// restart means that all must be handed out again, once the cursor is spent. To begin at once would
	// let frequent changes keep the last of them waiting for ever.
	restart bool
}

// Add queues one, ahead of those of [Sweep.AddAll].
func (s *Sweep) Add(key string) { s.queue = append(s.queue, key) }

// AddAll queues all that are open.
func (s *Sweep) AddAll() { s.restart = true }

// Take returns the next slice. One that [Sweep.Add] queued may have ended since.
func (s *Sweep) Take(open interface{ Cursor() store.Cursor }) (slice []string) {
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
		if key, ok := s.cursor(); ok {
			slice = append(slice, key)
		} else {
			s.cursor = nil
		}
	}
	return slice
}

// Next returns a time in the past while there is more to take, and else the zero time.
func (s *Sweep) Next() time.Time {
	if !s.restart && s.cursor == nil && len(s.queue) == 0 {
		return time.Time{}
	}
	return time.Unix(0, 0)
}
