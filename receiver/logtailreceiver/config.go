package logtailreceiver

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/follow"
)

// Config is the configuration of log_tail. The README describes each key.
type Config struct {
	Include  []string          `mapstructure:"include"`
	Exclude  []string          `mapstructure:"exclude"`
	Resource map[string]string `mapstructure:"resource"`

	Lookback    time.Duration `mapstructure:"lookback"`
	SilentAfter time.Duration `mapstructure:"silent_after"`

	MinSeverity string         `mapstructure:"min_severity"`
	Timezone    string         `mapstructure:"timezone"`
	Fields      logtext.Fields `mapstructure:"fields"`
	Pattern     string         `mapstructure:"pattern"`

	Storage *component.ID `mapstructure:"storage"`
	// Redaction applies to the names of files where they are shown. Lines are passed on as they came.
	Redaction redact.Config `mapstructure:"redaction"`
}

// Unmarshal implements [confmap.Unmarshaler].
func (c *Config) Unmarshal(conf *confmap.Conf) error { return check.Unmarshal(conf, c) }

// Validate implements the collector's configuration check.
func (c *Config) Validate() error {
	_, err := c.parser()
	errs := []error{err, check.AtLeast("lookback", c.Lookback, 0), check.AtLeast("silent_after", c.SilentAfter, 0)}
	if len(c.Include) == 0 {
		errs = append(errs, errors.New("include is required, as in `include: [/var/log/game/*.log]`"))
	}
	for _, glob := range c.Include {
		errs = append(errs, check.Key("include", follow.CheckGlob(glob)))
	}
	for _, glob := range c.Exclude {
		errs = append(errs, check.Key("exclude", follow.CheckGlob(glob)))
	}
	return errors.Join(errs...)
}

func (c *Config) parser() (*logtext.Parser, error) {
	var severityErr error
	severity := record.ParseSeverity(c.MinSeverity)
	if severity == plog.SeverityNumberUnspecified {
		severityErr = fmt.Errorf("min_severity is %q, and must be one of trace, debug, info, warn, error, fatal", c.MinSeverity)
	}
	zone, zoneErr := schedule.Zone(c.Timezone)
	parser, err := logtext.NewParser(logtext.Options{Zone: zone, MinSeverity: severity, Fields: c.Fields, Pattern: c.Pattern})
	return parser, errors.Join(severityErr, zoneErr, err)
}
