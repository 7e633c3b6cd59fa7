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
	// PolledAt is when the last poll began.
	PolledAt time.Time `cbor:"polled_at" clock:"fixed"`
	// RotatedAt is when the seen ids last aged.
	RotatedAt time.Time `cbor:"rotated_at" clock:"fixed"`
}

// window is a stretch of time that is read whole before the cursor moves.
type window struct {
	from, to  time.Time
	pollStart time.Time
}

func (w window) isBacklog() bool { return w.to.Before(w.pollStart) }

// windowRules holds the keys that say where a window begins.
type windowRules struct {
	overlap, lookback time.Duration
}

// rewind returns the cursor for a clock that has been set back. The cursor has passed over time that
// had not yet come, so it returns to the newest row.
func (c cursor) rewind(now time.Time) cursor {
	c.At, c.RotatedAt = agenda.Latest(c.Origin, c.Newest), now
	return c
}

// resume returns the cursor from which a poll that starts now reads. It begins again from the
// lookback for another source, or if the window would begin in the future.
func (r windowRules) resume(c cursor, source string, now time.Time) cursor {
	if c.Source != source || c.At.Add(-r.overlap).After(now) {
		origin := now.Add(-r.lookback).Truncate(time.Millisecond)
		c = cursor{Source: source, Origin: origin, At: origin}
	}
	c.PolledAt = now
	return c
}

// window returns what a poll reads next, at most span past the cursor. A span of zero is no limit.
// The bounds are whole milliseconds, which is as much as some APIs parse.
func (r windowRules) window(c cursor, pollStart time.Time, span time.Duration) window {
	pollStart = pollStart.Truncate(time.Millisecond)
	w := window{from: agenda.Latest(c.Origin, c.At.Add(-r.overlap).Truncate(time.Millisecond)), to: pollStart, pollStart: pollStart}
	if end := c.At.Add(span).Truncate(time.Millisecond); span > 0 && end.Before(w.to) {
		w.to = end
	}
	return w
}

// advance returns the cursor once a window has been read whole, and whether the seen ids may age.
//
// It waits at the newest row, since a source that seems quiet may only be behind with its indexing.
func (r windowRules) advance(c cursor, w window, newestRow time.Time) (next cursor, rotate bool) {
	c.Newest = agenda.Latest(c.Newest, earlier(newestRow, w.to))
	at := w.to
	if !w.isBacklog() {
		at = agenda.Latest(c.Newest, w.to.Add(-r.lookback))
	}
	c.At = agenda.Latest(c.At, at)
	// Rotating forgets the ids last read before RotatedAt. That is safe once every later window begins
	// after it, even the window of a rewound cursor. A row that the API returns in every reply is not
	// forgotten, since each reading renews its id.
	rotate = earlier(w.from, c.Newest.Add(-r.overlap)).After(c.RotatedAt)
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
