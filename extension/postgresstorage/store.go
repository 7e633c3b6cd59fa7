package postgresstorage

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// The update changes nothing. Without it, RETURNING would leave out a row that exists already.
	openSQL = `
INSERT INTO jobwatch_stores (lease, kind, component, name)
SELECT name, $2, $3, $4 FROM jobwatch_leases WHERE token = $1 FOR KEY SHARE
ON CONFLICT (lease, kind, component, name) DO UPDATE SET name = excluded.name
RETURNING id, last_write`

	readSQL = `SELECT key, value FROM jobwatch_entries WHERE store = $1 AND digest = ANY ($2)`
	scanSQL = `SELECT key, value FROM jobwatch_entries WHERE store = $1`

	// A write is one statement with a tiny answer, so the server commits it and frees its locks
	// without the client's help. It changes nothing unless
	//   - the lease still has this token ($1), which it keeps until the commit;
	//   - the store has every write that was acknowledged ($3), unlike a replica promoted too early;
	//   - the store has no write later than this one ($4), as it would if this one timed out, was
	//     followed by others, and arrived after all;
	//   - no such late write commits while this one runs, since the DELETE would not see its rows.
	writeSQL = `
WITH owner AS (
    SELECT FROM jobwatch_leases WHERE token = $1 FOR KEY SHARE
), intact AS (
    SELECT last_write FROM jobwatch_stores WHERE id = $2 AND last_write >= $3
), fence AS (
    UPDATE jobwatch_stores SET last_write = $4
    WHERE id = $2 AND last_write < $4 AND last_write = (SELECT last_write FROM intact) AND EXISTS (SELECT FROM owner)
    RETURNING id
), deleted AS (
    DELETE FROM jobwatch_entries WHERE store = $2 AND digest = ANY ($5) AND EXISTS (SELECT FROM fence)
), written AS (
    INSERT INTO jobwatch_entries (store, digest, key, value)
    SELECT id, sha256(key), key, value FROM fence, unnest($6::bytea[], $7::bytea[]) AS entry (key, value)
    ON CONFLICT (store, digest) DO UPDATE SET value = excluded.value
)
SELECT EXISTS (SELECT FROM owner), EXISTS (SELECT FROM intact), EXISTS (SELECT FROM fence)`
)

var (
	errRewound    = errors.New("the database no longer has writes that it acknowledged")
	errOverlapped = errors.New("the write crossed one that had timed out, and was not applied")
)

type storeName struct{ kind, component, name string }

// store is a row of jobwatch_stores and its entries. Its one open client makes one call at a time.
type store struct {
	db    *pgxpool.Pool
	lease *lease
	id    int64
	inUse atomic.Bool

	// The numbers of the last write sent, and of the last one known to be committed.
	sent, acknowledged int64
}

func openStore(ctx context.Context, db *pgxpool.Pool, lease *lease, name storeName) (*store, error) {
	if !lease.ownership.held() {
		return nil, errNotOwner
	}
	ctx, cancel := context.WithTimeout(ctx, lease.config.Timeout)
	defer cancel()
	s := &store{db: db, lease: lease}
	err := db.QueryRow(ctx, openSQL, lease.token, name.kind, name.component, name.name).Scan(&s.id, &s.acknowledged)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errNotOwner
	}
	s.sent = s.acknowledged
	return s, explain(err)
}

func (s *store) read(ctx context.Context, keys []string) (map[string][]byte, error) {
	digests := make([][]byte, len(keys))
	for i, key := range keys {
		digests[i] = digest(key)
	}
	values := make(map[string][]byte, len(keys))
	return values, s.query(ctx, func(key string, value []byte) error {
		values[key] = value
		return nil
	}, readSQL, s.id, digests)
}

func (s *store) scan(ctx context.Context, visit func(key string, value []byte) error) error {
	return s.query(ctx, visit, scanSQL, s.id)
}

func (s *store) query(ctx context.Context, visit func(key string, value []byte) error, sql string, args ...any) error {
	rows, err := s.db.Query(ctx, sql, args...)
	if err != nil {
		return explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var key, value []byte
		if err := rows.Scan(&key, &value); err != nil {
			return explain(err)
		}
		if err := visit(string(key), value); err != nil {
			return err
		}
	}
	return explain(rows.Err())
}

// write stores the values, and deletes the keys whose value is nil.
func (s *store) write(ctx context.Context, changes map[string][]byte) error {
	var deleted, keys, values [][]byte
	for key, value := range changes {
		if value == nil {
			deleted = append(deleted, digest(key))
		} else {
			keys, values = append(keys, []byte(key)), append(values, value)
		}
	}
	s.sent++
	var owner, intact, written bool
	err := s.db.QueryRow(ctx, writeSQL, s.lease.token, s.id, s.acknowledged, s.sent, deleted, keys, values).
		Scan(&owner, &intact, &written)
	switch {
	case err != nil:
		return explain(err)
	case !owner:
		s.lease.ownership.lose(errTaken)
		return errNotOwner
	case !intact:
		// The component's memory is ahead of its store, and only a restart brings them together.
		s.lease.ownership.lose(errRewound)
		return errRewound
	case !written:
		return errOverlapped
	}
	s.acknowledged = s.sent
	return nil
}

func digest(key string) []byte {
	sum := sha256.Sum256([]byte(key))
	return sum[:]
}
