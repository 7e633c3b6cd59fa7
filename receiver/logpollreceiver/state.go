package logpollreceiver

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

const (
	formatVersion = 1
	// maxSeen ids fit a table of 8 MiB. The newest half of them are sure to be remembered.
	maxSeen  = 700_000
	maxPolls = 100
)

// state is all that the receiver stores. Only the polling goroutine changes it, so that one
// reads it without the store's lock. Nothing else looks at the seen ids.
type state struct {
	store  *store.Store
	cursor store.Cell[cursor]
	seen   *seen.Set
	polls  store.Table[console.Poll]
	status store.Cell[status]

	// storedCursor is behind the cursor while storage refuses to write.
	storedCursor time.Time
}

// status is what outlasts a poll, beside the cursor.
type status struct {
	// LastGood is when the last successful poll started.
	LastGood    time.Time `cbor:"last_good"`
	PausedUntil time.Time `cbor:"paused_until"`
}

func (s *state) open(ctx context.Context, host component.Host, owner store.Owner) (err error) {
	s.seen = seen.NewSet(maxSeen)
	s.store, err = store.Open(ctx, host, owner, store.Layout{
		Version: formatVersion,
		Parts:   map[string]store.Part{"cursor": &s.cursor, "seen": s.seen, "polls": &s.polls, "status": &s.status},
	})
	s.storedCursor = s.cursor.Get().At
	return err
}

// update runs change even while storage is failing, since each change records what has already happened.
func (s *state) update(ctx context.Context, change func()) error {
	s.store.View(change)
	if err := s.store.Update(ctx, func() error { return nil }); err != nil {
		return fail(storageFailed, err)
	}
	s.storedCursor = s.cursor.Get().At
	return nil
}

// renew reports whether a row has been emitted, and if so keeps its id from ageing.
func (s *state) renew(id seen.ID) bool { return s.seen.Has(id) && !s.seen.Add(id) }

func (s *state) remember(ctx context.Context, ids map[seen.ID]struct{}) error {
	return s.update(ctx, func() {
		for id := range ids {
			s.seen.Add(id)
		}
	})
}

// keep adds a poll to the recent ones. Those from a clock that was ahead go, or they would stay the latest.
func (s *state) keep(poll console.Poll) {
	for _, old := range s.recent() {
		if s.polls.Len() >= maxPolls || old.At.After(poll.At) {
			s.polls.Delete(old.RunID)
		}
	}
	s.polls.Put(poll.RunID, &poll)
}

// recent returns the kept polls, oldest first.
func (s *state) recent() []console.Poll {
	polls := make([]console.Poll, 0, s.polls.Len())
	for _, poll := range s.polls.All() {
		polls = append(polls, *poll)
	}
	slices.SortFunc(polls, func(a, b console.Poll) int { return a.At.Compare(b.At) })
	return polls
}
