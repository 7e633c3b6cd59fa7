package schedule

import (
	"math/bits"
	"slices"
	"time"
)

// searchYears covers the 28 years in which weekdays and leap days repeat, and the century that breaks them.
const searchYears = 41

// set has a bit for each value of a field.
type set uint64

func (s set) has(n int) bool { return s>>n&1 == 1 }

// from returns the first value that is at least n, or 64.
func (s set) from(n int) int { return bits.TrailingZeros64(uint64(s >> n << n)) }

// A dayRule picks days by their place in the month, which has that many days.
type dayRule func(day int, weekday time.Weekday, days int) bool

// calendar matches wall times, which it is given as UTC.
type calendar struct {
	seconds, minutes, hours, days, months, weekdays set
	dayRules, weekdayRules                          []dayRule
	// eitherDay means that a date needs to match only one of the two day fields.
	eitherDay bool
}

// next returns the first match at or after wall, or the zero time.
func (c *calendar) next(wall time.Time) time.Time {
	for limit := wall.Year() + searchYears; wall.Year() < limit; {
		year, month, day := wall.Date()
		hour, minute, second := wall.Clock()
		switch {
		case !c.months.has(int(month)):
			month, day, hour, minute, second = month+1, 1, 0, 0, 0
		case !c.matchesDay(wall):
			day, hour, minute, second = day+1, 0, 0, 0
		case !c.hours.has(hour):
			hour, minute, second = min(c.hours.from(hour), 24), 0, 0
		case !c.minutes.has(minute):
			minute, second = min(c.minutes.from(minute), 60), 0
		case !c.seconds.has(second):
			second = min(c.seconds.from(second), 60)
		default:
			return wall
		}
		wall = time.Date(year, month, day, hour, minute, second, 0, time.UTC)
	}
	return time.Time{}
}

func (c *calendar) matchesDay(wall time.Time) bool {
	picks := func(rule dayRule) bool {
		return rule(wall.Day(), wall.Weekday(), time.Date(wall.Year(), wall.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day())
	}
	day := c.days.has(wall.Day()) || slices.ContainsFunc(c.dayRules, picks)
	weekday := c.weekdays.has(int(wall.Weekday())) || slices.ContainsFunc(c.weekdayRules, picks)
	return day && weekday || c.eitherDay && (day || weekday)
}

// nearestWorkday picks the Monday-to-Friday day closest to target within the month. Zero means the last day.
func nearestWorkday(target int) dayRule {
	return func(day int, weekday time.Weekday, days int) bool {
		wanted := target
		if wanted == 0 {
			wanted = days
		}
		switch weekday {
		case time.Saturday, time.Sunday:
			return false
		case time.Friday:
			return day == wanted || day+1 == wanted && wanted <= days || day+2 == wanted && wanted == days
		case time.Monday:
			return day == wanted || day-1 == wanted || day == 3 && wanted == 1
		}
		return day == wanted
	}
}
