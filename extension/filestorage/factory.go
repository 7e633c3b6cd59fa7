package filestorage

import (
	"context"
	"os"

	contrib "github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/jobwatch/jobwatch/extension/filestorage/internal/metadata"
)

// NewFactory returns the factory of the file_storage extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, defaultConfig, create, metadata.ExtensionStability)
}

func defaultConfig() component.Config {
	config := contrib.NewFactory().CreateDefaultConfig().(*contrib.Config)
	config.FSync = true
	return config
}

func create(ctx context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	return newExtension(ctx, set, config.(*contrib.Config), os.Exit)
}
