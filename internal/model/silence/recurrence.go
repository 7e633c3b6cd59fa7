package silence

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

const (
	// maxClockChange is the most that daylight saving adds to a window.
	maxClockChange = 2 * time.Hour
	// windowsChecked is more than any schedule has in a row before a gap, short of one for each minute.
	windowsChecked = 400
)

// Recurrence opens a window at each slot of a cron schedule. A window ends by the clock on the wall:
// one from 22:00 for 9h ends at 07:00, also on the night when the clocks change.
type Recurrence struct {
	Schedule, Timezone string
	For                time.Duration

	next func(after time.Time) time.Time
	zone *time.Location
	// latest spares the schedule from being worked out again for each incident that is reviewed.
	latest atomic.Pointer[foundWindow]
}

// A foundWindow is the first window to end after any time from askedAt until its end.
type foundWindow struct{ askedAt, start, end time.Time }

// NewRecurrence reads a schedule in the debian dialect. The zone defaults to UTC.
func NewRecurrence(expression, timezone string, length time.Duration) (*Recurrence, error) {
	cron, err := schedule.Parse(expression, "", timezone)
	if err != nil {
		return nil, err
	}
	zone, err := schedule.Zone(timezone)
	return &Recurrence{Schedule: expression, Timezone: timezone, For: length, next: cron.Next, zone: zone}, err
}

// Length returns For as people write it, such as 2h or 1h30m.
func (r *Recurrence) Length() string {
	return duration.Format(r.For)
}

// Check refuses windows that overlap or leave no gap, as a star typed for the minute does. Either
// would hide alerts for longer than its author meant.
func (r *Recurrence) Check(now time.Time) error {
	start, hasGap := r.next(now), false
	for range windowsChecked {
		following := r.next(start)
		if following.IsZero() {
			return nil
		}
		// Daylight saving can bring two slots nearer, or one into another's window.
		if r.wall(following).Before(r.wall(start).Add(r.For)) && r.shift(start.Add(-maxClockChange), following) == 0 {
			return fmt.Errorf("schedule %q begins again before its %s are over; give only the start of each window, such as \"0 22 * * *\"", r.Schedule, r.Length())
		}
		start, hasGap = following, hasGap || following.After(r.end(start))
	}
	if !hasGap {
		return fmt.Errorf("schedule %q for %s would never let an alert through", r.Schedule, r.Length())
	}
	return nil
}

// windowAfter returns the first window that ends after a time, or zero times.
func (r *Recurrence) windowAfter(at time.Time) (start, end time.Time) {
	if w := r.latest.Load(); w != nil && !at.Before(w.askedAt) && at.Before(w.end) {
		return w.start, w.end
	}
	start, end = r.findWindowAfter(at)
	r.latest.Store(&foundWindow{at.Round(0), start, end}) // A monotonic reading would hide a step of the clock.
	return start, end
}

func (r *Recurrence) findWindowAfter(at time.Time) (start, end time.Time) {
	earliest := at.Add(-r.For)
	earliest = earliest.Add(-r.shift(earliest.Add(-maxClockChange), at).Abs())
	for start = r.next(earliest); !start.IsZero(); start = r.next(start) {
		if end = r.end(start); end.After(at) {
			return start, end
		}
	}
	return time.Time{}, time.Time{}
}

// end keeps the plain length where the wall clock has no such time, or the window is no longer than the change.
func (r *Recurrence) end(start time.Time) time.Time {
	plain := start.Add(r.For)
	shift := r.shift(start, plain)
	if byWall := plain.Add(-shift); r.For > shift.Abs() && r.shift(byWall, plain) == 0 {
		return byWall
	}
	return plain
}

// shift returns how far the clocks are put forward between two times.
func (r *Recurrence) shift(from, to time.Time) time.Duration {
	return r.wall(to).Sub(r.wall(from)) - to.Sub(from)
}

func (r *Recurrence) wall(at time.Time) time.Time {
	_, offset := at.In(r.zone).Zone()
	return at.Add(time.Duration(offset) * time.Second)
}
