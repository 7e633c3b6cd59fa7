// Package schedule finds the slots of a cron expression as the scheduler that runs it would, across
// daylight-saving changes too.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Game nodes and containers often have no zone files.

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// The dialects.
const (
	Debian     = "debian"
	NodeCron   = "node-cron"
	Systemd    = "systemd"
	Kubernetes = "kubernetes"
)

// Cron is a parsed expression in a zone.
type Cron struct {
	// A slot of any of the timetables is a slot. With a period there are none.
	timetables []timetable
	period     time.Duration
}

// Parse reads an expression. The dialect defaults to debian and the zone to UTC. A zone that the
// expression itself names comes first.
func Parse(expression, dialect, timezone string) (*Cron, error) {
	dialect = cmp.Or(dialect, Debian)
	zone, err := Zone(timezone)
	if err = errors.Join(err, check.OneOf("dialect", dialect, Debian, NodeCron, Systemd, Kubernetes)); err != nil {
		return nil, err
	}
	var c Cron
	switch text := strings.TrimSpace(expression); dialect {
	case Systemd:
		c, err = parseSystemd(text, zone)
	case Kubernetes:
		c, err = parseKubernetes(text, zone)
	default:
		c, err = parseCrontab(text, zone, dialect == NodeCron)
	}
	if err == nil && slices.ContainsFunc(c.timetables, func(t timetable) bool { return t.next(time.Unix(0, 0).UTC()).IsZero() }) {
		err = errors.New("no date matches it")
	}
	if err != nil {
		return nil, fmt.Errorf("schedule %q is not valid in the %s dialect: %w", expression, dialect, err)
	}
	return &c, nil
}

// Next returns the first slot strictly after the given time, in UTC. It returns the zero time if
// there is none: the expression's years are over, or the clocks skip every slot.
func (c *Cron) Next(after time.Time) (first time.Time) {
	after = after.UTC().Truncate(time.Second)
	if c.IsPeriod() {
		return after.Add(c.period)
	}
	for i := range c.timetables {
		slot := c.timetables[i].firstFrom(after.Add(time.Second))
		if first.IsZero() || !slot.IsZero() && slot.Before(first) {
			first = slot
		}
	}
	return first
}

// IsPeriod reports whether each slot counts from the run before it, as with @every, and not from the calendar.
func (c *Cron) IsPeriod() bool { return c.period > 0 }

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
