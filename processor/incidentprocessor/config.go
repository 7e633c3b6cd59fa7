package incidentprocessor

import (
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/engine/incident"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// Config is the processor's configuration. The README describes its keys.
type Config struct {
	Settings incident.Config `mapstructure:",squash"`
	Storage  *component.ID   `mapstructure:"storage"`
}

func createDefaultConfig() component.Config { return &Config{Settings: incident.NewConfig()} }

// Unmarshal implements [confmap.Unmarshaler].
func (c *Config) Unmarshal(conf *confmap.Conf) error { return check.Unmarshal(conf, c) }

// Validate implements the collector's configuration check.
func (c *Config) Validate() error { return c.Settings.Check() }
