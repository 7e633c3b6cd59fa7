// Package configtest reads a component's configuration from YAML, as the collector does.
package configtest

import (
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
)

// Unmarshal reads YAML over a default configuration.
func Unmarshal(config component.Config, yaml string) error {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	if err != nil {
		return err
	}
	conf, err := retrieved.AsConf()
	if err != nil {
		return err
	}
	return conf.Unmarshal(config)
}

// Load is [Unmarshal], and then validates the result.
func Load(config component.Config, yaml string) error {
	if err := Unmarshal(config, yaml); err != nil {
		return err
	}
	return confmap.Validate(config)
}
