package store

import (
	"context"
	"encoding/json"
	"fmt"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

const (
	// journalFormat versions the keys and frames. Layout.Version covers what is inside a frame.
	// Format 1 had its snapshot in the journal, and so reads as one whose snapshot is empty.
	journalFormat = 2

	// headKey sorts just after the newest chunk, so that a B-tree writes both in one page.
	headKey = "journal/head"

	// chunksPerRead bounds what a start holds besides the state.
	chunksPerRead = 128
)

// head says which chunks hold the state. It is JSON so that any version can read the formats.
type head struct {
	Format  int `json:"format"`
	Version int `json:"version"`
	// The snapshot is the chunks from Base to BaseEnd. Those up to Written belong to an unfinished one.
	Base    uint64 `json:"base,omitempty"`
	BaseEnd uint64 `json:"baseEnd,omitempty"`
	Written uint64 `json:"written,omitempty"`
	// The journal, from First to Next, has all that has changed since that snapshot was begun.
	First uint64 `json:"first"`
	Next  uint64 `json:"next"`
	// That many chunks just before Base, and just before First, are of no more use and not yet deleted.
	StaleBase    uint64 `json:"staleBase,omitempty"`
	StaleJournal uint64 `json:"staleJournal,omitempty"`
}

func baseKey(n uint64) string  { return fmt.Sprintf("base/%016x", n) }
func chunkKey(n uint64) string { return fmt.Sprintf("journal/%016x", n) }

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

// A visitor is given what a part wrote, and must not keep it.
type visitor func(name string, data []byte) error

// read visits each frame of the snapshot and then of the journal, and returns the size of each.
func (h head) read(ctx context.Context, client storage.Client, visit visitor) (snapshotSize, journalSize int, err error) {
	snapshotSize, err = readChunks(ctx, client, baseKey, h.Base, h.BaseEnd, visit)
	if err != nil {
		return 0, 0, err
	}
	journalSize, err = readChunks(ctx, client, chunkKey, h.First, h.Next, visit)
	return snapshotSize, journalSize, err
}

func readChunks(ctx context.Context, client storage.Client, key func(uint64) string, n, end uint64, visit visitor) (size int, err error) {
	var frames []byte
	for n < end {
		var keys []string
		for ; n < end && len(keys) < chunksPerRead; n++ {
			keys = append(keys, key(n))
		}
		chunks, err := readAll(ctx, client, keys)
		if err != nil {
			return 0, err
		}
		for i, chunk := range chunks {
			if chunk == nil {
				return 0, fmt.Errorf("%w: %s is missing", errCorrupt, keys[i])
			}
			size += len(chunk)
			frames, err = visitFrames(append(frames, chunk...), visit)
			if err != nil {
				return 0, err
			}
		}
	}
	if len(frames) > 0 {
		return 0, errChecksum
	}
	return size, nil
}
