package heartbeatconnector

import (
	"errors"
	"os"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/engine/heartbeat"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// Config is the connector's configuration. The README describes its keys.
type Config struct {
	Jobs     []heartbeat.Spec   `mapstructure:"jobs"`
	JobsFile string             `mapstructure:"jobs_file"`
	Settings heartbeat.Settings `mapstructure:",squash"`
	Storage  *component.ID      `mapstructure:"storage"`
	// MaxJobMetrics caps the jobs that have metrics of their own.
	MaxJobMetrics int `mapstructure:"max_job_metrics"`
}

func createDefaultConfig() component.Config {
	return &Config{MaxJobMetrics: 1000, Settings: heartbeat.Settings{MaxRegistered: 10_000, MinDowntime: time.Minute, Retention: 8 * 24 * time.Hour}}
}

// Unmarshal implements [confmap.Unmarshaler].
func (c *Config) Unmarshal(conf *confmap.Conf) error { return check.Unmarshal(conf, c) }

// Validate implements the collector's configuration check.
func (c *Config) Validate() error {
	return errors.Join(
		check.Key("jobs", heartbeat.Check(slices.Values(c.Jobs))),
		check.Key("jobs_file", c.validateFile()),
		check.AtLeast("max_registered", c.Settings.MaxRegistered, 1),
		check.Between("max_job_metrics", c.MaxJobMetrics, 0, mostJobMetrics),
		check.AtLeast("min_downtime", c.Settings.MinDowntime, 0),
		check.AtLeast("retention", c.Settings.Retention, 0))
}

// validateFile reads the file only for the `validate` command. A start validates too, and may have a
// good list in its store. The collector gives a component no other way to tell the two apart.
func (c *Config) validateFile() error {
	if c.JobsFile == "" || !slices.Contains(os.Args[1:], "validate") {
		return nil
	}
	_, err := (&jobsFile{path: c.JobsFile}).read()
	return err
}
