package filestorage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	contrib "github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/extension/filestorage/internal/wal"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
)

// checkPeriod is how soon the loss of an idle file is noticed.
const checkPeriod = 2 * time.Second

type fileStorage struct {
	stock  storage.Extension
	config *contrib.Config
	logger *zap.Logger
	exit   func(status int)
	checks *loop.Loop
	health *health.Reporter

	mu      sync.Mutex // never held while a client is called
	clients map[*client]bool
	// losses says what happened to each file that the watcher has not been told of.
	losses   map[string]string
	lastLoss time.Time
	watcher  func(what string) error
}

var (
	_ storage.Extension  = (*fileStorage)(nil)
	_ store.LossReporter = (*fileStorage)(nil)
)

func newExtension(ctx context.Context, set extension.Settings, config *contrib.Config, exit func(int)) (*fileStorage, error) {
	impatient := *config
	impatient.Timeout = wal.NoWait // See [client.recoverAndOpen].
	stock, err := contrib.NewFactory().Create(ctx, set, &impatient)
	if err != nil {
		return nil, err
	}
	return &fileStorage{
		stock: stock.(storage.Extension), config: config, logger: set.Logger, exit: exit,
		checks: loop.New(), clients: map[*client]bool{}, losses: map[string]string{},
	}, nil
}

func (e *fileStorage) Start(ctx context.Context, host component.Host) error {
	e.health = health.NewReporter(host, e.logger)
	e.checks.Start(e.check)
	return e.stock.Start(ctx, host)
}

func (e *fileStorage) Shutdown(ctx context.Context) error {
	e.checks.Stop()
	return e.stock.Shutdown(ctx)
}

func (e *fileStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	c := &client{
		owner:     e,
		openStock: func(ctx context.Context) (storage.Client, error) { return e.stock.GetClient(ctx, kind, id, name) },
		path:      findFile(e.config.Directory, kind, id, name),
	}
	var err error
	c.store, c.db, err = c.open(ctx)
	if err != nil {
		return nil, err
	}
	c.noteEarlierOverwrite()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clients[c] = true
	return c, nil
}

func (e *fileStorage) forget(c *client) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.clients, c)
}

// WatchLosses implements [store.LossReporter].
func (e *fileStorage) WatchLosses(tell func(what string) error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watcher == nil {
		e.watcher = tell
	}
}

func (e *fileStorage) noteLoss(path, what string) {
	e.logger.Warn("A store's file was lost", zap.String("file", path), zap.String("what", what))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.losses[path], e.lastLoss = path+" "+what, time.Now()
}

func (e *fileStorage) makeDirectory() error {
	mode, err := strconv.ParseUint(e.config.DirectoryPermissions, 8, 32)
	if err != nil {
		return fmt.Errorf("directory_permissions: %w", err)
	}
	return os.MkdirAll(e.config.Directory, os.FileMode(mode))
}

func (e *fileStorage) check(ctx context.Context) time.Time {
	e.mu.Lock()
	clients := slices.Collect(maps.Keys(e.clients))
	e.mu.Unlock()
	var errs []error
	for _, c := range clients {
		errs = append(errs, c.check(ctx))
	}
	e.health.Set("files", errors.Join(errs...))
	e.reportLosses()
	return time.Now().Add(checkPeriod)
}

func (e *fileStorage) reportLosses() {
	e.mu.Lock()
	losses, watcher, lastLoss := maps.Clone(e.losses), e.watcher, e.lastLoss
	e.mu.Unlock()

	var recent error
	if time.Since(lastLoss) < store.FailingAfterLoss {
		recent = fmt.Errorf("files in %s were deleted or replaced while in use; the log says which", e.config.Directory)
	}
	e.health.Set("lost files", recent)

	if len(losses) == 0 || watcher == nil {
		return
	}
	err := watcher(strings.Join(slices.Sorted(maps.Values(losses)), "\n"))
	if err != nil {
		return // The next check tries again.
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.losses, func(path, what string) bool { return losses[path] == what })
}
