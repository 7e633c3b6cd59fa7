package postgresstorage

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// Config is the configuration of postgres_storage.
type Config struct {
	// DSN is a connection string, as a URL or as keyword=value pairs.
	DSN configopaque.String `mapstructure:"dsn"`
	// Name names the lease and the state that it guards. Instances with one name stand in for each other.
	Name string `mapstructure:"name"`
	// Lease is how long a silent owner keeps its place.
	Lease time.Duration `mapstructure:"lease"`
	// Timeout limits each read, write or walk.
	Timeout time.Duration `mapstructure:"timeout"`
}

// Unmarshal implements [confmap.Unmarshaler].
func (c *Config) Unmarshal(conf *confmap.Conf) error { return check.Unmarshal(conf, c) }

// Validate reports every wrong key.
func (c *Config) Validate() error {
	_, err := c.poolConfig()
	return errors.Join(
		err,
		check.Required("name", c.Name),
		check.AtLeast("lease", c.Lease, time.Second),
		check.AtLeast("timeout", c.Timeout, time.Second),
	)
}

func (c *Config) poolConfig() (*pgxpool.Config, error) {
	// A secret kept in a file usually ends in a newline.
	dsn := strings.TrimSpace(string(c.DSN))
	if err := check.Required("dsn", dsn); err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(dsn)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("dsn names a certificate, key or service file that cannot be read: %w", file.Err)
	}
	if err != nil {
		// pgx quotes the string, and cannot always find the password in a malformed one.
		return nil, errors.New("dsn is malformed, and must be like postgres://user:password@host:5432/database?sslmode=verify-full " +
			"(with special characters percent-encoded) or like host=… user=… password='…' dbname=…")
	}
	// A named statement belongs to a session, which a pooler in transaction mode does not keep.
	if config.ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	// The pool goes on connecting after the caller has given up, and that takes one of its places.
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = c.leaseCallTimeout()
	}
	return config, nil
}

// leaseCallTimeout leaves time for another try when a connection hangs.
func (c *Config) leaseCallTimeout() time.Duration { return c.Lease / 3 }
