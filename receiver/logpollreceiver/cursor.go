package logpollreceiver

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// cursor is the stored position in a source.
type cursor struct {
	Source string `cbor:"source"`
	// Origin is where the first poll began. It is stored before that poll, which may fail for hours.
	Origin time.Time `cbor:"origin"`
	At     time.Time `cbor:"at"`
	// Newest is the time of the newest row read. Unlike At, it does not follow a wrong clock.
	Newest time.Time `cbor:"newest"`
	// PolledAt is when the last poll began.
	PolledAt time.Time `cbor:"polled_at"`
	// RotatedAt is when the seen ids last aged.
	RotatedAt time.Time `cbor:"rotated_at"`
}

// window is a stretch of time that is read whole before the cursor moves.
type window struct {
	from, to  time.Time
	pollStart time.Time
}

func (w window) isBacklog() bool { return w.to.Before(w.pollStart) }

// reach holds the keys that place a window.
type reach struct {
	overlap, lookback time.Duration
}

// resume returns the cursor from which a poll that starts now reads.
//
// If the clock has been set back, the cursor has passed over time that had not yet come. It then
// returns to the newest row, or begins again if that is in the future too.
func (r reach) resume(c cursor, source string, now time.Time) (next cursor, setBack bool) {
	if setBack = now.Before(c.PolledAt); setBack {
		c.At, c.RotatedAt = agenda.Latest(c.Origin, c.Newest), now
	}
	if c.Source != source || c.At.Add(-r.overlap).After(now) {
		origin := now.Add(-r.lookback).Truncate(time.Millisecond)
		c = cursor{Source: source, Origin: origin, At: origin}
	}
	c.PolledAt = now
	return c, setBack
}

// window returns what a poll reads next, at most span past the cursor. A span of zero is no limit.
// The bounds are whole milliseconds, which is as much as some APIs parse.
func (r reach) window(c cursor, pollStart time.Time, span time.Duration) window {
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
func (r reach) advance(c cursor, w window, newestRow time.Time) (next cursor, rotate bool) {
	c.Newest = agenda.Latest(c.Newest, earlier(newestRow, w.to))
	at := w.to
	if !w.isBacklog() {
		at = agenda.Latest(c.Newest, w.to.Add(-r.lookback))
	}
	c.At = agenda.Latest(c.At, at)
	// Rotating forgets the ids last read before RotatedAt. No window reaches back to those any more, not
	// even one from the newest row, and a row that the API returns whatever the window has been renewed since.
	if rotate = earlier(w.from, c.Newest.Add(-r.overlap)).After(c.RotatedAt); rotate {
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
