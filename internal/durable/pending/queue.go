// Package pending holds the messages that a component has made until the next component accepts
// them. A message is stored in the same batch as the change that caused it, so a crash loses neither.
package pending

import (
	"container/list"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
)

// Limit is how many messages may be pending before their component refuses input.
const Limit = 100_000

// ErrFull is the retryable error with which a component refuses input while its queue is full.
var ErrFull = errors.New(strconv.Itoa(Limit) + " alerts are waiting for the next component to accept them")

// A Message becomes one log record. Its exported fields are stored.
type Message interface {
	// Stream names the messages, such as those of one incident, among which it keeps its order.
	Stream() string
	CopyTo(plog.LogRecord)
}

// Queue is a [store.Part], and like any other is guarded by its store.
type Queue[M Message] struct {
	store.Table[M] // keyed by a rising number, in fixed-width hexadecimal

	relay      *loop.Loop
	nextNumber uint64
	streams    map[string]*stream
	// Each stream waits in one of two lanes, so that new messages never wait behind refused ones.
	fresh, refused list.List
	lossless       bool
	texts          *annex.Annex
}

// stream is the pending messages that keep their order among themselves.
type stream struct {
	name string
	keys []string // oldest first
	// offered counts the keys in the batch that is with the next component.
	offered int
	// lane is nil while it is offered.
	lane    *list.List
	element *list.Element
}

func (s *stream) moveTo(lane *list.List) {
	if s.lane != nil {
		s.lane.Remove(s.element)
	}
	s.lane, s.element = lane, nil
	if lane != nil {
		s.element = lane.PushBack(s)
	}
}

// NewQueue returns an empty queue.
func NewQueue[M Message]() *Queue[M] {
	q := &Queue[M]{relay: loop.New()}
	q.KeepPacked()
	return q
}

// NeverGiveUp makes the queue retry a permanent refusal too. It suits a component with one
// destination, whose refusal, such as of a wrong token, someone will mend.
func (q *Queue[M]) NeverGiveUp() { q.lossless = true }

// Add queues a message, which must not change afterwards. It never refuses one: check
// [Queue.Full] before taking the input that may cause some.
func (q *Queue[M]) Add(message M) {
	q.indexStored()
	key := fmt.Sprintf("%016x", q.nextNumber)
	q.nextNumber++
	q.Put(key, new(q.shortened(message)))
	q.index(key, message.Stream())
	q.relay.Wake()
}

// MapTimes leaves the messages as they were made, in place of the table's method.
func (*Queue[M]) MapTimes(func(time.Time) time.Time) {}

// Full reports whether the component should refuse input with [ErrFull].
func (q *Queue[M]) Full() bool { return q.Len() >= Limit }

// Waiting reports whether a message of the stream is pending.
func (q *Queue[M]) Waiting(stream string) bool {
	q.indexStored()
	return q.streams[stream] != nil
}

// indexStored builds the streams from the loaded messages, on first use.
func (q *Queue[M]) indexStored() {
	if q.streams != nil {
		return
	}
	q.streams = map[string]*stream{}
	names := make(map[string]string, q.Len())
	for key, message := range q.All() {
		names[key] = (*message).Stream()
	}
	for _, key := range slices.Sorted(q.Keys()) {
		q.index(key, names[key])
		number, _ := strconv.ParseUint(key, 16, 64) // Add wrote it, and the journal has checksums.
		q.nextNumber = number + 1
	}
}

func (q *Queue[M]) index(key, name string) {
	s := q.streams[name]
	if s == nil {
		s = &stream{name: name}
		q.streams[name] = s
	}
	s.keys = append(s.keys, key)
	// What one exporter has refused, the others have taken, and they are owed this one at once.
	if s.offered == 0 && s.lane != &q.fresh && len(s.keys) <= maxBatch {
		s.moveTo(&q.fresh)
	}
}

// batch is what the next component is offered at once. Each stream is offered from its oldest
// message on, so that an exporter which refused that one still gets them all in order.
type batch[M Message] struct {
	streams  []*stream
	messages []M
	retry    bool
}

// take returns the messages of the first n streams in a lane, as far as they fit in a batch.
func (q *Queue[M]) take(lane *list.List, n int) batch[M] {
	b := batch[M]{retry: lane == &q.refused}
	for text := 0; lane.Len() > 0 && len(b.streams) < n && text < maxBatchText; {
		s := lane.Front().Value.(*stream)
		count := min(len(s.keys), maxBatch)
		if len(b.messages)+count > maxBatch {
			break
		}
		s.offered = count
		s.moveTo(nil)
		b.streams = append(b.streams, s)
		for _, key := range s.keys[:count] {
			b.messages = append(b.messages, *q.Get(key))
			text += q.textSize(*q.Get(key))
		}
	}
	b.messages = q.whole(b.messages)
	return b
}

// finish removes the first n messages of a stream that was offered.
func (q *Queue[M]) finish(s *stream, n int) {
	for _, key := range s.keys[:n] {
		q.remove(key)
	}
	s.keys, s.offered = s.keys[n:], 0
	if len(s.keys) == 0 {
		delete(q.streams, s.name)
		return
	}
	s.moveTo(&q.fresh)
}

// putBack returns a stream that was refused. It goes again at once only if it has grown meanwhile.
func (q *Queue[M]) putBack(s *stream) {
	lane := &q.refused
	if s.offered < min(len(s.keys), maxBatch) {
		lane = &q.fresh
	}
	s.offered = 0
	s.moveTo(lane)
}
