package agenda

import "time"

// Steady is an [Agenda] for deadlines that derive from [time.Now]. They are read on the monotonic clock,
// so setting the wall clock moves none of them.
type Steady[K comparable] struct {
	agenda Agenda[K]
	origin time.Time
}

// Set is [Agenda.Set].
func (s *Steady[K]) Set(key K, at time.Time) { s.agenda.Set(key, s.align(at)) }

// Advance is [Agenda.Advance].
func (s *Steady[K]) Advance(key K, at time.Time) { s.agenda.Advance(key, s.align(at)) }

// Remove is [Agenda.Remove].
func (s *Steady[K]) Remove(key K) { s.agenda.Remove(key) }

// Next is [Agenda.Next].
func (s *Steady[K]) Next() time.Time { return s.align(s.agenda.Next()) }

// PopDue is [Agenda.PopDue].
func (s *Steady[K]) PopDue(now time.Time) (key K, ok bool) { return s.agenda.PopDue(s.align(now)) }

// align returns a time whose two readings are equally far from the origin's, so that either gives the other.
func (s *Steady[K]) align(at time.Time) time.Time {
	if at.IsZero() {
		return at
	}
	if s.origin.IsZero() {
		s.origin = time.Now()
	}
	return s.origin.Add(at.Sub(s.origin))
}
