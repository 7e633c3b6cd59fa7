package record

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
)

// severityNames has the level names of OpenTelemetry, syslog and the common logging libraries.
var severityNames = map[plog.SeverityNumber][]string{
	plog.SeverityNumberTrace: {"trace", "finest", "finer", "verbose"},
	plog.SeverityNumberDebug: {"debug", "dbg", "fine"},
	plog.SeverityNumberInfo:  {"info", "inf", "information", "informational", "notice", "log", "display"},
	plog.SeverityNumberWarn:  {"warn", "warning", "wrn"},
	plog.SeverityNumberError: {"error", "err", "severe", "exception", "fail"},
	plog.SeverityNumberFatal: {"fatal", "ftl", "critical", "crit", "alert", "emerg", "emergency", "panic", "dpanic"},
}

var severityByName = func() map[string]plog.SeverityNumber {
	byName := map[string]plog.SeverityNumber{}
	for number, names := range severityNames {
		for _, name := range names {
			// Upper case is the usual spelling, and an entry for it saves converting the text.
			byName[name], byName[strings.ToUpper(name)] = number, number
		}
	}
	return byName
}()

// ParseSeverity reads a level name in any case. It returns the unspecified severity for other text.
func ParseSeverity(name string) plog.SeverityNumber {
	if number, ok := severityByName[name]; ok {
		return number
	}
	// OpenTelemetry numbers the steps within a level, as in ERROR2.
	return severityByName[strings.TrimRight(strings.ToLower(strings.TrimSpace(name)), "234")]
}
