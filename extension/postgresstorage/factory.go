package postgresstorage

import (
	"context"
	"os"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/jobwatch/jobwatch/extension/postgresstorage/internal/metadata"
)

// NewFactory returns the factory of the postgres_storage extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, defaultConfig, create, metadata.ExtensionStability)
}

func defaultConfig() component.Config {
	return &Config{Name: "default", Lease: 15 * time.Second, Timeout: 30 * time.Second}
}

func create(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	return newExtension(set, config.(*Config), os.Exit)
}
