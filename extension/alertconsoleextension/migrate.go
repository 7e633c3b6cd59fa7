package alertconsoleextension

import (
	"crypto/rand"
	"errors"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// silenceV2 is a silence of versions 1 and 2, with one value for each name.
type silenceV2 struct {
	ID        string            `cbor:"id"`
	Match     map[string]string `cbor:"match"`
	Start     time.Time         `cbor:"start"`
	End       time.Time         `cbor:"end"`
	Comment   string            `cbor:"comment"`
	Cancelled bool              `cbor:"cancelled,omitempty"`
}

// migrateFrom2 leads from version 2, in which `destination` could only be a label.
func migrateFrom2(m *store.Migration) error {
	return store.RewriteRows(m, "silences", func(id string, old *silenceV2) (string, *storedSilence) {
		match := matcher.Of(old.Match)
		if label, found := match[matcher.Destination]; found {
			match = match.Without(matcher.Destination)
			match["labels."+matcher.Destination] = label
		}
		return id, storeSilence(silence.Silence{ID: old.ID, Match: match, Start: old.Start, End: old.End, Comment: old.Comment, Cancelled: old.Cancelled})
	})
}

// migrateFrom1 leads from version 1, in which the watchdog tested storage with a part of its own, and
// matchers were stored as they were typed.
func (l *ledger) migrateFrom1(m *store.Migration) error {
	m.Drop("last_probe")
	var key store.Cell[string]
	key.Set(rand.Text())
	l.redaction.SetPseudonymKey(key.Get())
	redactor := l.redaction.Redactor()
	return errors.Join(
		m.Write("pseudonym_key", &key),
		store.RewriteRows(m, "silences", func(id string, s *silenceV2) (string, *silenceV2) {
			for name, glob := range s.Match {
				s.Match[name] = withPseudonym(name, glob, redactor)
			}
			return id, s
		}),
		store.RewriteRows(m, "actions", func(n string, a *storedAction) (string, *storedAction) {
			switch a.Action {
			case "silence", "cancel", "pause", "resume":
				a.Detail = redactor.Head(a.Detail, redact.MaxText)
			}
			return n, a
		}),
	)
}
