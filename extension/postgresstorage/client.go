package postgresstorage

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// client is one opening of a store.
type client struct {
	store *store

	// mu admits one call at a time. Nothing else writes to the store, so a call that reads and then
	// writes is atomic without a transaction, which a frozen process would leave open.
	mu     sync.Mutex
	closed bool
}

var _ storage.Walker = (*client)(nil)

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

// Batch applies all of the operations or none. After a network error, which of the two is unknown.
func (c *client) Batch(ctx context.Context, ops ...*storage.Operation) error {
	return c.call(ctx, func(ctx context.Context) error { return c.apply(ctx, ops) })
}

func (c *client) Walk(ctx context.Context, visit storage.WalkFunc) error {
	return c.call(ctx, func(ctx context.Context) error {
		var collected []*storage.Operation
		err := c.store.scan(ctx, func(key string, value []byte) error {
			ops, err := visit(key, value)
			collected = append(collected, ops...)
			return errors.Join(err, ctx.Err())
		})
		if err != nil && !errors.Is(err, storage.SkipAll) {
			return err
		}
		return c.apply(ctx, collected)
	})
}

func (c *client) Close(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.closed = true
		c.store.inUse.Store(false)
	}
	return nil
}

func (c *client) call(ctx context.Context, work func(context.Context) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed
	}
	if !c.store.lease.ownership.held() {
		return errNotOwner
	}
	ctx, cancel := context.WithTimeout(ctx, c.store.lease.config.Timeout)
	defer cancel()
	return work(ctx)
}

func (c *client) apply(ctx context.Context, ops []*storage.Operation) error {
	b, err := reduce(ops)
	if err != nil {
		return err
	}
	if len(b.reads) > 0 {
		keys := make([]string, len(b.reads))
		for i, op := range b.reads {
			keys[i] = op.Key
		}
		values, err := c.store.read(ctx, keys)
		if err != nil {
			return err
		}
		for _, op := range b.reads {
			op.Value = bytes.Clone(values[op.Key])
		}
	}
	if len(b.changes) == 0 {
		return nil
	}
	return c.store.write(ctx, b.changes)
}
