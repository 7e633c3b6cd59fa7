package logpollreceiver

import (
	"slices"

	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// sharedSecrets returns those that every component removes, since a row may repeat the request that
// read it. A request also has the names of games and indexes, so a value counts only under a
// credential's name. The receiver's own redactor is stricter with the API's answers.
func sharedSecrets(c *Config) []string {
	secrets := slices.Concat(redact.SecretsOf(c), redact.SecretsIn(c.Client.Endpoint), redact.SecretsIn(c.Path), redact.SecretsIn(c.Body))
	for name, value := range c.Params {
		secrets = append(secrets, redact.SecretsIn("?"+name+"="+string(value))...)
	}
	return secrets
}
