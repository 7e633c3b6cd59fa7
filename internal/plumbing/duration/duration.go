// Package duration reads the durations that users write: in configurations, flags, check-ins and API calls.
package duration

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	bareNumber = regexp.MustCompile(`^[-+]?\d*\.?\d+$`)
	spacedUnit = regexp.MustCompile(`\s*([a-z]+)\s*`)
	longUnit   = regexp.MustCompile(`[\d.]+[dwy]`)
	hoursIn    = map[byte]float64{'d': 24, 'w': 7 * 24, 'y': 365 * 24}
)

// Parse reads Go's durations, with the further units d (24 hours), w (7d) and y (365d). Its error says
// what the text must be, and reads on from a phrase such as `grace is "300", and`.
func Parse(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	length, err := time.ParseDuration(text)
	if err == nil {
		return length, nil
	}
	if bareNumber.MatchString(text) {
		return 0, fmt.Errorf("must have a unit, as in %[1]ss or %[1]sm", text)
	}
	text = spacedUnit.ReplaceAllString(text, "$1")
	length, err = time.ParseDuration(longUnit.ReplaceAllStringFunc(text, inHours))
	if err != nil {
		return 0, errors.New("must be a duration such as 90s, 15m, 1h30m or 7d")
	}
	return length, nil
}

func inHours(term string) string {
	unit := len(term) - 1
	number, err := strconv.ParseFloat(term[:unit], 64)
	if err != nil {
		return term
	}
	return strconv.FormatFloat(number*hoursIn[term[unit]], 'f', 9, 64) + "h"
}

// Format writes a duration as people do, such as 2h or 1h30m.
func Format(length time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(length.String())
}
