package record

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
)

// severityNames has the level names of OpenTelemetry, syslog and the common logging libraries.
var severityNames = map[plog.SeverityNumber][]string{
	plog.SeverityNumberTrace: {"trace", "finest", "finer", "verbose", "veryverbose", "vrb", "trc", "trce"},
	plog.SeverityNumberDebug: {"debug", "dbg", "dbug", "debu", "fine"},
	plog.SeverityNumberInfo:  {"info", "inf", "information", "informational", "notice", "log", "display"},
	plog.SeverityNumberWarn:  {"warn", "warning", "wrn"},
	plog.SeverityNumberError: {"error", "err", "erro", "eror", "severe", "exception", "exc", "fail"},
	plog.SeverityNumberFatal: {"fatal", "ftl", "fata", "critical", "crit", "alert", "emerg", "emergency", "panic", "dpanic"},
}

type namedSeverity struct {
	name   string
	number plog.SeverityNumber
}

// severitiesByInitial lets most words be ruled out at a glance, which every line of a log needs.
var severitiesByInitial = func() (index [32][]namedSeverity) {
	for number, names := range severityNames {
		for _, name := range names {
			index[name[0]%32] = append(index[name[0]%32], namedSeverity{name, number})
		}
	}
	return index
}()

// ParseSeverity reads a level name in any case. It returns the unspecified severity for other text.
func ParseSeverity(name string) plog.SeverityNumber {
	name = strings.TrimSpace(name)
	// OpenTelemetry numbers the steps within a level, as in ERROR2.
	for name != "" && '2' <= name[len(name)-1] && name[len(name)-1] <= '4' {
		name = name[:len(name)-1]
	}
	if name == "" {
		return plog.SeverityNumberUnspecified
	}
	for _, known := range severitiesByInitial[name[0]%32] {
		if len(known.name) == len(name) && strings.EqualFold(known.name, name) {
			return known.number
		}
	}
	return plog.SeverityNumberUnspecified
}
