// Package pending holds the messages that a component has made until the next component accepts
// them. A message is stored in the same batch as the change that caused it, so a crash loses neither.
package pending

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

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
	streams    map[string][]string // the keys of each stream's messages, oldest first
	// Each stream waits in one of two lanes, so that new ones never wait behind refused ones.
	fresh, refused []string
}

// NewQueue returns an empty queue.
func NewQueue[M Message]() *Queue[M] {
	return &Queue[M]{relay: loop.New()}
}

// Add queues a message, which must not change afterwards. It never refuses one: check
// [Queue.Full] before taking the input that may cause some.
func (q *Queue[M]) Add(message M) {
	q.indexStored()
	key := fmt.Sprintf("%016x", q.nextNumber)
	q.nextNumber++
	q.Put(key, &message)
	q.index(key)
	q.relay.Wake()
}

// MapTimes leaves the messages as they were made, in place of the table's method.
func (*Queue[M]) MapTimes(func(time.Time) time.Time) {}

// Full reports whether the component should refuse input with [ErrFull].
func (q *Queue[M]) Full() bool { return q.Len() >= Limit }

// Waiting reports whether a message of the stream is pending.
func (q *Queue[M]) Waiting(stream string) bool {
	q.indexStored()
	return len(q.streams[stream]) > 0
}

// indexStored builds the streams from the loaded messages, on first use.
func (q *Queue[M]) indexStored() {
	if q.streams != nil {
		return
	}
	q.streams = map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(maps.Collect(q.All()))) {
		q.index(key)
		number, _ := strconv.ParseUint(key, 16, 64) // Add wrote it, and the journal has checksums.
		q.nextNumber = number + 1
	}
}

func (q *Queue[M]) index(key string) {
	stream := (*q.Get(key)).Stream()
	if len(q.streams[stream]) == 0 {
		q.fresh = append(q.fresh, stream)
	}
	q.streams[stream] = append(q.streams[stream], key)
}

// peek returns the oldest message of each of the first n streams in a lane.
func (q *Queue[M]) peek(lane []string, n int) []M {
	messages := make([]M, min(n, len(lane)))
	for i := range messages {
		messages[i] = *q.Get(q.streams[lane[i]][0])
	}
	return messages
}

// answer records the answer to what peek returned.
func (q *Queue[M]) answer(lane *[]string, n int, accepted bool) {
	offered := (*lane)[:n]
	*lane = (*lane)[n:]
	if !accepted {
		q.refused = append(q.refused, offered...)
		return
	}
	for _, stream := range offered {
		keys := q.streams[stream]
		q.Delete(keys[0])
		if len(keys) == 1 {
			delete(q.streams, stream)
		} else {
			q.streams[stream] = keys[1:]
			q.fresh = append(q.fresh, stream)
		}
	}
}
