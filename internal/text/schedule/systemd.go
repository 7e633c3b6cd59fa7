package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	// SystemdSeparator joins the expressions of a timer that has several OnCalendar lines.
	SystemdSeparator = ";"

	firstYear, lastYear = 1970, 2199
	microseconds        = 1_000_000
)

var shorthands = map[string]string{
	"minutely": "*:*", "hourly": "*:00", "daily": "00:00", "weekly": "mon", "monthly": "*-01", "quarterly": "1,4,7,10-01",
	"semiannually": "1,7-01", "semi-annually": "1,7-01", "biannually": "1,7-01", "bi-annually": "1,7-01",
	"yearly": "01-01", "annually": "01-01", "anually": "01-01",
}

var (
	// eventForm has the groups weekdays, year, month, the day's separator, day, hour, minute and second.
	eventForm = regexp.MustCompile(`^(?:([a-z][a-z,.-]*)(?: +|$))?(?:(?:([\d*.,/]+)-)?([\d*.,/]+)([-~])([\d*.,/]+)(?: +|$))?(?:([\d*.,/]+):([\d*.,/]+)(?::([\d*.,/]+))?)?$`)
	// spanForm has the groups first, last and step.
	spanForm = regexp.MustCompile(`^(\d{1,9}(?:\.\d+)?)(?:\.\.(\d{1,9}(?:\.\d+)?))?(?:/(\d{1,9}(?:\.\d+)?))?$`)
)

// parseSystemd reads the calendar events of systemd.time(7).
func parseSystemd(expression string, zone *time.Location) (c Cron, err error) {
	for event := range strings.SplitSeq(expression, SystemdSeparator) {
		t := timetable{expression: strings.TrimSpace(event), zone: zone}
		if i := strings.LastIndex(t.expression, " "); i >= 0 && unicode.IsLetter(rune(t.expression[i+1])) {
			if t.zone, err = Zone(t.expression[i+1:]); err != nil {
				return Cron{}, err
			}
			t.expression = t.expression[:i]
		}
		event = strings.ToLower(t.expression)
		if seconds, err := strconv.ParseInt(strings.TrimPrefix(event, "@"), 10, 64); err == nil && event[0] == '@' {
			event, t.zone = time.Unix(seconds, 0).UTC().Format(time.DateTime), time.UTC
		}
		if t.calendar, err = parseEvent(cmp.Or(shorthands[event], event)); err != nil {
			return Cron{}, err
		}
		c.timetables = append(c.timetables, t)
	}
	return c, nil
}

func parseEvent(event string) (c calendar, err error) {
	parts := eventForm.FindStringSubmatch(event)
	if parts == nil || event == "" {
		return c, errors.New(`it must be like "Mon..Fri *-*-* 03:00:00", where each of the three parts may be left out, or a word such as daily`)
	}
	weekdays, year, month, day := parts[1], cmp.Or(parts[2], "*"), cmp.Or(parts[3], "*"), cmp.Or(parts[5], "*")
	hour, minute, second := cmp.Or(parts[6], "0"), cmp.Or(parts[7], "0"), cmp.Or(parts[8], "0")

	var errs [7]error
	c.weekdays, errs[0] = parseWeekdays(weekdays)
	if year != "*" {
		c.years, errs[1] = component{name: "year", low: firstYear, high: lastYear}.parse(year)
	}
	c.months, _, errs[2] = component{name: "month", low: 1, high: 12}.values(month)
	if parts[4] == "~" && day != "*" {
		c.dayRules, errs[3] = parseDaysFromEnd(day)
	} else {
		c.days, c.overshoot.days, errs[3] = component{name: "day", low: 1, high: 31}.values(day)
	}
	c.hours, c.overshoot.hours, errs[4] = component{name: "hour", high: 23}.values(hour)
	c.minutes, c.overshoot.minutes, errs[5] = component{name: "minute", high: 59}.values(minute)
	c.seconds, c.overshoot.seconds, errs[6] = component{name: "second", high: 59, fractions: true}.values(second)
	return c, errors.Join(errs[:]...)
}

func parseWeekdays(text string) (weekdays set, err error) {
	if text == "" {
		return between(0, 6), nil
	}
	// systemd's week runs from Monday, here 1, to Sunday, here 7.
	number := func(text string) int {
		i := slices.IndexFunc(weekdayNames, func(name string) bool { return text == name || text == name[:3] })
		return cmp.Or(i, 7)
	}
	for term := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		firstName, lastName, ranged := strings.Cut(strings.Replace(term, "..", "-", 1), "-")
		first, last := number(firstName), number(firstName)
		if ranged {
			last = number(lastName)
		}
		if first < 0 || last < first {
			return 0, fmt.Errorf("the weekday %q must be a name, or a range within Mon..Sun", term)
		}
		weekdays |= between(first, last)
	}
	return weekdays | weekdays>>7, nil
}

// parseDaysFromEnd reads what follows a ~, where 1 is the last day of the month.
func parseDaysFromEnd(text string) ([]dayRule, error) {
	fromEnd, err := component{name: "day from the end", low: 1, high: 28, backward: true}.parse(text)
	return []dayRule{func(day int, _ time.Weekday, days int) bool { return fromEnd.has(days - day + 1) }}, err
}

// A span is the values from first to last in steps, each in millionths.
type span struct {
	first, last, step int64
	// open means that it was written with a step and no end.
	open bool
}

// from returns the first of the span's steps that is at least n, which may lie past its end.
func (s span) from(n int) int64 {
	return s.first + (max(int64(n)*microseconds-s.first, 0)+s.step-1)/s.step*s.step
}

type spans []span

// has reports whether a value lies in [n, n+1), so that a fraction of a second counts as that second.
func (all spans) has(n int) bool {
	return slices.ContainsFunc(all, func(s span) bool { return s.from(n) <= s.last && s.from(n)/microseconds == int64(n) })
}

// component is one position of a date or a time.
type component struct {
	name      string
	low, high int
	fractions bool
	// backward makes a step without a range count down.
	backward bool
}

func (c component) values(text string) (values set, overshoot int, err error) {
	if text == "*" {
		return between(c.low, c.high), 0, nil
	}
	all, err := c.parse(text)
	for n := c.low; n <= c.high; n++ {
		if all.has(n) {
			values |= 1 << n
		}
	}
	var overshoots []int
	for _, s := range all {
		if s.open {
			overshoots = append(overshoots, int(s.from(c.high+1)/microseconds)-(c.high+1))
		}
	}
	if len(overshoots) > 0 {
		overshoot = slices.Min(overshoots)
	}
	return values, overshoot, err
}

func (c component) parse(text string) (all spans, err error) {
	for term := range strings.SplitSeq(text, ",") {
		s, err := c.parseSpan(term)
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

func (c component) parseSpan(term string) (span, error) {
	parts := spanForm.FindStringSubmatch(term)
	if parts == nil || !c.fractions && strings.Contains(strings.Replace(term, "..", "", 1), ".") {
		return span{}, fmt.Errorf("the %s %q must be like 5, 5..20, 0/15 or 5..20/3", c.name, term)
	}
	ranged, stepped := parts[2] != "", parts[3] != ""
	s := span{c.value(parts[1]), c.value(cmp.Or(parts[2], parts[1])), millionths(cmp.Or(parts[3], "1")), stepped && !ranged}
	low, high := int64(c.low)*microseconds, int64(c.high+1)*microseconds-1
	switch {
	case s.step == 0:
		return s, fmt.Errorf("the step in %q must be more than 0", term)
	case s.last < s.first:
		return s, fmt.Errorf("the range %q is reversed", term)
	case c.fractions && ranged && !stepped && s.last-s.first < s.step:
		return s, fmt.Errorf("the range %q is shorter than a second", term)
	}
	s.last -= (s.last - s.first) % s.step // Only the values that the step reaches must exist.
	if s.first < low || s.last > high {
		return s, fmt.Errorf("the %s %q must be from %d to %d", c.name, term, c.low, c.high)
	}
	if !s.open {
		return s, nil
	}
	if c.backward {
		s.first = low + (s.first-low)%s.step
	} else {
		s.last = high
	}
	if s.first+s.step > s.last {
		return s, fmt.Errorf("the step in %q is too long to repeat", term)
	}
	return s, nil
}

// value reads a year of two digits as one from 1970 to 2069.
func (c component) value(text string) int64 {
	n := millionths(text)
	if c.low == firstYear && n < 100*microseconds {
		return firstYear*microseconds + (n+30*microseconds)%(100*microseconds)
	}
	return n
}

func millionths(decimal string) int64 {
	number, _ := strconv.ParseFloat(decimal, 64) // spanForm has accepted it.
	return int64(number*microseconds + 0.5)
}
