package logpollreceiver

import (
	"errors"
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// timetable says when polls are due. It has an interval or a cron expression.
type timetable struct {
	interval time.Duration
	cron     *schedule.Cron
}

func newTimetable(c *Config) (timetable, error) {
	switch {
	case c.Schedule == "" && c.Dialect != "":
		return timetable{}, errors.New("dialect needs a schedule")
	case c.Schedule == "":
		return timetable{interval: c.Interval}, check.AtLeast("interval", c.Interval, 10*time.Millisecond)
	case c.Interval != 0:
		return timetable{}, fmt.Errorf("interval is %v and schedule is %q; set only one of them", c.Interval, c.Schedule)
	}
	cron, err := schedule.Parse(c.Schedule, c.Dialect, c.Mapping.Timezone)
	if err == nil && cron.Next(time.Now()).IsZero() {
		err = fmt.Errorf("schedule %q never comes due in its timezone", c.Schedule)
	}
	return timetable{cron: cron}, err
}

// resume returns the first slot from now on, at start or after a poll has outlasted its successor's slot.
func (t timetable) resume(now time.Time) time.Time {
	if t.cron != nil {
		return t.cron.Next(now)
	}
	return now
}

func (t timetable) after(slot time.Time) time.Time {
	if t.cron != nil {
		return t.cron.Next(slot)
	}
	return slot.Add(t.interval)
}

// slot returns the scheduled time and the deadline of a poll that starts now. One that is early, or
// a whole slot late, counts from now.
func (t timetable) slot(due, now time.Time) (scheduled, deadline time.Time) {
	if now.Before(due) || !now.Before(t.after(due)) {
		due = now
	}
	return due, t.after(due)
}
