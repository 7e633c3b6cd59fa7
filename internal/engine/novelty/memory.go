package novelty

import (
	"maps"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

const (
	// Each sweep expires the next bucketsPerSweep buckets, and so all of them in 64 hours.
	sweepInterval   = 15 * time.Minute
	bucketsPerSweep = 256
	// Incidents that open within stormInterval of a read are better served by one read for them all.
	stormInterval = 50 * time.Millisecond
)

// Memory is one component's faults. It is a [store.Archive]: between two writes it holds the buckets
// that are in use, and otherwise only a bit for each. Without a store it keeps them all.
//
// A change that nothing depends on waits for the next read or write, so that one read serves many.
// The zero value is empty.
type Memory struct {
	occupancy
	read func(keys ...string) ([][]byte, error)

	loaded  map[bucketID]*bucket
	waiting map[bucketID][]func(*bucket)
	// expected has the faults that will soon be asked for, each with when that was said.
	expected map[string]time.Time
	readAt   time.Time
	// readErr lasts until the next write, so that a batch waits for failing storage only once.
	readErr error
	sweep   int64
}

// ReadWith implements [store.Archive].
func (m *Memory) ReadWith(read func(keys ...string) ([][]byte, error)) { m.read = read }

// Expect has the next read fetch a fault too, since its incident is about to be judged.
func (m *Memory) Expect(key string, now time.Time) {
	if !m.needsRead(bucketOf(key)) {
		return
	}
	if m.expected == nil {
		m.expected = map[string]time.Time{}
	}
	m.expected[key] = now
}

// IsBusy reports whether judging a fault now would take another read, right after the last.
func (m *Memory) IsBusy(key string, now time.Time) bool {
	return m.needsRead(bucketOf(key)) && now.Sub(m.readAt).Abs() < stormInterval
}

func (m *Memory) needsRead(id bucketID) bool { return m.has(id) && m.loaded[id] == nil }

// open returns a fault's bucket. With an error it is an empty one, whose changes are lost.
func (m *Memory) open(key string, now time.Time) (*bucket, error) {
	id := bucketOf(key)
	if m.needsRead(id) {
		m.readAt = now
		m.load(id)
	}
	delete(m.expected, key)
	if m.needsRead(id) {
		return &bucket{}, m.readErr
	}
	return m.bucket(id), nil
}

// change edits a fault, at the latest in the next batch.
func (m *Memory) change(key string, now time.Time, edit func(*fault)) {
	m.changeBucket(bucketOf(key), func(b *bucket) { edit(b.edit(key, now)) })
}

func (m *Memory) changeBucket(id bucketID, edit func(*bucket)) {
	if !m.needsRead(id) {
		edit(m.bucket(id))
		return
	}
	if m.waiting == nil {
		m.waiting = map[bucketID][]func(*bucket){}
	}
	m.waiting[id] = append(m.waiting[id], edit)
}

// bucket returns one that needs no read.
func (m *Memory) bucket(id bucketID) *bucket {
	if m.loaded[id] == nil {
		m.keep(id, &bucket{})
	}
	return m.loaded[id]
}

func (m *Memory) keep(id bucketID, b *bucket) {
	if m.loaded == nil {
		m.loaded = map[bucketID]*bucket{}
	}
	m.loaded[id] = b
}

// load reads some buckets, and with them all that are expected or have changes waiting.
func (m *Memory) load(ids ...bucketID) {
	if m.readErr != nil {
		return
	}
	ids = slices.AppendSeq(ids, maps.Keys(m.waiting))
	ids = slices.AppendSeq(ids, maps.Keys(m.expectedBuckets()))
	slices.Sort(ids)
	ids = slices.DeleteFunc(slices.Compact(ids), func(id bucketID) bool { return !m.needsRead(id) })
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = id.blobKey()
	}
	var blobs [][]byte
	blobs, m.readErr = m.read(keys...)
	if m.readErr != nil {
		return
	}
	for i, id := range ids {
		m.keep(id, decodeBucket(blobs[i]))
		for _, edit := range m.waiting[id] {
			edit(m.loaded[id])
		}
	}
	m.waiting = nil
}

func (m *Memory) expectedBuckets() map[bucketID]bool {
	ids := map[bucketID]bool{}
	for key := range m.expected {
		ids[bucketOf(key)] = true
	}
	return ids
}

// WriteBlobs implements [store.Archive]. A bucket that cannot be read stays as it is, and its changes
// are dropped: at worst a fault is told as new once more.
func (m *Memory) WriteBlobs(blobs *store.Blobs) {
	if len(m.waiting) > 0 {
		m.load()
	}
	loaded, expected := m.loaded, m.expectedBuckets()
	m.loaded, m.waiting, m.readErr = nil, nil, nil
	if len(expected) == 0 {
		m.expected = nil // A map keeps the size that it once had.
	}
	for id, b := range loaded {
		if b.changed {
			m.write(id, b, blobs)
		}
		if expected[id] {
			m.keep(id, b)
		}
	}
}

func (m *Memory) write(id bucketID, b *bucket, blobs *store.Blobs) {
	b.changed = false
	m.set(id, len(b.faults) > 0)
	if len(b.faults) == 0 {
		blobs.Delete(id.blobKey())
		return
	}
	blob, _ := store.Marshal(b.faults) // Numbers and strings always encode.
	blobs.Put(id.blobKey(), blob)
}

// Expire deletes the forgotten faults of the buckets whose turn it is. Call it on each tick. The turn
// follows from the time, so that restarts do not favour the first buckets.
func (m *Memory) Expire(now time.Time) {
	sweep := now.Unix() / int64(sweepInterval/time.Second)
	if sweep == m.sweep {
		return
	}
	m.sweep = sweep
	maps.DeleteFunc(m.expected, func(_ string, at time.Time) bool { return now.Sub(at).Abs() > sweepInterval })
	for i := range int64(bucketsPerSweep) {
		if id := bucketID(sweep*bucketsPerSweep + i); m.has(id) {
			m.changeBucket(id, func(b *bucket) { b.expire(now) })
		}
	}
}
