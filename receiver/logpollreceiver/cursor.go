package logpollreceiver

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// cursor is the stored position in a source. Its times are places in the source's log, so none of
// them is moved when the clock is set back.
type cursor struct {
	Source string `cbor:"source"`
	// Origin is where the first poll began. It is stored before that poll, which may fail for hours.
	Origin time.Time `cbor:"origin" clock:"fixed"`
	At     time.Time `cbor:"at" clock:"fixed"`
	// Newest is the time of the newest row read. Unlike At, it does not follow a wrong clock.
	Newest time.Time `cbor:"newest" clock:"fixed"`
	// Rechecked is the time before which every row has been asked for again, or was first asked for, when
	// it was `recheck_after` old.
	Rechecked time.Time `cbor:"rechecked,omitzero" clock:"fixed"`
	// PolledAt is when the last poll began.
	PolledAt time.Time `cbor:"polled_at" clock:"fixed"`
	// RotatedAt is when the seen ids last aged.
	RotatedAt time.Time `cbor:"rotated_at" clock:"fixed"`
}

// window is a stretch of time that is read whole before the cursor moves.
type window struct {
	from, to  time.Time
	pollStart time.Time
	// readTo is set for a recheck. The window has been read up to there, so a new row before it is late.
	readTo time.Time
}

func (w window) isRecheck() bool { return !w.readTo.IsZero() }

func (w window) isOnlyRecheck() bool { return w.readTo.Equal(w.to) }

// rechecks reports whether an earlier window has asked for the rows of this time.
func (w window) rechecks(at time.Time) bool { return at.Before(w.readTo) && !at.Before(w.from) }

func (w window) isBacklog() bool { return w.to.Before(w.pollStart) }

// windowRules holds the keys that say where a window begins.
type windowRules struct {
	overlap, lookback, recheckAfter time.Duration
}

// rewind returns the cursor for a clock that has been set back. The cursor has passed over time that
// had not yet come, so it returns to the newest row.
func (c cursor) rewind(now time.Time) cursor {
	c.At, c.RotatedAt = agenda.Latest(c.Origin, c.Newest), now
	c.Rechecked = earlier(c.Rechecked, c.At.Truncate(time.Millisecond))
	return c
}

// resume returns the cursor from which a poll that starts now reads. It begins again from the
// lookback for another source, or if the window would begin in the future.
func (r windowRules) resume(c cursor, source string, now time.Time) cursor {
	if c.Source != source || c.At.Add(-r.overlap).After(now) {
		origin := now.Add(-r.lookback).Truncate(time.Millisecond)
		c = cursor{Source: source, Origin: origin, At: origin}
	}
	// Nothing before the first window is rechecked, since its ids may not have been kept.
	if c.Rechecked.IsZero() || r.recheckAfter == 0 {
		c.Rechecked = r.start(c)
	}
	c.PolledAt = now
	return c
}

// start returns where the next window begins.
func (r windowRules) start(c cursor) time.Time {
	return agenda.Latest(c.Origin, c.At.Add(-r.overlap).Truncate(time.Millisecond))
}

// window returns what a poll reads next, at most span past the cursor. A span of zero is no limit.
// The bounds are whole milliseconds, which is as much as some APIs parse.
func (r windowRules) window(c cursor, pollStart time.Time, span time.Duration) window {
	pollStart = pollStart.Truncate(time.Millisecond)
	w := window{from: r.start(c), to: pollStart, pollStart: pollStart}
	if end := c.At.Add(span).Truncate(time.Millisecond); span > 0 && end.Before(w.to) {
		w.to = end
	}
	return w
}

// advance returns the cursor once a window has been read whole, and whether the seen ids may age.
//
// It waits at the newest row, since a source that seems quiet may only be behind with its indexing.
// newestRow is not past the window's end.
func (r windowRules) advance(c cursor, w window, newestRow time.Time) (next cursor, rotate bool) {
	c.Newest = agenda.Latest(c.Newest, newestRow)
	at := w.to
	if !w.isBacklog() {
		at = agenda.Latest(c.Newest, w.to.Add(-r.lookback))
	}
	c.At = agenda.Latest(c.At, at)
	// Any window counts as a recheck of its rows that are old enough, so a backlog is read only once.
	if !w.from.After(c.Rechecked) {
		c.Rechecked = agenda.Latest(c.Rechecked, earlier(w.to, r.settled(w.pollStart)))
	}
	// Rotating forgets the ids last read before RotatedAt. That is safe once every later window begins
	// after it, even a recheck or the window of a rewound cursor. A row that the API returns in every
	// reply is not forgotten, since each reading renews its id.
	rotate = w.from.After(c.RotatedAt) && c.Rechecked.After(c.RotatedAt) && c.Newest.Add(-r.overlap).After(c.RotatedAt)
	if rotate {
		c.RotatedAt = w.pollStart
	}
	return c, rotate
}

// earlier, unlike agenda.Earliest, takes the zero time for the earliest of all.
func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
