package filestorage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/extension/filestorage/internal/wal"
)

// overwrittenSuffix marks a file, so that the start which follows an exit can tell of it.
const overwrittenSuffix = ".overwritten"

// mend makes the path lead to the file that the stock client writes, or fails.
func (c *client) mend(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	found, err := os.Stat(c.path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return c.restore(ctx, "was deleted")
	case err != nil:
		return nil // A directory that cannot be searched, say, is no sign of a loss, and need not stop writes.
	case !os.SameFile(found, c.db.file.info):
		return c.mendReplaced(ctx)
	case c.db.file.isOverwritten():
		return c.exitOverwritten()
	}
	return nil
}

// compacts reports whether the stock client may itself rewrite or replace the file between calls.
func (c *client) compacts() bool { return c.owner.config.Compaction.OnRebound }

func (c *client) mendReplaced(ctx context.Context) (err error) {
	if c.compacts() {
		_ = c.db.stock.Batch(ctx) // It only waits for a compaction to end.
	}
	switch locked := inUse(c.path); {
	case locked && c.compacts():
		c.db.file.info, err = os.Stat(c.path)
		return err
	case locked:
		return fmt.Errorf("%s was replaced, and another process is using the new file", c.path)
	}
	err = c.store.Settle(ctx) // A log that is still there is then the newcomer's.
	if err != nil {
		return fmt.Errorf("%s was replaced, and cannot be written again: %w", c.path, err)
	}
	aside := c.path + ".replaced-" + time.Now().UTC().Format("20060102T150405.000")
	err = os.Rename(c.path, aside)
	if err != nil {
		return fmt.Errorf("%s was replaced, and the new file cannot be moved aside: %w", c.path, err)
	}
	_ = os.Rename(wal.Path(c.path), wal.Path(aside)) // It seldom has one.
	return c.restore(ctx, "was replaced by what is now "+aside)
}

// restore copies the file that is still open to a new one.
func (c *client) restore(ctx context.Context, what string) error {
	err := c.moveToNewFile(ctx)
	if err != nil {
		return fmt.Errorf("%s %s, and cannot be written again: %w", c.path, what, err)
	}
	c.owner.noteLoss(c.path, what+", and has been written again with nothing lost")
	return nil
}

func (c *client) moveToNewFile(ctx context.Context) error {
	var entries []*storage.Operation
	err := c.store.Walk(ctx, func(key string, value []byte) ([]*storage.Operation, error) {
		entries = append(entries, storage.SetOperation(key, bytes.Clone(value)))
		return nil, nil
	})
	if err != nil {
		return err
	}
	err = c.owner.makeDirectory()
	if err != nil {
		return err
	}
	fresh, db, err := c.open(ctx)
	if err != nil {
		return err
	}
	// One batch, so that a kill leaves an empty store and not half of one.
	err = fresh.Batch(ctx, entries...)
	if err != nil {
		return errors.Join(err, fresh.Close(ctx), os.Remove(c.path))
	}
	_ = c.store.Close(ctx) // All that it held has been copied.
	c.store, c.db = fresh, db
	return nil
}

// exitOverwritten ends the process as a crash would. The former contents are gone, and any further
// write would corrupt the new ones.
func (c *client) exitOverwritten() error {
	err := errors.Join(fmt.Errorf("%s was overwritten while in use", c.path), os.WriteFile(c.path+overwrittenSuffix, nil, 0o600))
	c.owner.logger.WithOptions(zap.AddStacktrace(zap.FatalLevel)).Error("Exiting, to be restarted on what the file now holds", zap.Error(err))
	c.owner.exit(1)
	return err
}

func (c *client) noteEarlierOverwrite() {
	err := os.Remove(c.path + overwrittenSuffix)
	if err == nil {
		c.owner.noteLoss(c.path, "was overwritten while in use, so what it held is lost")
	}
}
