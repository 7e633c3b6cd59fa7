package backtest

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// A time may follow a bracket, a level or a key, and is looked for in the first stampSize bytes.
	stampLead = `^(?:[\[(]|time(?:stamp)?="?|ts="?|\[?[A-Za-z]{3,8}\]?:? +\[?)??`
	stampSize = 80
	timeOfDay = `(?P<hour>\d\d?)[:.](?P<minute>\d\d)[:.](?P<second>\d\d)(?:[.,:](?P<fraction>\d{1,9}))?(?P<half> ?[AP]M)?` +
		`(?: ?(?P<zone>Z\b|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?\b|UTC|GMT))?[\])"]?`
	monthName = `(?P<name>Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`
	yearFirst = `(?P<year>\d{4})[-/.](?P<month>\d\d)[-/.](?P<day>\d\d)`
)

var (
	spellings = []*regexp.Regexp{
		regexp.MustCompile(stampLead + yearFirst + `(?:[T_-]| +)` + timeOfDay),
		regexp.MustCompile(stampLead + `(?P<day>\d\d?)[ /-]` + monthName + `[ /-](?P<year>\d{4})[ :]` + timeOfDay),
		regexp.MustCompile(stampLead + monthName + ` +(?P<day>\d\d?),? (?:(?P<year>\d{4}) )?` + timeOfDay),
		regexp.MustCompile(stampLead + `(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d{4}),? ` + timeOfDay),
		// In 01/02/2026 the month could be either number, so only the time of day is read.
		regexp.MustCompile(stampLead + `(?:\d\d?[/-]\d\d?[/-]\d{2,4}(?:,| -)? )?` + strings.Replace(timeOfDay, `[:.]`, ":", 2)),
	}
	dateInName = regexp.MustCompile(yearFirst)
)

// A calendar reads the times that begin the lines of one log.
type calendar struct {
	zone *time.Location
	// near supplies the parts that a time lacks: it is the last time read, or else the log's own date.
	near time.Time
	// dateless is whether any time had no date.
	dateless bool
	started  bool
}

func newCalendar(in Input, zone *time.Location) *calendar {
	c := &calendar{zone: zone, near: in.Modified.In(zone)}
	if day, err := time.ParseInLocation(time.DateOnly, dateInName.FindString(filepath.Base(in.Name)), zone); err == nil {
		c.near = day
	}
	return c
}

// read splits a line after the time that it starts with. Without one, lead is empty.
func (c *calendar) read(line string) (at time.Time, lead, rest string) {
	head := line[:min(len(line), stampSize)]
	if !strings.ContainsAny(head[:min(len(head), 20)], "0123456789") {
		return at, "", line
	}
	for _, spelling := range spellings {
		if match := spelling.FindStringSubmatch(head); match != nil {
			if at = c.date(func(name string) string {
				if i := spelling.SubexpIndex(name); i >= 0 {
					return match[i]
				}
				return ""
			}); !at.IsZero() {
				c.near, c.started = at, true
			}
			return at, match[0], line[len(match[0]):]
		}
	}
	return at, "", line
}

func (c *calendar) date(part func(name string) string) time.Time {
	number := func(text string) int {
		n, _ := strconv.Atoi(text) // A missing part is zero.
		return n
	}
	year, month, day, hour := number(part("year")), number(part("month")), number(part("day")), number(part("hour"))
	if name := part("name"); name != "" {
		month = 1 + strings.Index("JanFebMarAprMayJunJulAugSepOctNovDec", name)/3
	}
	if half := part("half"); strings.HasSuffix(half, "PM") {
		hour = hour%12 + 12
	} else if half != "" {
		hour %= 12
	}
	dated := part("day") != ""
	if !dated {
		c.dateless, month, day = true, int(c.near.Month()), c.near.Day()
	}
	at := time.Date(cmp.Or(year, c.near.Year()), time.Month(month), day, hour, number(part("minute")), number(part("second")),
		number((part("fraction") + "000000000")[:9]), c.zoneOf(part("zone")))
	const halfYear = 183 * 24 * time.Hour
	switch gap := at.Sub(c.near); {
	case at.Day() != day || int(at.Month()) != month:
		return time.Time{}
	case !dated && c.started && gap < -12*time.Hour: // Midnight has passed.
		return at.AddDate(0, 0, 1)
	case !dated && c.started && gap > 23*time.Hour:
		return at.AddDate(0, 0, -1)
	case year == 0 && gap > halfYear:
		return at.AddDate(-1, 0, 0)
	case year == 0 && c.started && gap < -halfYear:
		return at.AddDate(1, 0, 0)
	}
	return at
}

func (c *calendar) zoneOf(text string) *time.Location {
	if text == "" {
		return c.zone
	}
	offset := strings.ReplaceAll(strings.TrimLeft(text, "ZUTCGM"), ":", "")
	if offset == "" {
		return time.UTC
	}
	hhmm, _ := strconv.Atoi((offset + "00")[:len("+hhmm")]) // The pattern has checked it.
	return time.FixedZone("", hhmm/100*3600+hhmm%100*60)
}
