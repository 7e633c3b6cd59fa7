// Package schedule finds the slots of a cron expression as the scheduler that runs it would, across
// daylight-saving changes too.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Game nodes and containers often have no zone files.

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// The dialects.
const (
	Debian   = "debian"
	NodeCron = "node-cron"
)

// maxShift is the largest clock change that Debian's cron takes for daylight saving.
const maxShift = 3 * time.Hour

// Cron is a parsed expression in a zone.
type Cron struct {
	calendar
	zone *time.Location
	// With catchesUp, a slot in an hour that the clocks skip runs when that hour ends. With runsTwice,
	// a slot in an hour that they repeat runs both times.
	catchesUp, runsTwice bool
}

// Parse reads an expression. The dialect defaults to debian and the zone to UTC.
func Parse(expression, dialect, timezone string) (*Cron, error) {
	dialect = cmp.Or(dialect, Debian)
	zone, err := Zone(timezone)
	if err = errors.Join(err, check.OneOf("dialect", dialect, Debian, NodeCron)); err != nil {
		return nil, err
	}
	c := &Cron{zone: zone}
	if err := c.parse(expression, dialect == NodeCron); err != nil {
		return nil, fmt.Errorf("schedule %q is not valid in the %s dialect: %w", expression, dialect, err)
	}
	return c, nil
}

var zones sync.Map // Each zone is loaded once, however many jobs use it.

// Zone returns the zone with an IANA name. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil && strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	} else if err != nil {
		return nil, fmt.Errorf("timezone is %q, and must be an IANA name such as Europe/Berlin", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// Next returns the first slot strictly after the given time, in UTC, or the zero time if every
// slot falls in an hour that the clocks skip.
func (c *Cron) Next(after time.Time) time.Time {
	from := after.UTC().Truncate(time.Second).Add(time.Second)
	// Within each stretch of one offset, wall time is UTC plus a constant.
	for limit := from.AddDate(searchYears, 0, 0); from.Before(limit); {
		start, end := from.In(c.zone).ZoneBounds()
		start, end = start.UTC(), end.UTC()
		offset := c.offset(from)
		wall := from.Add(offset)
		if shift := offset - c.offset(start.Add(-time.Second)); !start.IsZero() && shift.Abs() <= maxShift {
			if resumed := start.Add(offset - shift); shift < 0 && !c.runsTwice && wall.Before(resumed) {
				wall = resumed
			} else if shift > 0 && c.catchesUp && from.Equal(start) && c.next(resumed).Before(wall) {
				return start
			}
		}
		if !end.IsZero() && !end.After(from) {
			end = from.Add(time.Hour) // ZoneBounds ends a leap year a day early.
		}
		if slot := c.next(wall).Add(-offset); end.IsZero() || slot.Before(end) {
			return slot
		}
		from = end
	}
	return time.Time{}
}

func (c *Cron) offset(at time.Time) time.Duration {
	_, seconds := at.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}
