// Package wal puts a write-ahead log in front of a bbolt store while that is busy.
//
// A batch then costs one write and one sync, where bbolt takes two syncs and rewrites several pages. What the
// log holds is also kept in memory, until a checkpoint moves it into the store in one transaction. A store that is
// quiet, or was closed, has no log and no trace of one.
package wal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"go.etcd.io/bbolt"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

const (
	// maxBytes and maxKeys bound a log, and with it the memory and the time that a checkpoint takes.
	maxBytes = 2 << 20
	maxKeys  = 1024
	// busyWrites is how many writes between two calls of [Client.Tend] repay beginning and ending a log.
	busyWrites = 16
)

// A Store is contrib's client, but for this: a batch that only reads is no transaction.
type Store interface {
	storage.Walker
	Batch(ctx context.Context, ops ...*storage.Operation) error
	Close(ctx context.Context) error
	// Transaction returns the number of the latest one.
	Transaction() (uint64, error)
}

// Settings are those of a [Client].
type Settings struct {
	// Path is that of the store's file.
	Path string
	// Allowed is asked before each write to the log. If it says no, the write goes straight to the store.
	Allowed func() bool
	// NoteLoss is told what happened to the store, if its log was taken away.
	NoteLoss func(what string)
}

// Client is a store and its log. It is not safe for concurrent use.
type Client struct {
	store    Store
	settings Settings
	writes   int // since the last call of Tend

	log  *logFile // nil while writes go straight to the store
	salt uint64
	// logged has the last change to each key in the log.
	logged map[string]*storage.Operation
	// marked means that the store is known to have the mark with this salt, and the log no failed write.
	marked bool
}

// Batch is that of [storage.Client].
func (c *Client) Batch(ctx context.Context, ops ...*storage.Operation) error {
	if !slices.ContainsFunc(ops, IsWrite) {
		return c.read(ctx, ops)
	}
	c.writes++
	if c.shouldLog(ops) {
		err := c.writeToLog(ctx, ops)
		if err == nil {
			return nil
		}
		// The store may well take what the log could not. If not, its error is the one that matters.
	}
	err := c.Settle(ctx)
	if err != nil {
		return err
	}
	return c.store.Batch(ctx, ops...)
}

// Walk is that of [storage.Walker].
func (c *Client) Walk(ctx context.Context, visit storage.WalkFunc) error {
	err := c.Settle(ctx)
	if err != nil {
		return err
	}
	return c.store.Walk(ctx, visit)
}

// Tend ends a log that has become quiet, or has been taken away. Call it every few seconds.
func (c *Client) Tend(ctx context.Context) error {
	busy := c.writes >= busyWrites
	c.writes = 0
	if c.log == nil {
		return nil
	}
	if !c.log.isIntact() {
		c.noteLostLog()
	}
	if busy && c.marked {
		return nil
	}
	return c.Settle(ctx)
}

// Settle moves all that is logged into the store, and removes the log.
func (c *Client) Settle(ctx context.Context) error {
	if c.log == nil {
		return nil
	}
	err := c.checkpoint(ctx, storage.DeleteOperation(markKey))
	if err != nil {
		return err
	}
	c.log.remove()
	c.log = nil
	return nil
}

// Close leaves a log that was not settled for [Recover].
func (c *Client) Close(ctx context.Context) error {
	if c.log != nil {
		_ = c.log.file.Close() // Each write was synced.
	}
	return c.store.Close(ctx)
}

// IsWrite reports whether an operation is anything but a read.
func IsWrite(op *storage.Operation) bool { return op.Type != storage.Get }

func (c *Client) shouldLog(ops []*storage.Operation) bool {
	busy := c.log != nil || c.writes > busyWrites
	return busy && c.settings.Allowed() && recordSize(ops) <= maxBytes && !slices.ContainsFunc(ops, isInvalid)
}

// isInvalid reports whether the store might refuse an operation, which in the log would fail every checkpoint.
func isInvalid(op *storage.Operation) bool {
	known := op.Type == storage.Get || op.Type == storage.Set || op.Type == storage.Delete
	return !known || op.Key == "" || len(op.Key) > bbolt.MaxKeySize
}

// read gives each read in the batch the value from before the batch.
func (c *Client) read(ctx context.Context, ops []*storage.Operation) error {
	var stored []*storage.Operation
	for _, op := range ops {
		if !IsWrite(op) && !c.readLogged(op) {
			stored = append(stored, op)
		}
	}
	if len(stored) == 0 {
		return nil
	}
	return c.store.Batch(ctx, stored...)
}

func (c *Client) readLogged(op *storage.Operation) bool {
	change, found := c.logged[op.Key]
	if found {
		op.Value = bytes.Clone(change.Value)
	}
	return found
}

func (c *Client) writeToLog(ctx context.Context, ops []*storage.Operation) error {
	if !c.marked || c.log.end+recordSize(ops) > maxBytes || len(c.logged) >= maxKeys {
		err := c.beginRound(ctx)
		if err != nil {
			return err
		}
	}
	err := c.read(ctx, ops)
	if err != nil {
		return err
	}
	r := encode(c.salt, ops)
	err = c.log.append(r)
	if errors.Is(err, errLost) {
		c.noteLostLog()
	}
	if err != nil {
		c.marked = false
		return err
	}
	changes := r.changes()
	for _, op := range ops {
		if IsWrite(op) {
			c.logged[op.Key], changes = changes[0], changes[1:]
		} else {
			c.readLogged(op) // It may follow a write of its key.
		}
	}
	return nil
}

// beginRound leaves an empty log that the store's mark names. The file comes first, so that a mark without one is a loss.
func (c *Client) beginRound(ctx context.Context) (err error) {
	if c.log == nil {
		c.log, err = createLog(Path(c.settings.Path))
		if err != nil {
			return err
		}
	}
	latest, err := c.store.Transaction()
	if err != nil {
		return err
	}
	m := mark{Format: format, Salt: rand.Uint64(), Transaction: latest + 1}
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	err = c.checkpoint(ctx, storage.SetOperation(markKey, encoded))
	if err != nil {
		return err
	}
	c.log.rewind()
	c.salt, c.logged, c.marked = m.Salt, map[string]*storage.Operation{}, true
	return nil
}

// checkpoint is one transaction. A kill before its end leaves the former mark and so the log in force, and a kill
// after it leaves records that no mark names. An error may mean either, so nothing is logged until one succeeds.
func (c *Client) checkpoint(ctx context.Context, changeMark *storage.Operation) error {
	c.marked = false
	ops := []*storage.Operation{changeMark}
	// bbolt inserts fastest in order.
	for _, key := range slices.Sorted(maps.Keys(c.logged)) {
		ops = append(ops, c.logged[key])
	}
	err := c.store.Batch(ctx, ops...)
	if err != nil {
		return err
	}
	c.logged = nil
	return nil
}

func (c *Client) noteLostLog() {
	if c.marked {
		c.settings.NoteLoss("had its log deleted, replaced or overwritten; what that held is still in memory, and is written again")
	}
	c.marked = false
}
