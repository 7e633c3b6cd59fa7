package filestorage

import (
	"context"
	"errors"
	"sync"
	"time"

	bolterrors "go.etcd.io/bbolt/errors"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/extension/filestorage/internal/wal"
)

const (
	// lockRetry is how often a locked file is tried.
	lockRetry = 50 * time.Millisecond
	// roomForLog is far more than a checkpoint takes. One that does not fit blocks every write, even the
	// deletions that would make room.
	roomForLog = 128 << 20
)

var errClosed = errors.New("the storage client is closed")

// client looks at its file around each call. An open file outlives its name, so the stock client
// would go on writing to what no start will find.
type client struct {
	owner     *fileStorage
	openStock func(context.Context) (storage.Client, error)
	path      string

	mu sync.Mutex
	// Calls go to store, which has db behind it. It is nil once closed.
	store *wal.Client
	db    *database
}

var _ storage.Walker = (*client)(nil)

// open opens the file that the path now leads to, with all that its log holds.
func (c *client) open(ctx context.Context) (*wal.Client, *database, error) {
	stock, err := c.recoverAndOpen(ctx)
	if err != nil {
		return nil, nil, err
	}
	file, err := watch(c.path, c.compacts())
	if err != nil {
		return nil, nil, errors.Join(err, stock.Close(ctx))
	}
	db := &database{stock: stock, file: file}
	db.pages.noteUse(keysPerLook, db.releasePages) // bbolt has read the whole file.
	store, err := wal.Open(ctx, db, wal.Settings{
		Path:     c.path,
		Allowed:  c.mayLog,
		NoteLoss: func(what string) { c.owner.noteLoss(c.path, what) },
	})
	if err != nil {
		return nil, nil, errors.Join(err, db.Close(ctx))
	}
	return store, db, nil
}

func (c *client) mayLog() bool {
	config := c.owner.config
	// Without syncs a log saves little. The other keys need the stock client to see each write, or to open the file first.
	ruledOut := !config.FSync || c.compacts() || config.MaxSize > 0 || config.Recreate
	return !ruledOut && canGrow(config.Directory, roomForLog)
}

// recoverAndOpen waits for the file's lock. The stock client must not, since whoever holds that may yet leave a log.
func (c *client) recoverAndOpen(ctx context.Context) (stock storage.Client, err error) {
	timeout := c.owner.config.Timeout
	for began := time.Now(); ; time.Sleep(lockRetry) {
		err = wal.Recover(c.path)
		if err == nil {
			stock, err = c.openStock(ctx)
		}
		expired := timeout != 0 && time.Since(began)+lockRetry > timeout
		if !errors.Is(err, bolterrors.ErrTimeout) || expired {
			return stock, err
		}
	}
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
	return c.guard(ctx, func() error { return c.store.Batch(ctx, ops...) })
}

func (c *client) Walk(ctx context.Context, visit storage.WalkFunc) error {
	return c.guard(ctx, func() error { return c.store.Walk(ctx, visit) })
}

// guard returns nil only if what call wrote is in the files that the next start will open.
func (c *client) guard(ctx context.Context, call func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.store == nil {
		return errClosed
	}
	err := c.mend(ctx)
	if err != nil {
		return err
	}
	err = call()
	return errors.Join(err, c.mend(ctx))
}

// check is for a file that no call is using.
func (c *client) check(ctx context.Context) error {
	err := c.guard(ctx, func() error { return c.store.Tend(ctx) })
	if errors.Is(err, errClosed) {
		return nil
	}
	return err
}

func (c *client) Close(ctx context.Context) error {
	c.owner.forget(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.store == nil {
		return nil
	}
	// This is the last moment at which a deleted file can be read.
	err := c.mend(ctx)
	if err == nil {
		err = c.store.Settle(ctx)
	}
	err = errors.Join(err, c.store.Close(ctx))
	c.store = nil
	return err
}
