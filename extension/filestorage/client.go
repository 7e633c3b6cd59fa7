package filestorage

import (
	"context"
	"errors"
	"slices"
	"sync"

	bolterrors "go.etcd.io/bbolt/errors"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

var errClosed = errors.New("the storage client is closed")

// client looks at its file around each call of the stock client. An open file outlives its name, so
// the stock one would go on writing to what no start will find.
type client struct {
	owner *fileStorage
	open  func(context.Context) (storage.Client, error)
	path  string

	mu    sync.Mutex
	stock storage.Client // nil once closed
	left  fileState      // as the last call left it
}

var _ storage.Walker = (*client)(nil)

func (c *client) start(ctx context.Context, kind component.Kind, id component.ID, name string) (err error) {
	c.stock, err = c.open(ctx)
	if err != nil {
		return err
	}
	c.path = findFile(c.owner.config.Directory, kind, id, name)
	c.left, err = readState(c.path)
	if err != nil {
		return errors.Join(err, c.stock.Close(ctx))
	}
	c.noteEarlierOverwrite()
	return nil
}

func (c *client) Get(ctx context.Context, key string) ([]byte, error) {
	op := storage.GetOperation(key)
	err := c.Batch(ctx, op)
	return op.Value, err
}

func (c *client) Set(ctx context.Context, key string, value []byte) error {
	return c.Batch(ctx, storage.SetOperation(key, value))
}

func (c *client) Delete(ctx context.Context, key string) error {
	return c.Batch(ctx, storage.DeleteOperation(key))
}

func (c *client) Batch(ctx context.Context, ops ...*storage.Operation) error {
	if !slices.ContainsFunc(ops, func(op *storage.Operation) bool { return op.Type != storage.Get }) {
		return c.guard(ctx, func() error { return c.read(ctx, ops) })
	}
	return c.guard(ctx, func() error { return c.stock.Batch(ctx, ops...) })
}

// read spares a batch of reads the synced commit that the stock client gives every batch. bbolt refuses
// an empty key, and so rolls the transaction back once the reads have their values.
func (c *client) read(ctx context.Context, ops []*storage.Operation) error {
	err := c.stock.Batch(ctx, append(slices.Clip(ops), storage.SetOperation("", nil))...)
	if errors.Is(err, bolterrors.ErrKeyRequired) {
		return nil
	}
	return err
}

func (c *client) Walk(ctx context.Context, visit storage.WalkFunc) error {
	return c.guard(ctx, func() error { return c.stock.(storage.Walker).Walk(ctx, visit) })
}

// guard returns nil only if what call wrote is in the file that the next start will open.
func (c *client) guard(ctx context.Context, call func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stock == nil {
		return errClosed
	}
	err := c.mend(ctx)
	if err != nil {
		return err
	}
	err = call()
	c.left.header = nil // The call has changed it.
	return errors.Join(err, c.mend(ctx))
}

// check is for a file that no call is using.
func (c *client) check(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stock == nil {
		return nil
	}
	return c.mend(ctx)
}

func (c *client) Close(ctx context.Context) error {
	c.owner.forget(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stock == nil {
		return nil
	}
	// This is the last moment at which a deleted file can be read.
	err := c.mend(ctx)
	err = errors.Join(err, c.stock.Close(ctx))
	c.stock = nil
	return err
}
