package store

import (
	"context"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

const blobPrefix = "blob/"

// Blobs are values too many or too large to keep in memory. Each has a storage key of its own, is
// written in the same batch as the parts, and is read back with [Store.ReadBlobs].
type Blobs struct {
	staged []*storage.Operation
}

// Put sets a blob. The caller must not change value afterwards.
func (b *Blobs) Put(key string, value []byte) {
	b.staged = append(b.staged, storage.SetOperation(blobPrefix+key, value))
}

// Delete removes a blob, if there is one.
func (b *Blobs) Delete(key string) {
	b.staged = append(b.staged, storage.DeleteOperation(blobPrefix+key))
}

func readBlobs(ctx context.Context, client storage.Client, keys []string) ([][]byte, error) {
	storageKeys := make([]string, len(keys))
	for i, key := range keys {
		storageKeys[i] = blobPrefix + key
	}
	return readAll(ctx, client, storageKeys)
}

// overlay returns the values of blobs as they will be after some operations.
func overlay(keys []string, values [][]byte, ops []*storage.Operation) [][]byte {
	latest := map[string][]byte{}
	for _, op := range ops {
		latest[op.Key] = op.Value
	}
	for i, key := range keys {
		if value, changed := latest[blobPrefix+key]; changed {
			values[i] = value
		}
	}
	return values
}

func (b *Blobs) take() []*storage.Operation {
	staged := b.staged
	b.staged = nil
	return staged
}
