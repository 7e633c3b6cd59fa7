package postgresstorage

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"
)

// retryInterval paces a standby's requests for the lease, and an owner's after a failed renewal.
const retryInterval = 200 * time.Millisecond

// standBy returns once this instance owns the lease. The collector starts its pipelines only after
// its extensions, so they wait too.
func (e *postgresStorage) standBy(ctx context.Context) error {
	// The collector handles no signal until it has started, and an error from Start would make a
	// requested stop look like a failure. No pipeline runs yet, so there is nothing to drain.
	waiting, stopListening := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stopListening()
	err := e.waitForLease(waiting)
	if waiting.Err() != nil && ctx.Err() == nil {
		e.logger.Info("Stopping while on standby", zap.Error(context.Cause(waiting)))
		e.close(ctx)
		e.exit(0)
		return waiting.Err()
	}
	return err
}

func (e *postgresStorage) waitForLease(ctx context.Context) error {
	var declared bool
	var announced string
	attempt := func() (bool, error) {
		if !declared {
			if err := e.lease.declare(ctx); err != nil {
				return false, err
			}
		}
		taken, holder, err := e.lease.acquire(ctx)
		declared = err == nil // A database that went away may come back empty.
		if !taken && holder != "" && holder != announced {
			e.logger.Info("Standing by: another instance holds the lease", zap.String("holder", holder))
			announced = holder
		}
		return taken, err
	}
	for {
		taken, err := attempt()
		if _, permanent := errors.AsType[permanentError](err); permanent || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		e.health.Set(databaseSubject, err)
		if taken {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryInterval):
		}
	}
}
