package sentryreceiver

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpserver"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	// minKey is the shortest key that may face a network.
	minKey = 16

	defaultRateLimit   = 100
	maxRateLimit       = 1_000_000
	defaultEnvironment = "production"
)

// keyForm is what the JavaScript SDKs accept in a DSN.
var keyForm = regexp.MustCompile(`^\w+$`)

// Config is the `sentry` receiver's configuration.
type Config struct {
	ServerConfig confighttp.ServerConfig `mapstructure:",squash"`

	Projects []ProjectConfig `mapstructure:"projects"`
}

// ProjectConfig is one DSN: http://<key>@<endpoint>/<id>. An id may be listed again with another key.
type ProjectConfig struct {
	ID  int64               `mapstructure:"id"`
	Key configopaque.String `mapstructure:"key"`
	// Game is for records without the tag `game`.
	Game    string `mapstructure:"game"`
	Service string `mapstructure:"service"`
	// Environment is the one whose monitors keep their plain names.
	Environment string `mapstructure:"environment"`
	// CheckIns is true by default. False suits a public DSN, whose check-ins anyone could forge.
	CheckIns *bool `mapstructure:"check_ins"`
	// RateLimit is the events, and the check-ins, that are taken in a second.
	RateLimit *int `mapstructure:"rate_limit"`
}

// Unmarshal implements [confmap.Unmarshaler].
func (c *Config) Unmarshal(conf *confmap.Conf) error { return check.Unmarshal(conf, c) }

// Validate implements the collector's configuration check.
func (c *Config) Validate() error {
	if len(c.Projects) == 0 {
		return errors.New(`projects is required, as in [{id: 1, key: "${env:SENTRY_KEY}"}]`)
	}
	var errs []error
	for i, p := range c.Projects {
		errs = append(errs, check.Key(fmt.Sprintf("projects[%d]", i), c.validateProject(p, c.Projects[:i])))
	}
	return errors.Join(errs...)
}

func (c *Config) validateProject(p ProjectConfig, earlier []ProjectConfig) error {
	const how = "make one with `openssl rand -hex 16`"
	errs := []error{check.AtLeast("id", p.ID, 1)}
	switch key := string(p.Key); {
	case !keyForm.MatchString(key):
		errs = append(errs, errors.New("key is required, and may have only letters, digits and _; "+how))
	case len(key) < minKey && !httpserver.IsLocal(c.ServerConfig.NetAddr):
		errs = append(errs, fmt.Errorf("key has %d characters, and must have at least %d on endpoint %q; %s", len(key), minKey, c.ServerConfig.NetAddr.Endpoint, how))
	case slices.ContainsFunc(earlier, func(other ProjectConfig) bool { return other.ID == p.ID && other.Key == p.Key }):
		errs = append(errs, errors.New("id and key are also those of an earlier project"))
	}
	if p.RateLimit != nil && (*p.RateLimit < 1 || *p.RateLimit > maxRateLimit) {
		errs = append(errs, fmt.Errorf("rate_limit is %d, and must be from 1 to %d", *p.RateLimit, maxRateLimit))
	}
	if max(len(p.Game), len(p.Service), len(p.Environment)) > redact.MaxLabel {
		errs = append(errs, fmt.Errorf("game, service and environment must each be at most %d bytes", redact.MaxLabel))
	}
	return errors.Join(errs...)
}
