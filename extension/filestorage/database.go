package filestorage

import (
	"context"
	"errors"
	"slices"

	bolterrors "go.etcd.io/bbolt/errors"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/extension/filestorage/internal/wal"
)

var errRollBack = errors.New("nothing to commit")

// database is contrib's client and the file that it has open.
type database struct {
	stock storage.Client
	file  *watchedFile
	pages mappedPages
}

var _ wal.Store = (*database)(nil)

func (d *database) Batch(ctx context.Context, ops ...*storage.Operation) error {
	if !slices.ContainsFunc(ops, wal.IsWrite) {
		return d.read(ctx, ops)
	}
	defer d.pages.noteUse(len(ops), d.releasePages)
	defer d.file.noteWrite()
	return d.stock.Batch(ctx, ops...)
}

// read spares a batch of reads the synced commit that the stock client gives every batch. bbolt refuses
// an empty key, and so rolls the transaction back once the reads have their values.
func (d *database) read(ctx context.Context, ops []*storage.Operation) error {
	for some := range slices.Chunk(ops, keysPerLook) {
		err := d.stock.Batch(ctx, append(some, storage.SetOperation("", nil))...)
		if !errors.Is(err, bolterrors.ErrKeyRequired) {
			return err
		}
		d.pages.noteUse(len(some), d.releasePages)
	}
	return nil
}

func (d *database) Walk(ctx context.Context, visit storage.WalkFunc) error {
	defer d.pages.noteUse(keysPerLook, d.releasePages)
	defer d.file.noteWrite()
	return d.stock.(storage.Walker).Walk(ctx, visit)
}

// releasePages uses a walk, whose values point into a mapping that cannot move before it ends.
func (d *database) releasePages() {
	err := d.stock.(storage.Walker).Walk(context.Background(), func(_ string, value []byte) ([]*storage.Operation, error) {
		if len(value) == 0 {
			return nil, nil
		}
		releaseMapping(&value[0])
		return nil, errRollBack
	})
	if !errors.Is(err, errRollBack) {
		d.file.noteWrite() // The store has no value, and so no log that this commit could outdate.
	}
}

func (d *database) Transaction() (uint64, error) {
	found, err := d.file.readHeader()
	return found.transaction(), err
}

func (d *database) Close(ctx context.Context) error {
	return errors.Join(d.file.close(), d.stock.Close(ctx))
}
