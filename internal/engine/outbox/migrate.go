package outbox

import (
	"errors"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// digestV1 is a digest of version 1, which is of a backlog or of related alerts.
type digestV1 struct {
	digest
	Backlog bool `cbor:"5,keyasint,omitempty"`
}

// FromVersion1 migrates the digests and rows of the outbox with that [Settings.Prefix].
func FromVersion1(m *store.Migration, prefix string) error {
	return errors.Join(
		store.RewriteRows(m, prefix+"digests", func(key string, old *digestV1) (string, *digest) {
			if old.Backlog {
				old.Kind = backlog
			}
			return key, &old.digest
		}),
		store.RewriteRows(m, prefix+"rows", func(key string, r *row) (string, *row) {
			if r.State == Silenced && r.Status == alert.Firing {
				// No silence in force has this detail, so the row is looked at again soon after the start.
				r.Hold = &hold.Hold{Reason: hold.Silenced, Detail: "a silence covered it"}
				r.awaitEnd(*r.Hold)
			}
			return key, r
		}))
}
