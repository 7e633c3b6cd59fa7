package wal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// NoWait is the timeout with which bbolt tries a locked file only once.
const NoWait = time.Millisecond

const (
	// markKey is in a store only while it has a log.
	markKey = "\x00wal"
	// format versions the mark and the records.
	format = 1
	// bucketName is where contrib's client keeps every key.
	bucketName = "default"
)

// A mark says which records continue a store. Each checkpoint replaces or removes it, in the transaction that
// stores those records.
type mark struct {
	Format int `json:"format"`
	// Salt is random, and goes into each checksum. So no record of an earlier round or of another store passes.
	Salt uint64 `json:"salt"`
	// Transaction is the one that wrote the mark. A later one is by a program that knew nothing of the log.
	Transaction uint64 `json:"transaction"`
}

// Recover moves what a killed process left in its log into the store's file. Call it before contrib's client
// opens that file, because opening is a transaction. A kill during it changes nothing. It does not wait for a lock.
func Recover(path string) error {
	for _, name := range []string{path, Path(path)} {
		_, err := os.Stat(name)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
			return nil
		}
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: NoWait, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return err
	}
	err = errors.Join(db.Update(func(tx *bbolt.Tx) error { return replay(tx, Path(path)) }), db.Close())
	if err != nil {
		return fmt.Errorf("recover %s: %w", Path(path), err)
	}
	return nil
}

func replay(tx *bbolt.Tx, logPath string) error {
	bucket := tx.Bucket([]byte(bucketName))
	if bucket == nil || bucket.Get([]byte(markKey)) == nil {
		return nil
	}
	var m mark
	err := json.Unmarshal(bucket.Get([]byte(markKey)), &m)
	if err != nil || m.Format != format {
		return errors.New("the log's format is unknown; run the jobwatch version that wrote it, or a later one")
	}
	if uint64(tx.ID()) != m.Transaction+1 {
		return nil // The mark stays, for Open to tell of.
	}
	data, err := os.ReadFile(logPath)
	if err != nil {
		return err
	}
	for r := range records(m.Salt, data) {
		for _, op := range r.changes() {
			if op.Type == storage.Set {
				err = bucket.Put([]byte(op.Key), op.Value)
			} else {
				err = bucket.Delete([]byte(op.Key))
			}
			if err != nil {
				return err
			}
		}
	}
	return bucket.Delete([]byte(markKey))
}

// Open returns the client of a store that has been through [Recover], and clears away what is left of its log.
func Open(ctx context.Context, store Store, settings Settings) (*Client, error) {
	unmet := storage.GetOperation(markKey)
	err := store.Batch(ctx, unmet)
	if err != nil {
		return nil, err
	}
	if unmet.Value != nil {
		settings.NoteLoss("was copied without its log, or opened by an earlier release after a kill, so its last writes may be lost")
		err = store.Batch(ctx, storage.DeleteOperation(markKey))
		if err != nil {
			return nil, err
		}
	}
	_ = os.Remove(Path(settings.Path)) // Without a mark it is harmless.
	return &Client{store: store, settings: settings}, nil
}
