package store

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// FailingAfterLoss is how long health shows a loss, so that whatever polls it sees one that was mended at once.
const FailingAfterLoss = 5 * time.Minute

// A LossReporter is a storage extension that notices when what it has stored is taken away.
type LossReporter interface {
	// WatchLosses has tell called with each loss until it returns nil. Only the first watcher is told.
	WatchLosses(tell func(what string) error)
}

// unreadable collects the writes that passed their checksum, and that a part could not wholly replay.
// Refusing to start over them would leave every job unwatched.
type unreadable struct {
	// copies keep each write under a key of its own, for whoever looks into it.
	copies []*storage.Operation
	// firstErrors has one error for each part.
	firstErrors []error
	parts       []string
}

func (u *unreadable) replay(name string, into Part, data []byte) {
	err := into.Replay(data)
	if err == nil {
		return
	}
	key := fmt.Sprintf("unreadable/%s/%08x", name, crc32.Checksum(data, castagnoli))
	u.copies = append(u.copies, storage.SetOperation(key, bytes.Clone(data)))
	if !slices.Contains(u.parts, name) {
		u.parts, u.firstErrors = append(u.parts, name), append(u.firstErrors, fmt.Errorf("%s: %w", name, err))
	}
}

func (u *unreadable) err() error { return errors.Join(u.firstErrors...) }
