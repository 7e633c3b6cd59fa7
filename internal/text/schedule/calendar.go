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

// between returns the values from low to high.
func between(low, high int) set { return 1<<(high+1) - 1<<low }

// from returns the first value that is at least n, or 64.
func (s set) from(n int) int { return bits.TrailingZeros64(uint64(s >> n << n)) }

// advance returns the first value from n on, or else where the search resumes past a field of that size.
func (s set) advance(n, size, overshoot int, carriesTwice bool) int {
	switch {
	case s.from(n) < size:
		return s.from(n)
	case carriesTwice:
		return size + overshoot
	}
	return size
}

// A dayRule picks days by their place in the month, which has that many days.
type dayRule func(day int, weekday time.Weekday, days int) bool

// calendar matches wall times, which it is given as UTC.
type calendar struct {
	seconds, minutes, hours, days, months, weekdays set
	dayRules, weekdayRules                          []dayRule
	// eitherDay means that a date needs to match only one of the two day fields.
	eitherDay bool
	// years is nil for every year.
	years spans
	// overshoot copies a fault of systemd. A step such as 0/14 counts on past the end of its field, to
	// minute 70. Where that carries into two larger fields, as at midnight, the search resumes at
	// minute 10 and loses the slots before it. Each value is how far past its end a field goes.
	overshoot struct{ days, hours, minutes, seconds int }
}

// next returns the first match at or after wall, or the zero time.
func (c *calendar) next(wall time.Time) time.Time {
	for limit := c.searchLimit(wall); wall.Year() <= limit; {
		year, month, day := wall.Date()
		hour, minute, second := wall.Clock()
		switch {
		case c.years != nil && !c.years.has(year):
			year, month, day, hour, minute, second = year+1, 1, 1, 0, 0, 0
		case !c.months.has(int(month)):
			month, day, hour, minute, second = month+1, 1, 0, 0, 0
		case c.overshoot.days > 0 && month == time.December && c.days.from(day) > 31:
			day, hour, minute, second = 32+c.overshoot.days, 0, 0, 0
		case !c.matchesDay(wall):
			day, hour, minute, second = day+1, 0, 0, 0
		case !c.hours.has(hour):
			hour, minute, second = c.hours.advance(hour, 24, c.overshoot.hours, day == daysIn(wall)), 0, 0
		case !c.minutes.has(minute):
			minute, second = c.minutes.advance(minute, 60, c.overshoot.minutes, hour == 23), 0
		case !c.seconds.has(second):
			second = c.seconds.advance(second, 60, c.overshoot.seconds, minute == 59)
		default:
			return wall
		}
		wall = time.Date(year, month, day, hour, minute, second, 0, time.UTC)
	}
	return time.Time{}
}

// searchLimit returns the last year that is worth searching.
func (c *calendar) searchLimit(from time.Time) int {
	if c.years != nil {
		return lastYear
	}
	return from.Year() + searchYears
}

func (c *calendar) matchesDay(wall time.Time) bool {
	picks := func(rule dayRule) bool {
		return rule(wall.Day(), wall.Weekday(), daysIn(wall))
	}
	day := c.days.has(wall.Day()) || slices.ContainsFunc(c.dayRules, picks)
	weekday := c.weekdays.has(int(wall.Weekday())) || slices.ContainsFunc(c.weekdayRules, picks)
	return day && weekday || c.eitherDay && (day || weekday)
}

// daysIn returns the length of the month.
func daysIn(wall time.Time) int {
	return time.Date(wall.Year(), wall.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()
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
