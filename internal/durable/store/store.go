// Package store keeps a component's in-memory state durable in a storage extension.
//
// The state is a set of parts, such as a [Table], which do no I/O and only note what changed. A
// [Store] appends those changes to a journal, one entry for each atomic batch, and now and then
// replaces the journal with a snapshot, which it writes a slice at a time. Concurrent updates share a batch, and so share its sync.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	bolterrors "go.etcd.io/bbolt/errors"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/internal/plumbing/health"
)

// A Part is one piece of a component's state.
type Part interface {
	// WriteChanges writes what changed since the last write of either kind, which may be nothing.
	WriteChanges(*bytes.Buffer) error
	// WriteSnapshot writes the whole part.
	WriteSnapshot(*bytes.Buffer) error
	// Replay applies what one of the writes produced. It must not keep data.
	Replay(data []byte) error
}

// Layout describes all that a component stores.
type Layout struct {
	// Version is the format of the parts and blobs. A store of a later version is refused.
	Version int
	// Steps has, for each earlier version, the step that leads from it to the next.
	Steps map[int]Step
	// Parts are filled by Open. Their names are stored, so renaming one changes the format.
	Parts map[string]Part
	// Stamp, if set, names a small part that is written whole whenever another has changed.
	Stamp string
	// Blobs is optional.
	Blobs *Blobs
}

// Owner identifies the component whose state is stored.
type Owner struct {
	Kind component.Kind
	ID   component.ID
	// Storage is the component's `storage` key. Nil means the only storage extension.
	Storage *component.ID
	// Health is told when writes begin to fail and when they recover.
	Health *health.Reporter
}

var errClosed = errors.New("the store is closed")

// Store guards a component's state and makes each change to it durable.
type Store struct {
	extension storage.Extension
	client    storage.Client
	health    *health.Reporter

	mu      sync.Mutex // guards the layout's parts and blobs, and the fields below
	idle    sync.Cond  // signals that inFlight has become nil
	journal *journal
	updates uint64               // how many updates have been applied in memory
	stored  uint64               // how many of them are in storage
	refused []*storage.Operation // the batch that storage last refused, to be written first
	// inFlight is the batch that storage is writing, if there is one.
	inFlight []*storage.Operation
	closed   bool
}

// Open finds the owner's storage extension and loads the stored state into the layout's parts,
// migrating it first if an earlier version wrote it.
func Open(ctx context.Context, host component.Host, owner Owner, layout Layout) (*Store, error) {
	extension, err := findExtension(host, owner.Storage)
	if err != nil {
		return nil, err
	}
	client, err := extension.GetClient(ctx, owner.Kind, owner.ID, "")
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("lock the store (is another collector using it?): %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	journal, err := loadJournal(ctx, client, layout)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("load stored state: %w", err), client.Close(ctx))
	}
	s := &Store{extension: extension, client: client, health: owner.Health, journal: journal}
	s.idle.L = &s.mu
	for _, archive := range journal.archives {
		archive.ReadWith(s.readLatest)
	}
	return s, nil
}

// Unreadable says what Open could not read and has set aside. It is nil if that is nothing.
func (s *Store) Unreadable() error {
	if s.journal.unreadable == nil {
		return nil
	}
	return fmt.Errorf("stored rows could not be read, and are set aside: %w", s.journal.unreadable)
}

// WatchLosses is [LossReporter.WatchLosses], if the storage extension is one.
func (s *Store) WatchLosses(tell func(what string) error) {
	if reporter, ok := s.extension.(LossReporter); ok {
		reporter.WatchLosses(tell)
	}
}

// Failing reports whether storage refused the last write. Call it with the state locked.
func (s *Store) Failing() bool { return s.refused != nil }

// Update runs change with the state locked, and returns nil once everything that change did or saw
// is in storage. An error from change is returned at once, and undoes nothing.
//
// A failed write undoes nothing either: the change stays in memory and is written ahead of the next
// one, so the sender's retry is a repeat. Until that write succeeds, no further change is run.
func (s *Store) Update(ctx context.Context, change func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refused != nil {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	if s.closed {
		return errClosed
	}
	s.updates++
	if err := change(); err != nil {
		return err
	}
	return s.flush(ctx)
}

// Record is [Store.Update] for a change that notes what has already happened, and so must not be
// lost. It runs change even while storage is failing.
func (s *Store) Record(ctx context.Context, change func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	s.updates++
	change()
	return s.flush(ctx)
}

// View runs read, which must change nothing, with the state locked. It may see changes that are not
// yet stored.
func (s *Store) View(read func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	read()
}

// ReadBlobs returns the stored blob for each key, or nil where there is none. Call it outside Update
// and View, and for many keys at once: a read waits for any write, and may cross a network.
func (s *Store) ReadBlobs(ctx context.Context, keys ...string) ([][]byte, error) {
	return readBlobs(ctx, s.client, keys)
}

// Close writes what is outstanding and releases the storage. It may be called twice, or on nil.
func (s *Store) Close(ctx context.Context) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	return errors.Join(s.flush(ctx), s.client.Close(ctx))
}

// flush waits until the updates made so far are stored. The first caller to find no write under way
// writes for all who are waiting.
func (s *Store) flush(ctx context.Context) error {
	for target := s.updates; s.stored < target; {
		if s.inFlight != nil {
			s.idle.Wait()
		} else if err := s.write(ctx); err != nil {
			return fmt.Errorf("write to storage: %w", err)
		}
	}
	return nil
}

// write stores one batch, and releases the lock meanwhile so that the next batch can gather.
func (s *Store) write(ctx context.Context) error {
	updates := s.updates
	ops, err := s.journal.nextBatch()
	if err != nil {
		return err
	}
	ops = append(s.refused, ops...)
	if len(ops) > 0 {
		s.inFlight = ops
		s.mu.Unlock()
		// The batch holds other callers' changes too, so this caller must not cancel it.
		err = s.client.Batch(context.WithoutCancel(ctx), ops...)
		s.health.Set("storage", err)
		s.mu.Lock()
		s.inFlight = nil
		s.idle.Broadcast()
	}
	if err != nil {
		s.refused = ops
		return err
	}
	s.refused, s.stored = nil, updates
	return nil
}

func readAll(ctx context.Context, client storage.Client, keys []string) ([][]byte, error) {
	ops := make([]*storage.Operation, len(keys))
	for i, key := range keys {
		ops[i] = storage.GetOperation(key)
	}
	if err := client.Batch(ctx, ops...); err != nil {
		return nil, fmt.Errorf("read from storage: %w", err)
	}
	values := make([][]byte, len(ops))
	for i, op := range ops {
		values[i] = op.Value
	}
	return values, nil
}
