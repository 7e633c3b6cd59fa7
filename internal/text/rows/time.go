package rows

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var errNoTime = errors.New("a row has no RFC 3339 or epoch time")

// The times that a row may have. An earlier one is a placeholder, and a later one fits no record.
var (
	earliest = time.Unix(1e8, 0)
	latest   = time.Unix(0, math.MaxInt64)
)

// dateAndTime matches the year-first spellings, and splits off their zone.
var dateAndTime = regexp.MustCompile(`^(\d{4})[-/.](\d\d)[-/.](\d\d)[T ]+(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:(Z|UTC|GMT)|(?:UTC|GMT)?([+-]\d\d):?(\d\d)?(?: [A-Z]+)?)?(?:\[.+\])?$`)

// parseTime reads a date and time, or an epoch number in any unit. zone may be nil.
func parseTime(text []byte, zone *time.Location) (at time.Time, err error) {
	text = bytes.TrimSpace(text)
	if !bytes.Contains(text, []byte(":")) {
		at = parseEpoch(string(text))
	} else if at.UnmarshalText(text) != nil {
		if at, err = parseSpelling(string(text), zone); err != nil {
			return time.Time{}, err
		}
	}
	if at.Before(earliest) || at.After(latest) {
		return time.Time{}, errNoTime
	}
	return at.UTC(), nil
}

func parseSpelling(text string, zone *time.Location) (time.Time, error) {
	m := dateAndTime.FindStringSubmatch(strings.ToUpper(text))
	if m == nil {
		// RFC1123 is not among them, since it takes any abbreviation for UTC.
		for _, layout := range []string{"Mon, 2 Jan 2006 15:04:05 GMT", "Mon, 2 Jan 2006 15:04:05 -0700", "02/Jan/2006:15:04:05 -0700"} {
			if at, err := time.Parse(layout, text); err == nil {
				return at, nil
			}
		}
		return time.Time{}, errNoTime
	}
	seconds, utc, hours, minutes := m[5], m[6], m[7], m[8]
	if seconds == "" {
		seconds = ":00"
	}
	local := m[1] + "-" + m[2] + "-" + m[3] + "T" + m[4] + seconds
	var at time.Time
	var err error
	switch {
	case utc != "":
		at, err = time.Parse(time.RFC3339, local+"Z")
	case hours != "":
		at, err = time.Parse(time.RFC3339, local+hours+":"+(minutes + "00")[:2])
	case zone != nil:
		at, err = time.ParseInLocation("2006-01-02T15:04:05", local, zone)
	default:
		return at, fmt.Errorf("the time %q has no zone; set `timezone` to the one that it is in, such as UTC", local)
	}
	if err != nil {
		return at, errNoTime
	}
	return at, nil
}

// parseEpoch tells the unit by the size of the number, which is unambiguous from 1973 to 5138. It
// returns the zero time for anything else.
func parseEpoch(text string) time.Time {
	if strings.ContainsAny(text, "eE") {
		number, _ := strconv.ParseFloat(text, 64) // Other text gives zero.
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	number, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || number < 0 || strings.Trim(fraction, "0123456789") != "" {
		return time.Time{}
	}
	unit := int64(time.Second)
	for limit := int64(1e11); unit > 1 && number >= limit; limit *= 1000 {
		unit /= 1000
	}
	perSecond := int64(time.Second) / unit
	nanoseconds := number % perSecond * unit
	for _, digit := range fraction {
		unit /= 10
		nanoseconds += int64(digit-'0') * unit
	}
	return time.Unix(number/perSecond, nanoseconds)
}
