package logpollreceiver

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// A recheck reads again what the cursor has left behind, for rows that came later than `overlap`. It
// follows the cursor at the distance of `recheck_after`, of which these are multiples.
const (
	// longestRecheckWait is the most by which a recheck is put off to save reading.
	longestRecheckWait = 4
	// longestRecheck is how far behind a recheck that keeps failing may fall.
	longestRecheck = 8
)

// lateRowsShown is how long the console shows late rows after the last of them.
const lateRowsShown = 24 * time.Hour

// settled returns the time before which rows are old enough for their recheck.
func (r windowRules) settled(now time.Time) time.Time {
	return now.Add(-r.recheckAfter).Truncate(time.Millisecond)
}

// recheckIsDue reports whether the cursor has left rows behind that have been old enough for wait.
func (r windowRules) recheckIsDue(c cursor, wait time.Duration) bool {
	return r.recheckAfter > 0 && c.Rechecked.Before(r.start(c)) && r.settled(c.PolledAt).Sub(c.Rechecked) >= wait
}

// boundedRecheck returns the recheck for an API that takes an end, if one is due. It is a window of
// its own, at most span long. The short wait keeps frequent polls from doubling their requests.
func (r windowRules) boundedRecheck(c cursor, span time.Duration) (w window, due bool) {
	end := agenda.Earliest(r.settled(c.PolledAt), r.start(c), c.Rechecked.Add(span).Truncate(time.Millisecond))
	w = window{from: c.Rechecked, to: end, readTo: end, pollStart: c.PolledAt.Truncate(time.Millisecond)}
	return w, w.from.Before(w.to) && r.recheckIsDue(c, r.recheckAfter/10)
}

// openRecheck returns the recheck for an API that sends all rows up to the present, if one is due. It
// is the next window, begun earlier.
//
// Such a window also brings rows that are too young, and that the next recheck reads a third time. So
// it waits until the overlaps of the polls in between add up to as much, which keeps the rows read
// within twice those of the polls alone.
func (r windowRules) openRecheck(c cursor, span, interval time.Duration) (w window, due bool) {
	w = r.window(c, c.PolledAt, span)
	w.from, w.readTo = c.Rechecked, w.from

	polls := float64(r.recheckAfter-interval-r.overlap) / float64(max(r.overlap, 1))
	wait := min(max(polls*float64(interval), float64(r.recheckAfter)), float64(longestRecheckWait*r.recheckAfter))
	jitter := min(interval, r.recheckAfter) / 100
	return w, r.recheckIsDue(c, time.Duration(wait)-jitter)
}

// afterFailedRecheck gives up the oldest part of a recheck that has failed for long, so that one
// stretch which the API cannot send does not end all rechecks.
func (r windowRules) afterFailedRecheck(c cursor) cursor {
	c.Rechecked = agenda.Latest(c.Rechecked, r.start(c).Add(-longestRecheck*r.recheckAfter).Truncate(time.Millisecond))
	return c
}

// lateRows sums up what rechecks have found under one `overlap`. When a row appeared is not known,
// only that it was between two readings.
type lateRows struct {
	Overlap time.Duration `cbor:"overlap"`
	FoundAt time.Time     `cbor:"found_at"`
	Rows    int64         `cbor:"rows"`
	// Least is the greatest age at which one of them was still missing.
	Least time.Duration `cbor:"least"`
	// Behind is the furthest that one of them was behind the cursor when it was found.
	Behind time.Duration `cbor:"behind"`
}

func (l lateRows) isCurrent(overlap time.Duration, now time.Time) bool {
	return l.Rows > 0 && l.Overlap == overlap && now.Sub(l.FoundAt) < lateRowsShown
}

// with adds rows of the given times, which none of the polls has found.
func (l lateRows) with(times []time.Time, c cursor, polls []console.Poll) lateRows {
	for _, at := range times {
		l.Rows++
		l.Least, l.Behind = max(l.Least, l.Overlap), max(l.Behind, c.At.Sub(at))
		for _, poll := range polls {
			if poll.Class == "" && !at.Before(poll.From) && at.Before(poll.To) {
				l.Least = max(l.Least, poll.At.Sub(at))
			}
		}
	}
	return l
}

func (l lateRows) view() *console.LateRows {
	covering := (l.Behind + time.Minute - 1).Truncate(time.Minute)
	return &console.LateRows{Rows: l.Rows, FoundAt: l.FoundAt, Seconds: l.Least.Seconds(), OverlapMinutes: int(covering / time.Minute)}
}
