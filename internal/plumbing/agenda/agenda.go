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
//
// Deadlines are read on the wall clock. If keys hold no pointers, the garbage collector has none to follow.
type Agenda[K comparable] struct {
	slots map[K]int32 // into queue.entries
	queue queue[K]
	sets  uint64
	zone  *time.Location // of the deadline that was set last
}

// Set gives key its deadline. The zero time removes it.
func (a *Agenda[K]) Set(key K, at time.Time) {
	if at.IsZero() {
		a.Remove(key)
		return
	}
	slot, found := a.slots[key]
	if !found {
		if a.slots == nil {
			a.slots = map[K]int32{}
		}
		slot = a.queue.add(key)
		a.slots[key] = slot
	}
	a.sets++
	a.zone = at.Location()
	e := &a.queue.entries[slot]
	e.seconds, e.nanoseconds, e.order = at.Unix(), int32(at.Nanosecond()), a.sets
	heap.Fix(&a.queue, int(e.position))
}

// Advance is [Agenda.Set] that only ever brings a deadline forward, and ignores the zero time. An
// owner that sets the next deadline when one comes too early is spared most changes to the order.
func (a *Agenda[K]) Advance(key K, at time.Time) {
	if slot, found := a.slots[key]; !at.IsZero() && (!found || at.Before(a.queue.entries[slot].at())) {
		a.Set(key, at)
	}
}

// Remove drops key's deadline, if it has one.
func (a *Agenda[K]) Remove(key K) {
	slot, found := a.slots[key]
	if !found {
		return
	}
	delete(a.slots, key)
	a.queue.remove(slot)
	if int(slot) < a.Len() {
		a.slots[a.queue.entries[slot].key] = slot
	}
}

// Len returns the number of deadlines.
func (a *Agenda[K]) Len() int { return a.queue.Len() }

// Next returns the earliest deadline, or the zero time.
func (a *Agenda[K]) Next() time.Time {
	if a.Len() == 0 {
		return time.Time{}
	}
	return a.queue.entryAt(0).at().In(a.zone)
}

// PopDue removes and returns the earliest key whose deadline is not after now.
func (a *Agenda[K]) PopDue(now time.Time) (key K, ok bool) {
	if a.Len() == 0 || a.Next().After(now) {
		return key, false
	}
	key = a.queue.entryAt(0).key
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
