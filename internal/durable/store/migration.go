package store

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// contents has what each part wrote, in order, by the part's name.
type contents map[string][][]byte

// A Step brings stored state from one version of a layout to the next.
type Step func(*Migration) error

// AddsParts is the step to a version that differs only in new parts, which start empty.
func AddsParts(*Migration) error { return nil }

// A Migration is the stored state while steps change it. Nothing is written until the last step has
// run and the result has loaded, and then in one batch: a kill leaves the old store or the new.
//
// A step adds a part with [Migration.Write].
type Migration struct {
	// Blobs takes the changes to blobs.
	Blobs Blobs

	parts     contents
	readBlobs func(keys []string) ([][]byte, error)
}

// Names returns the names of the stored parts, sorted.
func (m *Migration) Names() []string { return slices.Sorted(maps.Keys(m.parts)) }

// Drop removes a part, if it is stored.
func (m *Migration) Drop(name string) { delete(m.parts, name) }

// Rename gives a part another name, if it is stored. It replaces any part of that name.
func (m *Migration) Rename(from, to string) {
	if writes, stored := m.parts[from]; stored {
		delete(m.parts, from)
		m.parts[to] = writes
	}
}

// Read loads a stored part into an empty one, whose types are those of the version being left.
func (m *Migration) Read(name string, into Part) error {
	var odd unreadable
	for _, data := range m.parts[name] {
		odd.replay(name, into, data)
	}
	return odd.err()
}

// Write adds or replaces a part.
func (m *Migration) Write(name string, part Part) error {
	var snapshot bytes.Buffer
	if err := part.WriteSnapshot(&snapshot); err != nil {
		return fmt.Errorf("encode %s: %w", name, err)
	}
	m.parts[name] = [][]byte{snapshot.Bytes()}
	return nil
}

// ReadBlobs is [Store.ReadBlobs], and sees what steps have done to the blobs so far.
func (m *Migration) ReadBlobs(keys ...string) ([][]byte, error) {
	values, err := m.readBlobs(keys)
	if err != nil {
		return nil, err
	}
	return overlay(keys, values, m.Blobs.staged), nil
}

// RewriteRows replaces each row of a table with what convert makes of it. A nil row is dropped,
// and two rows under one key are an error.
func RewriteRows[Old, New any](m *Migration, name string, convert func(key string, old *Old) (string, *New)) error {
	var before Table[Old]
	if err := m.Read(name, &before); err != nil {
		return err
	}
	var after Table[New]
	for key, old := range before.All() {
		key, row := convert(key, old)
		if row == nil {
			continue
		}
		if after.Get(key) != nil {
			return fmt.Errorf("two rows of %s would have the same key", name)
		}
		after.Put(key, row)
	}
	return m.Write(name, &after)
}

// migrate runs the layout's steps from a stored version on, and returns the changes to blobs.
func migrate(ctx context.Context, client storage.Client, layout Layout, version int, parts contents) ([]*storage.Operation, error) {
	m := &Migration{parts: parts, readBlobs: func(keys []string) ([][]byte, error) { return readBlobs(ctx, client, keys) }}
	for ; version < layout.Version; version++ {
		step, known := layout.Steps[version]
		if !known {
			return nil, fmt.Errorf("this build has no migration from version %d", version)
		}
		if err := step(m); err != nil {
			return nil, fmt.Errorf("migrate from version %d, which is left as it was: %w", version, err)
		}
	}
	return m.Blobs.take(), nil
}
