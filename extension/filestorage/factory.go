package filestorage

import (
	"context"
	"os"

	contrib "github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/extension"

	"github.com/jobwatch/jobwatch/extension/filestorage/internal/metadata"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// NewFactory returns the factory of the file_storage extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, defaultConfig, create, metadata.ExtensionStability)
}

// Config has the keys of contrib's file_storage.
type Config struct {
	Stock contrib.Config `mapstructure:",squash"`
}

// Unmarshal implements [confmap.Unmarshaler].
func (c *Config) Unmarshal(conf *confmap.Conf) error { return check.Unmarshal(conf, c) }

func defaultConfig() component.Config {
	stock := contrib.NewFactory().CreateDefaultConfig().(*contrib.Config)
	stock.FSync = true
	return &Config{Stock: *stock}
}

func create(ctx context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	return newExtension(ctx, set, &config.(*Config).Stock, os.Exit)
}
