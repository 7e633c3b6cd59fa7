package incidentprocessor

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"

	"github.com/jobwatch/jobwatch/processor/incidentprocessor/internal/metadata"
)

// NewFactory returns the factory of the incident processor.
func NewFactory() processor.Factory {
	running := new(sync.Map)
	create := func(_ context.Context, settings processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
		return newProcessor(settings, config.(*Config), next, running)
	}
	return processor.NewFactory(metadata.Type, createDefaultConfig, processor.WithLogs(create, metadata.LogsStability))
}
