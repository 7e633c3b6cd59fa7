package logpollreceiver

import (
	"context"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/retention"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

const (
	// maxSeen ids fit a table of 8 MiB. The newest half of them are sure to be remembered.
	maxSeen  = 700_000
	maxPolls = 100
)

// state is all that the receiver stores, and is its runner's core.
type state struct {
	runner.Idle
	runner *runner.Runner
	logger *zap.Logger

	// Only the polling goroutine changes these two, so it reads them without the runner's lock.
	cursor store.Cell[cursor]
	seen   *seen.Set

	polls  *retention.Table[storedPoll]
	status store.Cell[status]

	// The fields below belong to the polling goroutine.

	// reread has the seen ids that were read again. The next update renews them.
	reread map[seen.ID]struct{}
	// storedCursor is behind the cursor while storage refuses to write.
	storedCursor time.Time
}

// status is what outlasts a poll, beside the cursor.
type status struct {
	// LastGood is when the last successful poll started.
	LastGood    time.Time `cbor:"last_good"`
	PausedUntil time.Time `cbor:"paused_until" clock:"fixed"`
	// SetBack means that the clock was set back behind the last poll, so the next rewinds the cursor.
	SetBack bool     `cbor:"set_back,omitempty"`
	Late    lateRows `cbor:"late,omitzero"`
}

// storedPoll is the stored form of a [console.Poll].
type storedPoll struct {
	RunID       string    `cbor:"runId"`
	At          time.Time `cbor:"at" clock:"fixed"`
	Seconds     float64   `cbor:"seconds"`
	From        time.Time `cbor:"from" clock:"fixed"`
	To          time.Time `cbor:"to" clock:"fixed"`
	Cursor      time.Time `cbor:"cursor,omitzero" clock:"fixed"`
	RowsRead    int64     `cbor:"rowsRead"`
	RowsNew     int64     `cbor:"rowsNew"`
	RowsUndated int64     `cbor:"rowsUndated,omitempty"`
	RowsLate    int64     `cbor:"rowsLate,omitempty"`
	Class       string    `cbor:"class,omitempty"`
	Error       string    `cbor:"error,omitempty"`
	Answer      string    `cbor:"answer,omitempty"`
}

func newState(r *runner.Runner, logger *zap.Logger) *state {
	return &state{
		runner: r, logger: logger, seen: seen.NewSet(maxSeen), reread: map[seen.ID]struct{}{},
		polls: retention.NewTable(retention.Policy[storedPoll]{
			Since: func(poll *storedPoll) time.Time { return poll.At }, Age: retention.Forever, Limit: maxPolls,
		}),
	}
}

func (s *state) layout() store.Layout {
	return store.Layout{
		Version: 2,
		Steps:   map[int]store.Step{1: addClock},
		Parts:   map[string]store.Part{"cursor": &s.cursor, "seen": s.seen, "polls": s.polls, "status": &s.status},
	}
}

// Resume implements [runner.Core].
func (s *state) Resume(gap clock.Gap) {
	s.storedCursor = s.cursor.Get().At
	s.Skip(gap)
}

// Skip implements [runner.Core]. It leaves the rewinding to the next poll, since one that is under
// way would move the cursor forward again.
func (s *state) Skip(gap clock.Gap) {
	if gap.SetBack() && gap.To.Before(s.cursor.Get().PolledAt) {
		status := s.status.Get()
		status.SetBack = true
		s.status.Set(status)
	}
}

// update runs change even while storage is failing, since each change records what has already happened.
func (s *state) update(ctx context.Context, change func(now time.Time)) error {
	err := s.runner.Record(ctx, func(now time.Time) {
		s.addSeen(slices.Collect(maps.Keys(s.reread)), now)
		clear(s.reread)
		change(now)
	})
	if err != nil {
		return fail(storageFailed, err)
	}
	s.storedCursor = s.cursor.Get().At
	return nil
}

func (s *state) addSeen(ids []seen.ID, now time.Time) {
	s.seen.Prefetch(ids)
	for _, id := range ids {
		if s.seen.Room() <= 1 {
			s.forgetEarly(now)
		}
		s.seen.Add(id)
	}
}

// forgetEarly makes room for more ids. The rows whose ids go cannot be rechecked, since they would
// all count again.
func (s *state) forgetEarly(now time.Time) {
	c := s.cursor.Get()
	if forgotten := c.RotatedAt.Truncate(time.Millisecond); forgotten.After(c.Rechecked) {
		s.logger.Warn("There are too many rows to remember, so some are not read again for late ones",
			zap.Time("from", c.Rechecked), zap.Time("to", forgotten))
		c.Rechecked = forgotten
	}
	c.RotatedAt = now.UTC()
	s.cursor.Set(c)
	s.seen.Rotate()
}

// addLate notes the times of rows that a recheck has found.
func (s *state) addLate(times []time.Time, overlap time.Duration, now time.Time) {
	status := s.status.Get()
	if !status.Late.isCurrent(overlap, now) {
		status.Late = lateRows{Overlap: overlap}
	}
	status.Late = status.Late.with(times, s.cursor.Get(), s.recentPolls())
	status.Late.FoundAt = now
	s.status.Set(status)
}

// rewind undoes what polls did under a clock that was ahead. They leave the recent polls too, where
// they would stay the latest.
func (s *state) rewind(now time.Time) {
	s.cursor.Set(s.cursor.Get().rewind(now))
	for runID, poll := range s.polls.All() {
		if poll.At.After(now) {
			s.polls.Delete(runID)
		}
	}
	status := s.status.Get()
	status.SetBack = false
	s.status.Set(status)
}

// addPoll keeps a finished poll, and the end of any wait that the API asked for.
func (s *state) addPoll(poll console.Poll, pausedUntil, now time.Time) {
	s.polls.Put(poll.RunID, new(storedPoll(poll)))
	s.polls.Expire(now, nil)
	status := s.status.Get()
	status.PausedUntil = pausedUntil
	if poll.Class == "" {
		status.LastGood = poll.At
	}
	s.status.Set(status)
}

// recentPolls returns the kept polls, oldest first.
func (s *state) recentPolls() (polls []console.Poll) {
	for _, poll := range s.polls.OldestFirst() {
		polls = append(polls, console.Poll(*poll))
	}
	return polls
}
