package alertconsoleextension

import (
	"errors"
	"net/url"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console"
)

// maxExternalURL leaves room for an incident's key in a link that every chat takes.
const maxExternalURL = 200

var _ console.Site = (*alertConsole)(nil)

func (c *alertConsole) ExternalURL() string { return c.config.ExternalURL }

// validateExternalURL does not show the value, since the mistake may be a password in it.
func (c *Config) validateExternalURL() error {
	if c.ExternalURL == "" {
		return nil
	}
	u, err := url.Parse(c.ExternalURL)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("external_url must be the address at which people open the console, such as https://jobwatch.example.invalid")
	case u.User != nil || strings.ContainsAny(c.ExternalURL, "?#"):
		return errors.New("external_url goes into every message, and must have no user, password, ? or #")
	case len(c.ExternalURL) > maxExternalURL:
		return errors.New("external_url is longer than 200 bytes")
	}
	return nil
}

// externalHost is "" without an external_url.
func (c *Config) externalHost() string {
	u, err := url.Parse(c.ExternalURL)
	if err != nil {
		return ""
	}
	return hostName(u.Host)
}
