// Package agenda keeps one deadline for each key, and finds the earliest without a scan.
package agenda

import (
	"container/heap"
	"iter"
	"slices"
	"time"
)

// Agenda orders keys by deadline, and those with equal deadlines by when they were set. The zero
// value is empty. It is not stored: owners rebuild it from their state.
type Agenda[K comparable] struct {
	byKey map[K]*entry[K]
	queue queue[K]
	sets  uint64
}

// Set gives key its deadline. The zero time removes it.
func (a *Agenda[K]) Set(key K, at time.Time) {
	if at.IsZero() {
		a.Remove(key)
		return
	}
	a.sets++
	if e := a.byKey[key]; e != nil {
		e.at, e.order = at, a.sets
		heap.Fix(&a.queue, e.index)
		return
	}
	if a.byKey == nil {
		a.byKey = map[K]*entry[K]{}
	}
	e := &entry[K]{key: key, at: at, order: a.sets}
	a.byKey[key] = e
	heap.Push(&a.queue, e)
}

// Advance is [Agenda.Set] that only ever brings a deadline forward, and ignores the zero time. An
// owner that sets the next deadline when one comes too early is spared most changes to the order.
func (a *Agenda[K]) Advance(key K, at time.Time) {
	if e := a.byKey[key]; !at.IsZero() && (e == nil || at.Before(e.at)) {
		a.Set(key, at)
	}
}

// Remove drops key's deadline, if it has one.
func (a *Agenda[K]) Remove(key K) {
	if e := a.byKey[key]; e != nil {
		delete(a.byKey, key)
		heap.Remove(&a.queue, e.index)
	}
}

// Len returns the number of deadlines.
func (a *Agenda[K]) Len() int { return len(a.queue) }

// Next returns the earliest deadline, or the zero time.
func (a *Agenda[K]) Next() time.Time {
	if len(a.queue) == 0 {
		return time.Time{}
	}
	return a.queue[0].at
}

// PopDue removes and returns the earliest key whose deadline is not after now.
func (a *Agenda[K]) PopDue(now time.Time) (key K, ok bool) {
	if len(a.queue) == 0 || a.queue[0].at.After(now) {
		return key, false
	}
	key = a.queue[0].key
	a.Remove(key)
	return key, true
}

// Due yields what [Agenda.PopDue] returns, at most limit times.
func (a *Agenda[K]) Due(now time.Time, limit int) iter.Seq[K] {
	return func(yield func(K) bool) {
		for range limit {
			if key, due := a.PopDue(now); !due || !yield(key) {
				return
			}
		}
	}
}

// Earliest returns the earliest of the times that are not zero, or the zero time.
func Earliest(times ...time.Time) (earliest time.Time) {
	for _, t := range times {
		if !t.IsZero() && (earliest.IsZero() || t.Before(earliest)) {
			earliest = t
		}
	}
	return earliest
}

// Latest returns the latest of the times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

type entry[K comparable] struct {
	key   K
	at    time.Time
	order uint64
	index int
}

// queue implements [heap.Interface].
type queue[K comparable] []*entry[K]

func (q queue[K]) Len() int { return len(q) }

func (q queue[K]) Less(i, j int) bool {
	if c := q[i].at.Compare(q[j].at); c != 0 {
		return c < 0
	}
	return q[i].order < q[j].order
}

func (q queue[K]) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue[K]) Push(x any) {
	e := x.(*entry[K])
	e.index = len(*q)
	*q = append(*q, e)
}

func (q *queue[K]) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last] = nil
	*q = (*q)[:last]
	return e
}
