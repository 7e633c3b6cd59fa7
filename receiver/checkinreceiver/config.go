package checkinreceiver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpserver"
	"github.com/jobwatch/jobwatch/internal/plumbing/signing"
)

// minPingKey is the shortest key that may face a network.
const minPingKey = 16

// Config is the `checkin` receiver's configuration.
type Config struct {
	ServerConfig confighttp.ServerConfig `mapstructure:",squash"`

	// PingKey is the credential in /ping/<key>/<job name>.
	PingKey configopaque.String `mapstructure:"ping_key"`
	// Jobs lists only the jobs that have a UUID or require signatures.
	Jobs    []JobConfig   `mapstructure:"jobs"`
	Signing SigningConfig `mapstructure:"signing"`
	// Storage remembers signed requests. It is used only when there are signing secrets.
	Storage *component.ID `mapstructure:"storage"`
}

// JobConfig says how one job checks in.
type JobConfig struct {
	Name string `mapstructure:"name"`
	// UUID is the credential in /ping/<uuid>, which checks in for Name and Game.
	UUID configopaque.String `mapstructure:"uuid"`
	Game string              `mapstructure:"game"`
	// RequireSignature holds for the name in every game, since a ping need not say which it means.
	RequireSignature bool `mapstructure:"require_signature"`
}

// SigningConfig turns on Standard Webhooks signatures.
type SigningConfig struct {
	// Secrets are all accepted, so that one can replace another without a gap.
	Secrets []configopaque.String `mapstructure:"secrets"`
	// Required refuses unsigned check-ins of every job.
	Required bool `mapstructure:"required"`
}

// Unmarshal implements [confmap.Unmarshaler].
func (c *Config) Unmarshal(conf *confmap.Conf) error { return check.Unmarshal(conf, c) }

// Validate implements the collector's configuration check.
func (c *Config) Validate() error {
	errs := []error{c.validatePingKey()}
	for i, secret := range c.Signing.Secrets {
		_, err := signing.ParseSecret(string(secret))
		errs = append(errs, check.Key(fmt.Sprintf("signing::secrets[%d]", i), err))
	}
	if c.Signing.Required && len(c.Signing.Secrets) == 0 {
		errs = append(errs, errors.New("signing::required needs signing::secrets"))
	}
	uuids := map[string]bool{}
	for i, job := range c.Jobs {
		errs = append(errs, check.Key(fmt.Sprintf("jobs[%d]", i), c.validateJob(job, uuids)))
	}
	return errors.Join(errs...)
}

func (c *Config) validatePingKey() error {
	const how = "make one with `openssl rand -hex 16`"
	endpoint := c.ServerConfig.NetAddr.Endpoint
	switch key := string(c.PingKey); {
	case key == "" && !c.acceptsAnyKey() && !c.hasUUIDs():
		return fmt.Errorf("endpoint %q is not loopback, so ping_key, auth or signing::required must guard it; for a key, %s", endpoint, how)
	case strings.ContainsAny(key, "/?#% \t\r\n"):
		return fmt.Errorf("ping_key is part of a URL, and must not contain / ? # %% or white space; %s", how)
	case key != "" && len(key) < minPingKey && !c.isLocal():
		return fmt.Errorf("ping_key has %d characters, and must have at least %d on endpoint %q; %s", len(key), minPingKey, endpoint, how)
	}
	return nil
}

func (c *Config) validateJob(job JobConfig, uuids map[string]bool) error {
	errs := []error{check.Required("name", job.Name), checkLabel("name", job.Name), checkLabel("game", job.Game)}
	switch uuid := strings.ToLower(string(job.UUID)); {
	case uuid == "" && !job.RequireSignature:
		errs = append(errs, errors.New("uuid or require_signature is required (schedules belong to the heartbeat connector)"))
	case uuid == "":
	case !isUUID(uuid):
		errs = append(errs, errors.New("uuid must be 8-4-4-4-12 hex digits (it is not shown, since it is a secret)"))
	case uuids[uuid]:
		errs = append(errs, errors.New("uuid is also that of an earlier job"))
	default:
		uuids[uuid] = true
	}
	if job.RequireSignature && len(c.Signing.Secrets) == 0 {
		errs = append(errs, errors.New("require_signature needs signing::secrets"))
	}
	return errors.Join(errs...)
}

// acceptsAnyKey reports whether the key in a URL goes unchecked, because there is none to compare it
// with and something else vouches for the sender.
func (c *Config) acceptsAnyKey() bool {
	return c.PingKey == "" && (c.authenticatesAll() || c.isLocal() && !c.hasUUIDs())
}

func (c *Config) authenticatesAll() bool {
	tls := c.ServerConfig.TLS.Get()
	return c.ServerConfig.Auth.HasValue() || c.Signing.Required || tls != nil && tls.ClientCAFile != ""
}

func (c *Config) hasUUIDs() bool {
	return slices.ContainsFunc(c.Jobs, func(job JobConfig) bool { return job.UUID != "" })
}

func (c *Config) isLocal() bool { return httpserver.IsLocal(c.ServerConfig.NetAddr) }
