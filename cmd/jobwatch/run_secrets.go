package main

import (
	"os"
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// withoutSecrets removes from a job's output the secrets that it was given. Only this host knows them,
// and the collector cannot recognise one that is printed without its name.
func (o runOptions) withoutSecrets(output string, args []string) string {
	secrets := append(redact.SecretsIn(o.url), redact.SecretsIn("'"+strings.Join(args, "', '")+"'")...)
	secrets = append(secrets, redact.SecretsIn(o.line.text)...)
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		secrets = append(secrets, redact.SecretsOfSetting(name, value)...)
	}
	if o.secretFile != "" {
		content, _ := os.ReadFile(o.secretFile) // The sender has warned of an error.
		secrets = append(secrets, redact.SecretsOfSetting("secret", string(content))...)
	}
	return redact.Redactor{}.Knowing(secrets...).Credentials(output)
}
