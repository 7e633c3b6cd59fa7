package logtext

import (
	"strconv"
	"strings"
)

// A stamp is a time as it is written. Making a time.Time of it is left to the records that are kept.
type stamp struct {
	found bool
	// zoned means that offset holds the seconds east of UTC.
	zoned bool
	// usuallyUTC means that its writer states no zone, and uses UTC unless it is told otherwise.
	usuallyUTC bool
	// Year is zero if it is missing, and so are month and day.
	month, day, hour, minute, second uint8
	year                             uint16
	nanos, offset                    int32
	// zoneName is a position in zoneNames, counted from one.
	zoneName uint8
	// unix is the seconds since 1970 of a time that is written as a number. It then stands for the date and the clock.
	unix int64
}

// stampOf reads a field that is a time: a date, or a number of seconds or smaller units since 1970.
func stampOf(text string) (s stamp) {
	whole := skip(text, 0, digit)
	if whole < 9 {
		if s.read(text, skipOne(text, 0, '[')) < 0 {
			return stamp{}
		}
		return s
	}
	n, err := strconv.ParseInt(text[:whole], 10, 64)
	if err != nil {
		return s
	}
	perSecond := int64(1)
	for digits := 11; whole > digits && perSecond < 1e9; digits += 3 {
		perSecond *= 1000
	}
	var part int32
	if at(text, whole) == '.' {
		part, _ = fraction(text, whole+1)
	}
	unix := n / perSecond
	return stamp{found: true, zoned: true, unix: unix, second: uint8(unix % 60), nanos: int32((n%perSecond*1e9 + int64(part)) / perSecond)}
}

// dateLayouts are tried in order. Y is a year, M a month, N its name, D a day and ? a number that is
// not used. A dash is any of "-/.", and a space any number of them.
var dateLayouts = [...]string{
	"Y-M-D", "D.M.Y", "D-N-Y", "D N Y", "DNY", "N D, Y", "N D Y", "N D",
	// In 01/02/2026 the month could be either number, so only the time of day is read.
	"?-?-?",
}

const (
	monthNames   = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec "
	weekdayNames = "Mon Tue Wed Thu Fri Sat Sun "
)

// nameAt returns the position, counted from one, of the name at i among names of three letters.
func nameAt(text string, i int, names string) int {
	if !is(at(text, i), upper) || !is(at(text, i+1), lower) || !is(at(text, i+2), lower) || is(at(text, i+3), letter) {
		return 0
	}
	return (strings.Index(names, text[i:i+3]) + 4) / 4
}

// read reads a time of day at i, with any date before it and any zone after it. It returns its end, or -1.
func (s *stamp) read(text string, i int) int {
	if nameAt(text, i, weekdayNames) > 0 {
		i = skipAny(text, i+3, ", ")
	}
	if !is(at(text, i), digit) && nameAt(text, i, monthNames) == 0 {
		return -1
	}
	if at(text, i+2) != ':' {
		for _, layout := range &dateLayouts {
			*s = stamp{}
			end := s.readDate(text, i, layout)
			if end < 0 {
				continue
			}
			if start := skipAny(text, end, " T_-:,"); start > end {
				if end = s.readClock(text, start, true); end >= 0 {
					return end
				}
			}
		}
	}
	*s = stamp{}
	return s.readClock(text, i, false)
}

// skipAny returns the first position from i whose byte is not in the set.
func skipAny(text string, i int, set string) int {
next:
	for ; i < len(text); i++ {
		for j := range len(set) {
			if text[i] == set[j] {
				continue next
			}
		}
		break
	}
	return i
}

func (s *stamp) readDate(text string, i int, layout string) int {
	for j := 0; j < len(layout) && i >= 0; j++ {
		var n int
		switch part, c := layout[j], at(text, i); {
		case part == 'Y':
			n, i = number(text, i, 4, 4)
			s.year = uint16(n)
		case part == 'M':
			n, i = number(text, i, 1, 2)
			s.month = uint8(n)
		case part == 'D':
			n, i = number(text, i, 1, 2)
			s.day = uint8(n)
		case part == '-' && (c == '-' || c == '/' || c == '.'):
			i++
		case part == '?':
			_, i = number(text, i, 1, 4)
		case part == 'N' && nameAt(text, i, monthNames) > 0:
			s.month = uint8(nameAt(text, i, monthNames))
			i += 3
		case part == ' ' && c == ' ':
			i = skip(text, i, space)
		case part == c && !is(c, letter):
			i++
		default:
			return -1
		}
	}
	return i
}

// readClock takes dots or dashes between the numbers only after a date, since a version has them too.
func (s *stamp) readClock(text string, i int, dated bool) int {
	hour, i := number(text, i, 1, 2)
	separator := at(text, i)
	if separator != ':' && (!dated || separator != '.' && separator != '-') {
		return -1
	}
	minute, i := number(text, i+1, 2, 2)
	if at(text, i) != separator {
		return -1
	}
	second, i := number(text, i+1, 2, 2)
	if i < 0 || hour > 24 || minute > 59 || second > 60 || is(at(text, i), digit) {
		return -1
	}
	if c := at(text, i); (c == '.' || c == ',' || c == ':') && is(at(text, i+1), digit) {
		s.nanos, i = fraction(text, i+1)
	}
	if half := skipOne(text, i, ' '); at(text, half+1) == 'M' && (text[half] == 'A' || text[half] == 'P') && !is(at(text, half+2), word) {
		hour %= 12
		if text[half] == 'P' {
			hour += 12
		}
		i = half + 2
	}
	s.found, s.hour, s.minute, s.second = true, uint8(hour), uint8(minute), uint8(second)
	return s.readLateYear(text, s.readZone(text, i))
}

// fraction reads the digits after a decimal point as nanoseconds.
func fraction(text string, i int) (nanos int32, end int) {
	value, end := number(text, i, 0, 9)
	for range 9 - (end - i) {
		value *= 10
	}
	return int32(value), skip(text, end, digit)
}

func skipOne(text string, i int, c byte) int {
	if at(text, i) == c {
		return i + 1
	}
	return i
}

// readLateYear reads the year of `Mon Jan  4 10:00:00 2027`.
func (s *stamp) readLateYear(text string, i int) int {
	if s.year != 0 || s.month == 0 || at(text, i) != ' ' {
		return i
	}
	year, end := number(text, i+1, 4, 4)
	if year < 2000 || year > 2199 || is(at(text, end), word) {
		return i
	}
	s.year = uint16(year)
	return end
}

// readZone reads `Z`, `-03`, `+05:30`, `GMT+0100`, `MSK` or `+0100 CET`, and returns i if there is none.
func (s *stamp) readZone(text string, i int) int {
	if at(text, i) == 'Z' {
		s.zoned = true
		return i + 1
	}
	if end := s.readOffset(text, skipOne(text, i, ' ')); end >= 0 {
		if name, after := zoneNameAt(text, end+1); name > 0 && text[end] == ' ' {
			return after
		}
		return end
	}
	name, end := zoneNameAt(text, skipOne(text, i, ' '))
	if name == 0 {
		return i
	}
	s.zoneName = name
	return max(end, s.readOffset(text, end))
}

func (s *stamp) readOffset(text string, i int) int {
	sign := at(text, i)
	if sign != '+' && sign != '-' {
		return -1
	}
	hours, end := number(text, i+1, 2, 2)
	if end < 0 || hours > 14 {
		return -1
	}
	minutes, after := number(text, skipOne(text, end, ':'), 2, 2)
	end = max(end, after)
	if minutes > 59 || is(at(text, end), word) {
		return -1
	}
	s.zoned, s.offset = true, int32(hours*3600+minutes*60)
	if sign == '-' {
		s.offset = -s.offset
	}
	return end
}
