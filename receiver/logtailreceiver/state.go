package logtailreceiver

import (
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/follow"
)

// state is what the receiver stores of its files. It is never ahead of what has been accepted.
type state struct {
	rows    store.Table[follow.Row]
	summary store.Cell[summary]
}

// summary is what is stored of all the files together.
type summary struct {
	// Secret keys the files' marks.
	Secret string `cbor:"secret"`
	// Patterns has those that have had their first start.
	Patterns []string `cbor:"patterns"`
	// Horizon is as in [follow.Set].
	Horizon int64 `cbor:"horizon"`
	// GrewAt is when a file last grew, or else the first start.
	GrewAt time.Time `cbor:"grewAt"`
}

func (s *state) parts() map[string]store.Part {
	return map[string]store.Part{"files": &s.rows, "summary": &s.summary}
}

// restore returns the files as they were stored, and the summary to store with them from now on.
func (s *state) restore(config *Config, listener follow.Listener, now time.Time) (*follow.Set, summary) {
	stored := s.summary.Get()
	if stored.Secret == "" {
		stored = summary{Secret: rand.Text(), Horizon: now.UnixNano(), GrewAt: now}
	}
	files := follow.NewSet(follow.Settings{
		Include: config.Include, Exclude: config.Exclude, Secret: stored.Secret, Horizon: stored.Horizon, Listener: listener,
	})
	var since time.Time
	if config.Lookback > 0 {
		since = now.Add(-config.Lookback)
	}
	for _, pattern := range files.Patterns {
		if !slices.Contains(stored.Patterns, pattern.Glob) {
			pattern.Begin(since)
		}
	}
	for _, row := range s.rows.All() {
		files.Restore(*row, now)
	}
	stored.Patterns = config.Include
	return files, stored
}

// put copies the changed rows. A nil file deletes its row.
func (s *state) put(changed map[uint64]*follow.File) {
	for id, f := range changed {
		if key := strconv.FormatUint(id, 16); f == nil {
			s.rows.Delete(key)
		} else {
			s.rows.Put(key, new(f.Row))
		}
	}
}
