package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

const (
	// journalFormat versions the keys and frames. Layout.Version covers what is inside a frame.
	journalFormat = 1

	// headKey sorts just after the newest chunk, so that a B-tree writes both in one page.
	headKey = "journal/head"

	// maxChunk is small because a B-tree rewrites a value's neighbours along with it.
	maxChunk      = 64 << 10
	chunksPerRead = 1024

	// A snapshot is taken when the entries after the last one weigh minBacklog and twice that
	// snapshot. Each entry weighs entryOverhead more than its bytes, which bounds their number.
	minBacklog    = 1 << 20
	entryOverhead = 256
)

// head says which chunks make up the journal. It is JSON so that any version can read the formats.
type head struct {
	Format  int    `json:"format"`
	Version int    `json:"version"`
	First   uint64 `json:"first"`
	Next    uint64 `json:"next"`
}

// journal is a run of frames, cut into numbered chunks, that begins with a snapshot.
type journal struct {
	layout       Layout
	names        []string // of the parts, sorted
	archives     []Archive
	head         head
	snapshotSize int
	entrySize    int // of the last entry, as a guess at the next
	backlog      int
	// needsSnapshot means that the parts differ from storage in ways that they have not noted.
	needsSnapshot bool
	// unreadable says what was set aside when the journal was loaded.
	unreadable error
}

func chunkKey(n uint64) string { return fmt.Sprintf("journal/%016x", n) }

func loadJournal(ctx context.Context, client storage.Client, layout Layout) (*journal, error) {
	layout.Blobs = cmp.Or(layout.Blobs, new(Blobs))
	j := &journal{
		layout:   layout,
		names:    slices.Sorted(maps.Keys(layout.Parts)),
		archives: archivesOf(layout),
		head:     head{Format: journalFormat, Version: layout.Version},
	}
	stored, err := readHead(ctx, client)
	if err != nil || stored == nil {
		return j, err
	}
	if stored.Format != j.head.Format || stored.Version > j.head.Version {
		return nil, fmt.Errorf("the store has format %d.%d and this build reads %d.%d; run the jobwatch version that wrote it, or a later one",
			stored.Format, stored.Version, j.head.Format, j.head.Version)
	}
	j.head.First, j.head.Next = stored.First, stored.Next

	frames, err := readChunks(ctx, client, *stored)
	if err != nil {
		return nil, err
	}
	j.backlog = len(frames)
	parts, err := readFrames(frames)
	if err != nil {
		return nil, err
	}
	blobChanges, err := migrate(ctx, client, layout, stored.Version, parts)
	if err != nil {
		return nil, err
	}
	var odd unreadable
	if err := parts.load(layout.Parts, &odd); err != nil {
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

// readHead returns nil for an empty store.
func readHead(ctx context.Context, client storage.Client) (*head, error) {
	encoded, err := client.Get(ctx, headKey)
	if err != nil || encoded == nil {
		return nil, err
	}
	var stored head
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return nil, fmt.Errorf("%w: unreadable head: %w", errCorrupt, err)
	}
	return &stored, nil
}

func readChunks(ctx context.Context, client storage.Client, h head) ([]byte, error) {
	var chunks [][]byte
	for n := h.First; n < h.Next; {
		var keys []string
		for ; n < h.Next && len(keys) < chunksPerRead; n++ {
			keys = append(keys, chunkKey(n))
		}
		values, err := readAll(ctx, client, keys)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(values, func(value []byte) bool { return value == nil }); i >= 0 {
			return nil, fmt.Errorf("%w: %s is missing", errCorrupt, keys[i])
		}
		chunks = append(chunks, values...)
	}
	return slices.Concat(chunks...), nil
}

// nextBatch returns the operations that store all changes since the last call.
func (j *journal) nextBatch() ([]*storage.Operation, error) {
	for _, archive := range j.archives {
		archive.WriteBlobs(j.layout.Blobs)
	}
	snapshot := j.needsSnapshot || j.backlog > max(minBacklog, 2*j.snapshotSize)
	entry, err := j.encode(snapshot)
	j.needsSnapshot = err != nil // The parts have forgotten changes that were never encoded.
	if err != nil {
		return nil, err
	}
	ops := j.layout.Blobs.take()
	if len(ops) == 0 && len(entry) == 0 && !snapshot {
		return nil, nil
	}

	if snapshot {
		for ; j.head.First < j.head.Next; j.head.First++ {
			ops = append(ops, storage.DeleteOperation(chunkKey(j.head.First)))
		}
		j.snapshotSize, j.backlog = len(entry), 0
	} else {
		j.entrySize = len(entry)
		j.backlog += len(entry) + entryOverhead
	}
	for chunk := range slices.Chunk(entry, maxChunk) {
		ops = append(ops, storage.SetOperation(chunkKey(j.head.Next), chunk))
		j.head.Next++
	}
	encodedHead, err := json.Marshal(j.head)
	return append(ops, storage.SetOperation(headKey, encodedHead)), err
}

func (j *journal) encode(snapshot bool) ([]byte, error) {
	write, size := Part.WriteChanges, j.entrySize
	if snapshot {
		write, size = Part.WriteSnapshot, j.snapshotSize
	}
	entry := bytes.NewBuffer(make([]byte, 0, size+size/8))
	add := func(name string, write func(Part, *bytes.Buffer) error) error {
		if err := writeFrame(entry, name, func() error { return write(j.layout.Parts[name], entry) }); err != nil {
			return fmt.Errorf("encode %s: %w", name, err)
		}
		return nil
	}
	for _, name := range j.names {
		if err := add(name, write); err != nil {
			return nil, err
		}
	}
	if j.layout.Stamp != "" && entry.Len() > 0 {
		if err := add(j.layout.Stamp, Part.WriteSnapshot); err != nil {
			return nil, err
		}
	}
	return entry.Bytes(), nil
}
