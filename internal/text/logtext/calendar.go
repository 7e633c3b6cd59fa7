package logtext

import (
	"cmp"
	"math"
	"time"
)

// ambiguous is the offset of a name that several zones use.
const ambiguous = math.MaxInt32

// zoneNames has the hours east of UTC.
var zoneNames = []struct {
	name  string
	hours float64
}{
	{"UTC", 0}, {"GMT", 0}, {"WET", 0}, {"WEST", 1}, {"CET", 1}, {"CEST", 2}, {"EET", 2}, {"EEST", 3}, {"MSK", 3}, {"TRT", 3},
	{"WAT", 1}, {"CAT", 2}, {"SAST", 2}, {"EAT", 3}, {"IDT", 3}, {"PKT", 5}, {"ICT", 7}, {"WIB", 7}, {"WITA", 8}, {"WIT", 9},
	{"HKT", 8}, {"SGT", 8}, {"JST", 9}, {"KST", 9}, {"AWST", 8}, {"ACST", 9.5}, {"ACDT", 10.5}, {"AEST", 10}, {"AEDT", 11},
	{"NZST", 12}, {"NZDT", 13}, {"HST", -10}, {"AKST", -9}, {"AKDT", -8}, {"PST", -8}, {"PDT", -7}, {"MST", -7}, {"MDT", -6},
	{"CDT", -5}, {"EST", -5}, {"EDT", -4}, {"ADT", -3}, {"NST", -3.5}, {"NDT", -2.5}, {"BRT", -3}, {"ART", -3},
	{"AST", ambiguous}, {"BST", ambiguous}, {"CST", ambiguous}, {"GST", ambiguous}, {"IST", ambiguous}, {"SST", ambiguous},
}

// zoneNameAt returns the position in zoneNames, counted from one, of the word at i, and the word's end.
func zoneNameAt(text string, i int) (position uint8, end int) {
	end = skip(text, i, upper)
	// A level usually stands here, and its first or last letter rules it out.
	likely := at(text, end-1) == 'T' || at(text, end-1) == 'C' || at(text, end-1) == 'K' || at(text, i) == 'W' && at(text, i+1) == 'I'
	if !likely || is(at(text, end), word) {
		return 0, i
	}
	for j := range zoneNames {
		if zoneNames[j].name == text[i:end] {
			return uint8(j + 1), end
		}
	}
	return 0, i
}

// A time outside these is a placeholder or a mistake.
var (
	earliest = time.Unix(1e8, 0)
	latest   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

func plausible(t time.Time) time.Time {
	if t.Before(earliest) || t.After(latest) {
		return time.Time{}
	}
	return t.UTC()
}

// A calendar makes times of the stamps of one log.
type calendar struct {
	zone *time.Location
	// near supplies the parts that a stamp lacks. It is the time of the log's last change, unless
	// the calendar follows the log: then it is its first day, and once started its latest time.
	near               time.Time
	following, started bool

	dateless    bool
	unknownZone string
}

func (c *calendar) time(s *stamp) time.Time {
	if !s.found {
		return time.Time{}
	}
	if s.unix != 0 {
		return plausible(time.Unix(s.unix, int64(s.nanos)))
	}
	year, month, day := int(s.year), time.Month(s.month), int(s.day)
	if year == 0 {
		nearYear, nearMonth, nearDay := c.near.In(c.zone).Date()
		year, month, day = nearYear, cmp.Or(month, nearMonth), cmp.Or(day, nearDay)
		c.dateless = c.dateless || s.day == 0
	}
	if month < time.January || month > time.December || day < 1 || day > 28 && day > time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day() {
		return time.Time{}
	}
	t := c.on(year, month, day, s)
	if s.year == 0 {
		years, days := c.correction(t.Sub(c.near), s.day == 0)
		t = c.on(year+years, month, day+days, s)
	}
	t = plausible(t)
	if c.following && !t.IsZero() {
		c.near, c.started = t, true
	}
	return t
}

// correction says how far to move a time that took its year, or its whole date, from c.near.
func (c *calendar) correction(gap time.Duration, dateless bool) (years, days int) {
	const halfYear = 183 * 24 * time.Hour
	switch {
	case !dateless && gap > halfYear:
		return -1, 0
	case !dateless && gap < -halfYear && (c.started || gap < -2*halfYear+72*time.Hour):
		return 1, 0
	case !dateless:
		return 0, 0
	case c.started && gap < -12*time.Hour, !c.following && gap < -23*time.Hour: // Midnight has passed.
		return 0, 1
	case c.started && gap > 23*time.Hour, !c.following && gap > time.Hour:
		return 0, -1
	}
	return 0, 0
}

func (c *calendar) on(year int, month time.Month, day int, s *stamp) time.Time {
	in := func(zone *time.Location) time.Time {
		return time.Date(year, month, day, int(s.hour), int(s.minute), int(s.second), int(s.nanos), zone)
	}
	if s.zoned {
		return in(time.UTC).Add(-time.Duration(s.offset) * time.Second)
	}
	if s.usuallyUTC && c.zone == time.Local {
		return in(time.UTC)
	}
	local := in(c.zone)
	if s.zoneName == 0 {
		return local
	}
	stated := zoneNames[s.zoneName-1]
	if name, _ := local.Zone(); name == stated.name {
		return local
	}
	if stated.hours == ambiguous {
		c.unknownZone = stated.name
		return local
	}
	return in(time.UTC).Add(-time.Duration(stated.hours * float64(time.Hour)))
}
