package novelty

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// Faults are hashed into a fixed number of blobs. So their number has a cap, and they can be found
// and expired with neither an index nor a listing of keys.
const (
	buckets         = math.MaxUint16 + 1
	faultsPerBucket = 8
	// MaxFaults is the most that a memory holds. Some are forgotten early once it is about a third full.
	MaxFaults = buckets * faultsPerBucket
)

type bucketID uint16

func bucketOf(key string) bucketID { return bucketID(xxhash.Sum64String(key)) }

func (id bucketID) blobKey() string { return fmt.Sprintf("faults/%04x", uint16(id)) }

type bucket struct {
	faults  []*fault
	changed bool
}

// decodeBucket takes a blob that it cannot read for an empty one, whose faults are then told as new.
func decodeBucket(blob []byte) *bucket {
	b := &bucket{}
	err := store.Unmarshal(blob, &b.faults)
	if err != nil || slices.Contains(b.faults, nil) {
		return &bucket{changed: true}
	}
	return b
}

func (b *bucket) find(key string) *fault {
	for _, f := range b.faults {
		if f.Key == key {
			return f
		}
	}
	return nil
}

// edit returns a fault for changing. To make room for one, it forgets the fault that was noted least lately.
func (b *bucket) edit(key string, now time.Time) *fault {
	b.expire(now)
	b.changed = true
	if f := b.find(key); f != nil {
		return f
	}
	if len(b.faults) >= faultsPerBucket {
		slices.SortStableFunc(b.faults, func(x, y *fault) int { return cmp.Compare(x.NotedAt, y.NotedAt) })
		b.faults = b.faults[1:]
	}
	f := &fault{Key: key, NotedAt: now.Unix()}
	b.faults = append(b.faults, f)
	return f
}

func (b *bucket) expire(now time.Time) {
	before := len(b.faults)
	b.faults = slices.DeleteFunc(b.faults, func(f *fault) bool { return isForgotten(f.NotedAt, now) })
	b.changed = b.changed || len(b.faults) < before
}
