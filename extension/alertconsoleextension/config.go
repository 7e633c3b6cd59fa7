package alertconsoleextension

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpserver"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Config is the configuration of alert_console.
type Config struct {
	Server confighttp.ServerConfig `mapstructure:",squash"`
	// AllowedHosts has the names, besides localhost and the endpoint's, under which it is served.
	AllowedHosts []string `mapstructure:"allowed_hosts"`
	// ExternalURL is the address at which people open it. Alerts link to it.
	ExternalURL string `mapstructure:"external_url"`
	// Storage holds silences and the record of actions. Nil means the only storage extension.
	Storage  *component.ID                           `mapstructure:"storage"`
	Watchdog configoptional.Optional[WatchdogConfig] `mapstructure:"watchdog"`
	// Silences recur, and are in force beside those that people add.
	Silences []silence.Config `mapstructure:"silences"`
	// Redaction holds for every component of the collector, as does that of any other.
	Redaction redact.Config `mapstructure:"redaction"`
}

// WatchdogConfig names the outside monitor that raises the alarm when pings stop.
type WatchdogConfig struct {
	Client   confighttp.ClientConfig `mapstructure:",squash"`
	URL      configopaque.String     `mapstructure:"url"`
	Interval time.Duration           `mapstructure:"interval"`
}

// Unmarshal implements [confmap.Unmarshaler].
func (c *Config) Unmarshal(conf *confmap.Conf) error { return check.Unmarshal(conf, c) }

// Validate implements the collector's configuration check.
func (c *Config) Validate() error {
	errs := []error{c.validateExternalURL()}
	endpoint := c.Server.NetAddr.Endpoint
	if strings.Contains(endpoint, "@") {
		// The command line's $JOBWATCH_CONSOLE may have a password, and configurations read it too.
		errs = append(errs, errors.New("endpoint must be a host and a port, such as localhost:8470, with no user or password"))
	} else if host, _, err := net.SplitHostPort(endpoint); err != nil || strings.Contains(endpoint, "/") {
		errs = append(errs, fmt.Errorf("endpoint is %q, and must be a host and a port, such as localhost:8470", endpoint))
	} else if !httpserver.IsLoopback(host) && !c.Server.Auth.HasValue() {
		errs = append(errs, fmt.Errorf("endpoint is %q, where others could read and silence alerts; "+
			"use a loopback address, or add `auth: {authenticator: basicauth}` and that extension", endpoint))
	}
	if c.Server.CORS.HasValue() {
		errs = append(errs, errors.New("cors is not supported: the console serves no other site"))
	}
	for _, host := range c.AllowedHosts {
		if host == "" || strings.ContainsAny(host, "/* ") {
			errs = append(errs, fmt.Errorf("allowed_hosts has %q, and takes only host names, such as jobwatch.example.invalid", host))
		}
	}
	return errors.Join(errs...)
}

// Validate implements the collector's configuration check.
func (c *WatchdogConfig) Validate() error {
	if c.Client.Endpoint != "" {
		return errors.New("endpoint is not used; give the address as url, which is kept secret")
	}
	return errors.Join(
		httpclient.CheckURL("url", string(c.URL)),
		check.AtLeast("interval", c.Interval, time.Second),
		check.AtLeast("timeout", c.Client.Timeout, time.Millisecond),
	)
}
