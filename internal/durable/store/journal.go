package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

const (
	// maxChunk is small because a B-tree rewrites a value's neighbours along with it.
	maxChunk = 64 << 10

	// A snapshot is begun when the entries after the last one weigh minBacklog and twice that
	// snapshot. Each entry weighs entryOverhead more than its bytes, which bounds their number.
	minBacklog    = 1 << 20
	entryOverhead = 256
	// minSlice is the least that a batch adds to a snapshot.
	minSlice = 128 << 10
	// minSweep is how many stale chunks are deleted together. Deleting all at once would have a B-tree map all their pages.
	minSweep = 64
)

// journal is a snapshot and the entries since, each a run of frames that is cut into numbered chunks.
type journal struct {
	layout       Layout
	names        []string // of the parts, sorted
	archives     []Archive
	head         head
	snapshotSize int
	entrySize    int // of the last entry, as a guess at the next
	backlog      int
	// sweepable is how many stale chunks may be deleted. Each chunk written adds two, so they cannot pile up.
	sweepable uint64
	// next is the snapshot that is being written, if there is one.
	next *snapshot
	// needsSnapshot means that the parts differ from storage in ways that they have not noted.
	needsSnapshot bool
	// unreadable says what was set aside when the journal was loaded.
	unreadable error
}

func loadJournal(ctx context.Context, client storage.Client, layout Layout) (*journal, error) {
	layout.Blobs = cmp.Or(layout.Blobs, new(Blobs))
	j := &journal{
		layout:   layout,
		names:    slices.Sorted(maps.Keys(layout.Parts)),
		archives: archivesOf(layout),
		head:     head{Format: journalFormat, Version: layout.Version},
		// A process that is often killed might otherwise never sweep.
		sweepable: minSweep,
	}
	stored, err := readHead(ctx, client)
	if err != nil || stored == nil {
		return j, err
	}
	if stored.Format > j.head.Format || stored.Version > j.head.Version {
		return nil, fmt.Errorf("the store has format %d.%d and this build reads %d.%d; run the jobwatch version that wrote it, or a later one",
			stored.Format, stored.Version, j.head.Format, j.head.Version)
	}
	j.head = *stored
	j.head.Format, j.head.Version = journalFormat, layout.Version

	var odd unreadable
	blobChanges, err := j.load(ctx, client, stored.Version, &odd)
	if err != nil {
		return nil, err
	}
	j.unreadable = odd.err()
	switch migrated := stored.Version != layout.Version; {
	case migrated && j.unreadable != nil:
		return nil, fmt.Errorf("migrate from version %d, which is left as it was: %w", stored.Version, j.unreadable)
	case migrated:
		return j, j.replace(ctx, client, blobChanges)
	case j.unreadable != nil:
		return j, j.replace(ctx, client, odd.copies)
	}
	return j, nil
}

// load fills the parts as it reads. Only a migration needs all that is stored at once.
func (j *journal) load(ctx context.Context, client storage.Client, version int, odd *unreadable) (blobChanges []*storage.Operation, err error) {
	replay := func(name string, data []byte) error {
		part, known := j.layout.Parts[name]
		if !known {
			return fmt.Errorf("the store holds %q, which this build does not know; run the jobwatch version that wrote it, or a later one", name)
		}
		odd.replay(name, part, data)
		return nil
	}
	if version == j.layout.Version {
		j.snapshotSize, j.backlog, err = j.head.read(ctx, client, replay)
		j.backlog += int(j.head.Next-j.head.First) * entryOverhead
		return nil, err
	}
	parts := contents{}
	_, _, err = j.head.read(ctx, client, func(name string, data []byte) error {
		parts[name] = append(parts[name], bytes.Clone(data))
		return nil
	})
	if err != nil {
		return nil, err
	}
	blobChanges, err = migrate(ctx, client, j.layout, version, parts)
	if err != nil {
		return nil, err
	}
	for name, writes := range parts {
		delete(parts, name)
		for _, data := range writes {
			if err := replay(name, data); err != nil {
				return nil, err
			}
		}
	}
	return blobChanges, nil
}

// replace writes a snapshot, this build's version and some further changes, in one batch.
func (j *journal) replace(ctx context.Context, client storage.Client, changes []*storage.Operation) error {
	j.needsSnapshot = true
	ops, err := j.nextBatch()
	if err != nil {
		return err
	}
	if err := client.Batch(ctx, append(changes, ops...)...); err != nil {
		return fmt.Errorf("rewrite the store: %w", err)
	}
	return nil
}

// nextBatch returns the operations that store all changes since the last call.
func (j *journal) nextBatch() ([]*storage.Operation, error) {
	for _, archive := range j.archives {
		archive.WriteBlobs(j.layout.Blobs)
	}
	before, forced := j.head, j.needsSnapshot
	ops, err := j.encode()
	if err != nil {
		// The parts have forgotten changes that were never written, so the next batch must have them whole.
		j.head, j.next, j.needsSnapshot = before, nil, true
		return nil, err
	}
	ops = append(j.layout.Blobs.take(), j.sweep(ops, forced)...)
	if len(ops) == 0 && !forced {
		return nil, nil
	}
	encodedHead, err := json.Marshal(j.head)
	return append(ops, storage.SetOperation(headKey, encodedHead)), err
}

// encode returns the chunks of the next entry, and those of a slice of the snapshot if one is due.
func (j *journal) encode() ([]*storage.Operation, error) {
	entry, err := j.encodeChanges()
	if err != nil {
		return nil, err
	}
	if j.needsSnapshot {
		j.needsSnapshot = false
		return j.extendSnapshot(nil, math.MaxInt)
	}
	if len(entry) == 0 {
		return nil, nil
	}
	ops := appendChunks(nil, chunkKey, &j.head.Next, entry)
	j.entrySize = len(entry)
	j.backlog += len(entry) + entryOverhead
	if j.next != nil {
		j.next.backlog += len(entry) + entryOverhead
	}
	overdue := j.backlog - max(minBacklog, 2*j.snapshotSize)
	if overdue <= 0 {
		return ops, nil
	}
	// The snapshot outruns the journal. It also ends some day if restarts keep cutting it short.
	return j.extendSnapshot(ops, max(minSlice, 2*len(entry), overdue/16))
}

// extendSnapshot adds a slice of that size. Until the batch with the last one, a kill leaves the former snapshot in force.
func (j *journal) extendSnapshot(ops []*storage.Operation, size int) (_ []*storage.Operation, err error) {
	if j.next == nil {
		j.next, err = j.beginSnapshot()
		if err != nil {
			return nil, err
		}
	}
	s := j.next
	slice, err := s.next(size)
	if err != nil {
		return nil, err
	}
	ops = appendChunks(ops, baseKey, &j.head.Written, slice)
	s.size += len(slice)
	if !s.isComplete() {
		return ops, nil
	}
	j.head.StaleBase += s.firstChunk - j.head.Base
	j.head.StaleJournal += s.journal - j.head.First
	j.head.Base, j.head.First = s.firstChunk, s.journal
	j.sweepable += minSweep
	j.head.BaseEnd, j.snapshotSize, j.backlog, j.next = j.head.Written, s.size, s.backlog, nil
	return ops, nil
}

func appendChunks(ops []*storage.Operation, key func(uint64) string, next *uint64, data []byte) []*storage.Operation {
	for chunk := range slices.Chunk(data, maxChunk) {
		ops = append(ops, storage.SetOperation(key(*next), chunk))
		*next++
	}
	return ops
}

// sweep adds the deletion of some stale chunks, or of all, to the chunks that a batch writes.
func (j *journal) sweep(ops []*storage.Operation, all bool) []*storage.Operation {
	j.sweepable += 2 * uint64(len(ops))
	if all {
		j.sweepable = math.MaxUint64
	}
	if j.sweepable < minSweep || len(ops) == 0 {
		return ops
	}
	deleteOldest := func(key func(uint64) string, end uint64, stale *uint64) {
		for ; *stale > 0 && j.sweepable > 0; *stale-- {
			ops = append(ops, storage.DeleteOperation(key(end-*stale)))
			j.sweepable--
		}
	}
	deleteOldest(baseKey, j.head.Base, &j.head.StaleBase)
	deleteOldest(chunkKey, j.head.First, &j.head.StaleJournal)
	j.sweepable = 0
	return ops
}

func (j *journal) encodeChanges() ([]byte, error) {
	entry := bytes.NewBuffer(make([]byte, 0, j.entrySize+j.entrySize/8))
	for _, name := range j.names {
		if err := writePart(entry, name, j.layout.Parts[name].WriteChanges); err != nil {
			return nil, err
		}
	}
	if j.layout.Stamp == "" || entry.Len() == 0 {
		return entry.Bytes(), nil
	}
	err := writePart(entry, j.layout.Stamp, j.layout.Parts[j.layout.Stamp].WriteSnapshot)
	return entry.Bytes(), err
}
