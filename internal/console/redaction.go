package console

import (
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// A RedactionPool is a console's side of [ShareRedaction].
type RedactionPool interface {
	// Redaction has the rules of the whole configuration by the time that the pipelines start.
	Redaction() *redact.Pool
}

// ShareRedaction makes a redactor from [redact.New] follow the rules and secrets of the whole
// collector, and adds to them the secrets of a component. Call it before the component reads its store.
func ShareRedaction(host component.Host, redactor redact.Redactor, secrets []string) {
	redactor.AddSecrets(secrets...)
	for _, extension := range host.GetExtensions() {
		if console, ok := extension.(RedactionPool); ok {
			redactor.Join(console.Redaction())
		}
	}
}
