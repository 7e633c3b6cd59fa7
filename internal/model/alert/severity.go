package alert

import (
	"cmp"
	"encoding/json"
	"fmt"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// Severity says how urgent an alert is.
type Severity string

// The severities, from the most urgent.
const (
	Critical Severity = "critical"
	Error    Severity = "error"
	Warning  Severity = "warning"
	Info     Severity = "info"
)

// SeverityOf returns the severity that covers a log record's number. An unspecified one is Error.
func SeverityOf(number plog.SeverityNumber) Severity {
	switch {
	case number >= plog.SeverityNumberFatal:
		return Critical
	case number >= plog.SeverityNumberError, number == plog.SeverityNumberUnspecified:
		return Error
	case number >= plog.SeverityNumberWarn:
		return Warning
	}
	return Info
}

// Number returns the severity as a log record's number, which is higher for the more urgent.
func (s Severity) Number() plog.SeverityNumber { return record.ParseSeverity(string(s)) }

// Compare orders severities from the least urgent.
func (s Severity) Compare(other Severity) int {
	if s == other {
		return 0
	}
	return cmp.Compare(s.Number(), other.Number())
}

// UnmarshalText reads a configured severity, in any case and under any of its usual names.
func (s *Severity) UnmarshalText(text []byte) error {
	number := record.ParseSeverity(string(text))
	if number < plog.SeverityNumberInfo {
		return fmt.Errorf("%q is not one of critical, error, warning and info", text)
	}
	*s = SeverityOf(number)
	return nil
}

// UnmarshalJSON reads a severity as it stands, since an alert that another program made may have any.
func (s *Severity) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*string)(s)) }
