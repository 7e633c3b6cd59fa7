package alertconsoleextension

import (
	"crypto/rand"
	"errors"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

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
		store.RewriteRows(m, "silences", func(id string, s *storedSilence) (string, *storedSilence) {
			s.Match = withPseudonyms(s.Match, redactor)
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
