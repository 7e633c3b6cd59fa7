package outbox

import (
	"container/list"
	"iter"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// A line is the pending deliveries of one incident. Only the first may be sent.
type line struct {
	stream
	inFlight bool

	// rank is that of the first or last row, whichever is more severe, so that an escalation does not
	// wait behind its own incident's milder alerts. retryAt is the first row's.
	rank    int
	retryAt time.Time

	lane    *list.List
	element *list.Element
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

// lanes queues the lines that have something to send, by rank.
type lanes struct {
	// lines is by the ref of the incident's key.
	lines          map[store.Ref]*line
	fresh, retries [ranks]list.List
	// delayed lines join a retry lane when their own backoff ends.
	delayed agenda.Agenda[*line]
}

// lineOf returns nil if the incident has nothing pending.
func (ls *lanes) lineOf(incident string) *line { return ls.lines[store.RefOf(incident)] }

func (ls *lanes) add(r *row, rows *rowTable) {
	l := ls.lineOf(r.incident())
	if l == nil {
		l = &line{stream: stream{rows: rows, incident: r.incident()}}
		ls.lines[store.RefOf(l.incident)] = l
	}
	l.versions = insert(l.versions, r.Version)
	ls.place(l)
}

func (ls *lanes) remove(r *row) {
	l := ls.lineOf(r.incident())
	l.versions = remove(l.versions, r.Version)
	ls.place(l)
}

// place puts a line where it now belongs. It keeps its turn if that is where it was.
func (ls *lanes) place(l *line) {
	var lane *list.List
	l.retryAt = time.Time{}
	switch {
	case l.inFlight:
	case l.len() == 0:
		delete(ls.lines, store.RefOf(l.incident))
	default:
		first := l.at(0)
		l.rank, l.retryAt = min(rank(first.Severity), rank(l.newest().Severity)), first.RetryAt
		if l.retryAt.IsZero() {
			lane = &ls.fresh[l.rank]
		}
	}
	ls.delayed.Set(l, l.retryAt)
	l.moveTo(lane)
}

func (l *line) moveTo(lane *list.List) {
	if l.lane == lane {
		return
	}
	if l.lane != nil {
		l.lane.Remove(l.element)
	}
	l.lane, l.element = lane, nil
	if lane != nil {
		l.element = lane.PushBack(l)
	}
}

func (ls *lanes) wake(now time.Time) {
	for l, ok := ls.delayed.PopDue(now); ok; l, ok = ls.delayed.PopDue(now) {
		l.moveTo(&ls.retries[l.rank])
	}
}

// inOrder yields the waiting lines: the more severe first, and retries before first attempts.
func (ls *lanes) inOrder(fresh, retries bool) iter.Seq[*line] {
	return func(yield func(*line) bool) {
		for rank := range ranks {
			if retries && !each(&ls.retries[rank], yield) || fresh && !each(&ls.fresh[rank], yield) {
				return
			}
		}
	}
}

func each(lane *list.List, yield func(*line) bool) bool {
	for e := lane.Front(); e != nil; e = e.Next() {
		if !yield(e.Value.(*line)) {
			return false
		}
	}
	return true
}

func (ls *lanes) first(fresh, retries bool) *line {
	for l := range ls.inOrder(fresh, retries) {
		return l
	}
	return nil
}

// longestWaiting returns the retry that has been due for longest, whatever its severity.
func (ls *lanes) longestWaiting() (longest *line) {
	for rank := range ranks {
		front := ls.retries[rank].Front()
		if front == nil {
			continue
		}
		l := front.Value.(*line)
		if longest == nil || l.retryAt.Before(longest.retryAt) {
			longest = l
		}
	}
	return longest
}

// ahead counts the waiting lines that would go before a new alert of that severity.
func (ls *lanes) ahead(severity alert.Severity) (n int) {
	for rank := range rank(severity) + 1 {
		n += ls.fresh[rank].Len() + ls.retries[rank].Len()
	}
	return n
}
