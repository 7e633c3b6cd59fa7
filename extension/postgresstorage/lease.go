package postgresstorage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	declareSQL = `INSERT INTO jobwatch_leases (name) VALUES ($1) ON CONFLICT DO NOTHING`

	// Matching its own token lets an instance repeat a request whose answer was lost.
	acquireSQL = `
WITH taken AS (
    UPDATE jobwatch_leases SET token = $2, holder = $3, expires = clock_timestamp() + $4
    WHERE name = $1 AND (token IS NULL OR token = $2 OR expires <= clock_timestamp())
    RETURNING name
)
SELECT EXISTS (SELECT FROM taken), holder FROM jobwatch_leases WHERE name = $1`

	renewSQL   = `UPDATE jobwatch_leases SET expires = clock_timestamp() + $2 WHERE token = $1`
	releaseSQL = `UPDATE jobwatch_leases SET token = NULL, holder = '', expires = clock_timestamp() WHERE token = $1`
)

var errTaken = errors.New("another instance has taken it")

// lease is one instance's claim on a row of jobwatch_leases.
type lease struct {
	db        *pgxpool.Pool
	config    *Config
	token     string
	ownership *ownership
}

func newLease(config *Config, onLoss func(cause error)) *lease {
	return &lease{config: config, token: rand.Text(), ownership: newOwnership(config.Lease, onLoss)}
}

// declare makes the tables and the lease's row, where they are missing.
func (l *lease) declare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, l.config.Timeout)
	defer cancel()
	if err := prepareSchema(ctx, l.db); err != nil {
		return err
	}
	_, err := l.db.Exec(ctx, declareSQL, l.config.Name)
	return explain(err)
}

// acquire takes the lease if it is free. Otherwise it says who holds it.
func (l *lease) acquire(ctx context.Context) (taken bool, holder string, err error) {
	ctx, cancel := context.WithTimeout(ctx, l.config.leaseCallTimeout())
	defer cancel()
	asked := time.Now()
	err = l.db.QueryRow(ctx, acquireSQL, l.config.Name, l.token, processName(), l.config.Lease).Scan(&taken, &holder)
	if err != nil {
		return false, "", explain(err)
	}
	if taken {
		l.ownership.begin(asked)
	}
	return taken, holder, nil
}

func (l *lease) renew(ctx context.Context) error {
	if !l.ownership.held() {
		return errNotOwner
	}
	ctx, cancel := context.WithTimeout(ctx, l.config.leaseCallTimeout())
	defer cancel()
	asked := time.Now()
	result, err := l.db.Exec(ctx, renewSQL, l.token, l.config.Lease)
	if err != nil {
		return explain(err)
	}
	if result.RowsAffected() == 0 {
		l.ownership.lose(errTaken)
		return errNotOwner
	}
	l.ownership.extend(asked)
	return nil
}

// release frees the lease if the database has it under this token, known to us or not.
func (l *lease) release(ctx context.Context) error {
	l.ownership.end()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.config.leaseCallTimeout())
	defer cancel()
	_, err := l.db.Exec(ctx, releaseSQL, l.token)
	return explain(err)
}

// processName is only shown to people. The token decides who owns the lease.
func processName() string {
	host, _ := os.Hostname() // The process id still says something.
	return fmt.Sprintf("%s/%d", host, os.Getpid())
}
