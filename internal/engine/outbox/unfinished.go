package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// Stored is enough of an outbox that is not running to say what it has left unfinished.
type Stored struct {
	rows     store.Table[row]
	episodes store.Table[episode]
}

// AddParts adds what must be loaded, for the outbox with that [Settings.Prefix].
func (s *Stored) AddParts(prefix string, parts map[string]store.Part) {
	s.rows.KeepPacked()
	s.episodes.KeepPacked()
	parts[prefix+"rows"], parts[prefix+"episodes"] = &s.rows, &s.episodes
}

// Unfinished returns an incident key for each delivery that is pending, waiting or failed, and the keys
// of the incidents whose resolve the destination awaits.
func (s *Stored) Unfinished(now time.Time) (unsent, open []string) {
	oneOff := map[string]bool{}
	for key, r := range s.rows.All() {
		r.key = key
		oneOff[r.incident()] = oneOff[r.incident()] || r.OneOff
		if r.State == Pending || r.State == Waiting || r.State == Failed {
			unsent = append(unsent, r.incident())
		}
	}
	for key, e := range s.episodes.All() {
		if (e.Told || e.Digest != "") && !oneOff[key] && e.Expires.After(now) {
			open = append(open, key)
		}
	}
	return unsent, open
}
