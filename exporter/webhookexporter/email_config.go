package webhookexporter

import (
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"unicode"

	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/format"
	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/mailer"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// maxRecipients is the most that every mail server has to take for one message.
const maxRecipients = 100

// EmailConfig has the keys of the email format. An address may have a name, as in "Ops <ops@example.invalid>".
type EmailConfig struct {
	From     string              `mapstructure:"from"`
	To       []string            `mapstructure:"to"`
	Username string              `mapstructure:"username"`
	Password configopaque.String `mapstructure:"password"`
}

func (c *DestinationConfig) isEmail() bool { return c.formatName() == format.Email }

// validateEmail checks what only the email format has.
func (c *DestinationConfig) validateEmail() error {
	server, urlErr := mailer.ParseURL(c.address())
	_, _, addressErr := c.Email.envelope()
	return errors.Join(urlErr, addressErr,
		refuse((c.Email.Username == "") != (trimmed(c.Email.Password) == ""),
			"email::username and email::password go together (if one comes from an environment variable, is that set?)"),
		refuse(urlErr == nil && c.Client.TLS.Insecure && (server.ImplicitTLS || !server.IsLoopback()),
			"tls::insecure is only for smtp:// on localhost, since mail to another host needs TLS; for a private CA, set tls::ca_file"),
		refuse(len(c.Client.Headers) > 0 || c.Client.Auth.HasValue() || c.Client.ProxyURL != "" || len(c.SigningSecrets) > 0,
			`headers, auth, proxy_url and signing_secrets are for HTTP, and format "email" does not use them`))
}

// envelope returns the addresses without their names, and each recipient once.
func (c *EmailConfig) envelope() (from string, to []string, err error) {
	from, err = bareAddress("email::from", c.From)
	errs := []error{
		err,
		refuse(len(c.To) == 0, "email::to is required (if it comes from an environment variable, is that set?)"),
		refuse(len(c.To) > maxRecipients, fmt.Sprintf("email::to has more than %d addresses; use a mailing list", maxRecipients)),
	}
	for _, recipient := range c.To {
		address, err := bareAddress("email::to", recipient)
		errs = append(errs, err)
		if !slices.Contains(to, address) {
			to = append(to, address)
		}
	}
	return from, to, errors.Join(errs...)
}

func bareAddress(key, text string) (string, error) {
	if err := check.Required(key, text); err != nil {
		return "", err
	}
	parsed, err := mail.ParseAddress(text)
	if err != nil || strings.ContainsFunc(parsed.Address, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "", fmt.Errorf("%s has %q, and takes an address in ASCII, such as ops@example.invalid or \"Ops <ops@example.invalid>\"", key, text)
	}
	return parsed.Address, nil
}

// settings joins all but the password, and is "" if nothing is set.
func (c *EmailConfig) settings() string {
	return strings.TrimSpace(strings.Join(append([]string{c.From, c.Username}, c.To...), " "))
}
