package logtext

import (
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// A scale has the lowest number of debug, info, warn, error and fatal.
type scale [5]int

var (
	pinoScale    = scale{20, 30, 40, 50, 60}
	pythonScale  = scale{10, 20, 30, 40, 50}
	otelScale    = scale{5, 9, 13, 17, 21}
	monologScale = scale{100, 200, 300, 400, 500}
	logbackScale = scale{10_000, 20_000, 30_000, 40_000, 50_000}

	syslogLevels = [...]plog.SeverityNumber{
		plog.SeverityNumberFatal, plog.SeverityNumberFatal, plog.SeverityNumberFatal, plog.SeverityNumberError,
		plog.SeverityNumberWarn, plog.SeverityNumberInfo, plog.SeverityNumberInfo, plog.SeverityNumberDebug,
	}
)

func (s scale) severity(number int) plog.SeverityNumber {
	severity := plog.SeverityNumberTrace
	for _, lowest := range s {
		if number >= lowest {
			severity += plog.SeverityNumberDebug - plog.SeverityNumberTrace
		}
	}
	return severity
}

// Level reads a level's word or number, and returns the unspecified severity for other text.
//
// The name or path of the field that holds it, which may be empty, picks the scale of a number: 40
// is an error in Python's `levelno`, and a warning in pino's `level`. Otherwise 0 to 7 are syslog's.
func Level(field, value string) plog.SeverityNumber {
	if !is(at(value, 0), digit) {
		return wordLevel(value)
	}
	number, err := strconv.Atoi(strings.TrimSuffix(value, ".0"))
	switch {
	case err != nil:
		return plog.SeverityNumberUnspecified
	case strings.HasSuffix(field, "levelno") || strings.HasSuffix(field, "level.no"):
		return pythonScale.severity(number)
	case strings.HasSuffix(field, "umber") && strings.Contains(field, "everity"):
		if number == 0 {
			return plog.SeverityNumberUnspecified
		}
		return otelScale.severity(number)
	case number < len(syslogLevels):
		return syslogLevels[number]
	case number < 100:
		return pinoScale.severity(number)
	case number < 5000:
		return monologScale.severity(number)
	}
	return logbackScale.severity(number)
}

// wordLevel also knows the names that are levels only where nothing else could stand.
func wordLevel(name string) plog.SeverityNumber {
	if severity := record.ParseSeverity(name); severity != unknown {
		return severity
	}
	switch name {
	case "http", "success", "SUCCESS", "CONFIG", "Message", "Note":
		return info
	case "silly":
		return plog.SeverityNumberTrace
	}
	// slog names the steps between its levels, as in ERROR+4.
	if base, steps, ok := strings.Cut(name, "+"); ok && isAll(steps, digit) {
		return record.ParseSeverity(base)
	}
	if len(name) == 1 {
		return letterLevel(name[0])
	}
	return unknown
}

func letterLevel(initial byte) plog.SeverityNumber {
	switch initial {
	case 'T', 'V':
		return plog.SeverityNumberTrace
	case 'D':
		return plog.SeverityNumberDebug
	case 'I':
		return info
	case 'W':
		return warning
	case 'E':
		return failure
	case 'F', 'C':
		return fatal
	}
	return unknown
}
