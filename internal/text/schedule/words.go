package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxListed is how many times, days or months still read well in a sentence.
const maxListed = 4

// Words says the schedule in English, as in "at 03:00 on Tuesdays, Europe/Berlin". Where words would
// be clumsy, the expression stands for them. The zone is left out where it changes nothing.
func (c *Cron) Words() string {
	if c.IsPeriod() {
		return PeriodInWords(c.period)
	}
	sentences := make([]string, len(c.timetables))
	for i := range c.timetables {
		sentences[i] = c.timetables[i].words()
	}
	return strings.Join(sentences, "; ")
}

func (t *timetable) words() string {
	times, timesOK := t.timesInWords()
	days, daysOK := t.daysInWords()
	// Zones differ by multiples of a quarter of an hour.
	minutes := t.minutes.step(60)
	sameInEveryZone := t.hours.step(24) == 1 && minutes > 0 && 15%minutes == 0
	switch {
	case !timesOK || !daysOK:
		times = t.expression
	case days != "":
		times += " " + days
	case strings.HasPrefix(times, "at "):
		times += " every day"
	case sameInEveryZone:
		return times
	}
	return times + ", " + t.zone.String()
}

func (c *calendar) timesInWords() (words string, ok bool) {
	seconds, minutes, hours := c.seconds.list(), c.minutes.list(), c.hours.list()
	clock := func(hour, minute, second int) string {
		return strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d", hour, minute, second), ":00")
	}
	if len(seconds)*len(minutes)*len(hours) <= maxListed && len(seconds) == 1 {
		var times []string
		for _, hour := range hours {
			for _, minute := range minutes {
				times = append(times, clock(hour, minute, seconds[0]))
			}
		}
		return "at " + joinWords(times), true
	}

	onTheMinute := c.seconds == 1
	pastTheHour := " at " + joinWords(spell(minutes, func(minute int) string { return fmt.Sprintf(":%02d", minute) }))
	switch secondStep, minuteStep, hourStep := c.seconds.step(60), c.minutes.step(60), c.hours.step(24); {
	case secondStep > 0 && minuteStep == 1:
		words = PeriodInWords(time.Duration(secondStep) * time.Second)
	case !onTheMinute:
		return "", false
	case hourStep > 0 && c.minutes == 1:
		return PeriodInWords(time.Duration(hourStep) * time.Hour), true
	case minuteStep > 0:
		words = PeriodInWords(time.Duration(minuteStep) * time.Minute)
	case hourStep > 0 && len(minutes) <= maxListed:
		return PeriodInWords(time.Duration(hourStep)*time.Hour) + pastTheHour, true
	case len(minutes) == 1:
		words = PeriodInWords(time.Hour)
	default:
		return "", false
	}
	if len(hours) < 24 {
		words += " from " + clock(hours[0], minutes[0], 0) + " to " + clock(slices.Max(hours), slices.Max(minutes), slices.Max(seconds))
	}
	return words, isRun(hours)
}

// daysInWords returns nothing for every day of the year.
func (c *calendar) daysInWords() (words string, ok bool) {
	// The week is told from Monday to Sunday.
	weekdays := ((c.weekdays | c.weekdays<<7) & between(1, 7)).list()
	days, months := c.days.list(), c.months.list()
	anyDay, anyWeekday := len(days) == 31, len(weekdays) == 7
	if c.eitherDay && (anyDay || anyWeekday) {
		anyDay, anyWeekday = true, true
	}
	monthWords, monthsOK := listInWords(months, func(month int) string { return time.Month(month).String() })
	switch {
	case c.years != nil, len(c.dayRules)+len(c.weekdayRules) > 0, !monthsOK, !anyDay && !anyWeekday:
		return "", false
	case !anyDay:
		if len(months) == 12 {
			monthWords = "each month"
		}
		words, ok = listInWords(days, ordinal)
		return "on the " + words + " of " + monthWords, ok
	case !anyWeekday:
		words, ok = listInWords(weekdays, func(day int) string { return time.Weekday(day%7).String() + "s" })
		words = "on " + words
	default:
		ok = true
	}
	if len(months) < 12 {
		words += " in " + monthWords
	}
	return strings.TrimSpace(words), ok
}

// PeriodInWords says an interval in English, as in "every 10 minutes".
func PeriodInWords(period time.Duration) string {
	if period%time.Second != 0 {
		return "every " + period.String()
	}
	unit, name := time.Second, "second"
	if period%time.Hour == 0 {
		unit, name = time.Hour, "hour"
	} else if period%time.Minute == 0 {
		unit, name = time.Minute, "minute"
	}
	if period == unit {
		return "every " + name
	}
	return fmt.Sprintf("every %d %ss", period/unit, name)
}

func listInWords(values []int, name func(int) string) (words string, ok bool) {
	if len(values) > 2 && isRun(values) {
		return name(values[0]) + " to " + name(slices.Max(values)), true
	}
	return joinWords(spell(values, name)), len(values) <= maxListed
}

// isRun reports whether rising values have no hole between them.
func isRun(values []int) bool { return slices.Max(values)-values[0] == len(values)-1 }

func spell(values []int, name func(int) string) (words []string) {
	for _, value := range values {
		words = append(words, name(value))
	}
	return words
}

func joinWords(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

func ordinal(day int) string {
	if day/10 != 1 && 1 <= day%10 && day%10 <= 3 {
		return strconv.Itoa(day) + []string{"st", "nd", "rd"}[day%10-1]
	}
	return strconv.Itoa(day) + "th"
}

// list returns the values in rising order.
func (s set) list() (values []int) {
	for n := s.from(0); n < 64; n = s.from(n + 1) {
		values = append(values, n)
	}
	return values
}

// step returns the distance of two or more values that divide a field of that size evenly from 0, or else 0.
func (s set) step(size int) int {
	values, step := s.list(), s.from(1)
	for i, value := range values {
		if value != i*step {
			return 0
		}
	}
	if len(values)*step != size {
		return 0
	}
	return step
}
