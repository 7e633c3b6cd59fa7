package postgresstorage

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/extension/postgresstorage/internal/metadata"
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	databaseSubject = "database"

	// renewalsPerLease is high so that most of the lease is left when the database goes away.
	renewalsPerLease = 10
)

type postgresStorage struct {
	config    *Config
	logger    *zap.Logger
	exit      func(status int)
	lease     *lease
	renewals  *loop.Loop
	telemetry *metadata.TelemetryBuilder

	health  *health.Reporter
	db      *pgxpool.Pool
	closing sync.Once

	mu     sync.Mutex
	stores map[storeName]*store
}

var _ storage.Extension = (*postgresStorage)(nil)

func newExtension(set extension.Settings, config *Config, exit func(status int)) (*postgresStorage, error) {
	e := &postgresStorage{
		config:   config,
		logger:   set.Logger.With(zap.String("lease", config.Name)),
		exit:     exit,
		renewals: loop.New(),
		stores:   map[storeName]*store{},
	}
	e.lease = newLease(config, e.exitOnLoss)
	return e, e.observeOwnership(set)
}

func (e *postgresStorage) observeOwnership(set extension.Settings) (err error) {
	if e.telemetry, err = metadata.NewTelemetryBuilder(set.TelemetrySettings); err != nil {
		return err
	}
	return e.telemetry.RegisterPostgresStorageOwnerCallback(func(_ context.Context, observer metric.Int64Observer) error {
		var held int64
		if e.lease.ownership.held() {
			held = 1
		}
		observer.Observe(held, metric.WithAttributes(attribute.String("extension", set.ID.String())))
		return nil
	})
}

// Start returns once this instance owns the lease.
func (e *postgresStorage) Start(ctx context.Context, host component.Host) error {
	console.ShareRedaction(host, redact.New(redact.Config{}), redact.SecretsOf(e.config))
	e.health = health.NewReporter(host, e.logger)
	if err := e.connect(ctx); err != nil {
		return err
	}
	if err := e.standBy(ctx); err != nil {
		return err
	}
	e.renewals.Start(e.renew)
	e.logger.Info("Took the lease")

	// A later build may have changed the tables while this one stood by.
	ctx, cancel := context.WithTimeout(ctx, e.config.Timeout)
	defer cancel()
	return prepareSchema(ctx, e.db)
}

// connect gives the lease a connection of its own, so that slow writes cannot starve its renewal.
func (e *postgresStorage) connect(ctx context.Context) error {
	config, err := e.config.poolConfig()
	if err != nil {
		return err
	}
	single := config.Copy()
	single.MaxConns, single.MinConns, single.MinIdleConns = 1, 0, 0
	if e.db, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return explain(err)
	}
	e.lease.db, err = pgxpool.NewWithConfig(ctx, single)
	return explain(err)
}

func (e *postgresStorage) renew(ctx context.Context) time.Time {
	err := e.lease.renew(ctx)
	if ctx.Err() != nil || errors.Is(err, errNotOwner) {
		return time.Time{}
	}
	e.health.Set(databaseSubject, err)
	if err != nil {
		return time.Now().Add(retryInterval)
	}
	return time.Now().Add(e.config.Lease / renewalsPerLease)
}

// exitOnLoss ends the process as a crash would, which loses nothing that was acknowledged. Reporting a
// fatal status instead would let the pipelines poll and send while they drain, and would block for
// good if the collector were starting or stopping just then.
func (e *postgresStorage) exitOnLoss(cause error) {
	e.logger.WithOptions(zap.AddStacktrace(zap.FatalLevel)).Error("Lost the lease; exiting to be restarted", zap.Error(cause))
	e.exit(1)
}

// Shutdown frees the lease for a standby. The collector has stopped the pipelines by now.
func (e *postgresStorage) Shutdown(ctx context.Context) error {
	e.close(ctx)
	e.telemetry.Shutdown()
	return nil
}

func (e *postgresStorage) close(ctx context.Context) {
	e.closing.Do(func() {
		e.renewals.Stop()
		if e.lease.db != nil {
			owner := e.lease.ownership.held()
			err := e.lease.release(ctx)
			if err != nil && owner {
				e.logger.Warn("Could not free the lease; a standby takes over when it expires", zap.Error(err))
			}
			e.lease.db.Close()
		}
		if e.db != nil {
			e.db.Close()
		}
	})
}

// GetClient opens a component's store. Like file_storage, it refuses one that is already open.
func (e *postgresStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := storeName{kind: kind.String(), component: id.String(), name: name}
	if e.stores[key] == nil {
		opened, err := openStore(ctx, e.db, e.lease, key)
		if err != nil {
			return nil, fmt.Errorf("open the store of %s: %w", id, err)
		}
		e.stores[key] = opened
	}
	wasOpen := e.stores[key].inUse.Swap(true)
	if wasOpen {
		return nil, fmt.Errorf("the store of %s is already open", id)
	}
	return &client{store: e.stores[key]}, nil
}
