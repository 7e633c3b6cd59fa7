package incidentprocessor

import (
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/engine/incident"
)

// Config is the processor's configuration. The README describes its keys.
type Config struct {
	// Settings is a named field so that the collector validates it once.
	Settings incident.Config `mapstructure:",squash"`
	Storage  *component.ID   `mapstructure:"storage"`
}

func createDefaultConfig() component.Config { return &Config{Settings: incident.NewConfig()} }
