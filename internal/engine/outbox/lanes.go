package outbox

import (
	"container/list"
	"iter"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// stream is the deliveries of one incident. Only its first pending one may be sent.
type stream struct {
	rows, pending []*row // in order of version
	inFlight      bool

	lane    *list.List
	element *list.Element
}

func (s *stream) newest() *row { return s.rows[len(s.rows)-1] }

// before and after return the rows with lower and higher versions than one of the stream's.
func (s *stream) before(r *row) []*row { return s.rows[:position(s.rows, r)] }
func (s *stream) after(r *row) []*row  { return s.rows[position(s.rows, r)+1:] }

// rank is that of the stream's first or last pending row, whichever is more severe, so that an
// escalation does not wait behind its own incident's milder alerts.
func (s *stream) rank() int {
	return min(rank(s.pending[0].Severity), rank(s.pending[len(s.pending)-1].Severity))
}

const ranks = 4

// rank returns the index of a severity's lanes. The most urgent is 0.
func rank(severity alert.Severity) int {
	switch severity {
	case alert.Critical:
		return 0
	case alert.Warning:
		return 2
	case alert.Info:
		return 3
	}
	return 1
}

// lanes queues the streams that have something to send, by rank.
type lanes struct {
	fresh, retries [ranks]list.List
	// delayed streams join a retry lane when their own backoff ends.
	delayed agenda.Agenda[*stream]
}

// place puts a stream where it now belongs. It keeps its turn if that is where it was.
func (l *lanes) place(s *stream) {
	var lane *list.List
	var retryAt time.Time
	switch {
	case s.inFlight || len(s.pending) == 0:
	case s.pending[0].RetryAt.IsZero():
		lane = &l.fresh[s.rank()]
	default:
		retryAt = s.pending[0].RetryAt
	}
	l.delayed.Set(s, retryAt)
	s.moveTo(lane)
}

func (s *stream) moveTo(lane *list.List) {
	if s.lane == lane {
		return
	}
	if s.lane != nil {
		s.lane.Remove(s.element)
	}
	s.lane, s.element = lane, nil
	if lane != nil {
		s.element = lane.PushBack(s)
	}
}

func (l *lanes) wake(now time.Time) {
	for s, ok := l.delayed.PopDue(now); ok; s, ok = l.delayed.PopDue(now) {
		s.moveTo(&l.retries[s.rank()])
	}
}

// inOrder yields the waiting streams: the more severe first, and retries before first attempts.
func (l *lanes) inOrder(fresh, retries bool) iter.Seq[*stream] {
	return func(yield func(*stream) bool) {
		for rank := range ranks {
			if retries && !each(&l.retries[rank], yield) || fresh && !each(&l.fresh[rank], yield) {
				return
			}
		}
	}
}

func each(lane *list.List, yield func(*stream) bool) bool {
	for e := lane.Front(); e != nil; e = e.Next() {
		if !yield(e.Value.(*stream)) {
			return false
		}
	}
	return true
}

func (l *lanes) first(fresh, retries bool) *stream {
	for s := range l.inOrder(fresh, retries) {
		return s
	}
	return nil
}

// longestWaiting returns the retry that has been due for longest, whatever its severity.
func (l *lanes) longestWaiting() (longest *stream) {
	for rank := range ranks {
		front := l.retries[rank].Front()
		if front == nil {
			continue
		}
		s := front.Value.(*stream)
		if longest == nil || s.pending[0].RetryAt.Before(longest.pending[0].RetryAt) {
			longest = s
		}
	}
	return longest
}

// ahead counts the waiting streams that would go before a new alert of that severity.
func (l *lanes) ahead(severity alert.Severity) (n int) {
	for rank := range rank(severity) + 1 {
		n += l.fresh[rank].Len() + l.retries[rank].Len()
	}
	return n
}
