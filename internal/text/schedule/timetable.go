package schedule

import "time"

// maxShift is the largest clock change that Debian's cron takes for daylight saving.
const maxShift = 3 * time.Hour

// timetable is a calendar in a zone.
type timetable struct {
	calendar
	expression string
	zone       *time.Location
	// With catchesUp, a slot in an hour that the clocks skip runs when that hour ends. With runsTwice,
	// a slot in an hour that they repeat runs both times.
	catchesUp, runsTwice bool
}

// firstFrom returns the first slot at or after a whole second in UTC, or the zero time.
func (t *timetable) firstFrom(from time.Time) time.Time {
	// Within each stretch of one offset, wall time is UTC plus a constant.
	for limit := t.searchLimit(from); from.Year() <= limit; {
		start, end := from.In(t.zone).ZoneBounds()
		start, end = start.UTC(), end.UTC()
		offset := t.offset(from)
		wall := from.Add(offset)
		if shift := offset - t.offset(start.Add(-time.Second)); !start.IsZero() && shift.Abs() <= maxShift {
			if resumed := start.Add(offset - shift); shift < 0 && !t.runsTwice && wall.Before(resumed) {
				wall = resumed
			} else if shift > 0 && t.catchesUp && from.Equal(start) && t.next(resumed).Before(wall) {
				return start
			}
		}
		if !end.IsZero() && !end.After(from) {
			end = from.Add(time.Hour) // ZoneBounds ends a leap year a day early.
		}
		match := t.next(wall)
		if match.IsZero() {
			break
		}
		if slot := match.Add(-offset); end.IsZero() || slot.Before(end) {
			return slot
		}
		from = end
	}
	return time.Time{}
}

func (t *timetable) offset(at time.Time) time.Duration {
	_, seconds := at.In(t.zone).Zone()
	return time.Duration(seconds) * time.Second
}
