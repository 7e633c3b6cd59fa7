package agenda

import (
	"container/heap"
	"time"
)

// An entry has its deadline as numbers, since a [time.Time] holds a pointer.
type entry[K comparable] struct {
	key         K
	order       uint64
	seconds     int64
	nanoseconds int32
	position    int32 // in queue.heap
}

func (e *entry[K]) at() time.Time { return time.Unix(e.seconds, int64(e.nanoseconds)) }

// queue implements [heap.Interface]. It sorts the entries' slots, so that an entry stays in its own.
type queue[K comparable] struct {
	entries []entry[K]
	heap    []int32
}

// add returns the slot of a new entry, which is last in the heap until it is fixed.
func (q *queue[K]) add(key K) (slot int32) {
	slot = int32(q.Len())
	q.entries = append(q.entries, entry[K]{key: key, position: slot})
	q.Push(slot)
	return slot
}

// remove drops the entry in a slot, and moves the last entry there.
func (q *queue[K]) remove(slot int32) {
	heap.Remove(q, int(q.entries[slot].position))
	last := int32(q.Len())
	if slot != last {
		q.entries[slot] = q.entries[last]
		q.heap[q.entries[slot].position] = slot
	}
	q.entries[last] = entry[K]{}
	q.entries = q.entries[:last]
}

func (q *queue[K]) entryAt(position int) *entry[K] { return &q.entries[q.heap[position]] }

func (q *queue[K]) Len() int { return len(q.heap) }

func (q *queue[K]) Less(i, j int) bool {
	a, b := q.entryAt(i), q.entryAt(j)
	switch {
	case a.seconds != b.seconds:
		return a.seconds < b.seconds
	case a.nanoseconds != b.nanoseconds:
		return a.nanoseconds < b.nanoseconds
	}
	return a.order < b.order
}

func (q *queue[K]) Swap(i, j int) {
	q.heap[i], q.heap[j] = q.heap[j], q.heap[i]
	q.entryAt(i).position, q.entryAt(j).position = int32(i), int32(j)
}

func (q *queue[K]) Push(slot any) { q.heap = append(q.heap, slot.(int32)) }

// Pop returns nothing, since its caller knows the slot.
func (q *queue[K]) Pop() any {
	q.heap = q.heap[:len(q.heap)-1]
	return nil
}
