package webhookexporter

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/format"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// sender is a format, and the transport that carries it.
type sender struct {
	format format.Format
	transport
}

// A transport makes requests and classes their answers. It keeps no state.
type transport interface {
	open(context.Context, component.Host, component.TelemetrySettings) error
	send(ctx context.Context, send outbox.Send, movedTo string) reply
	close()
}

// reply is a request's result, and the recipient's new name if the answer gave one.
type reply struct {
	outbox.Result
	movedTo string
}

func newSender(config *DestinationConfig, name string, redactor redact.Redactor, userAgent string) (*sender, error) {
	f, err := config.format(name)
	if err != nil {
		return nil, err
	}
	s := &sender{format: f}
	if config.isEmail() {
		s.transport, err = newEmailTransport(config, f, redactor)
	} else {
		s.transport, err = newHTTPTransport(config, f, redactor, userAgent)
	}
	return s, err
}

func messageOf(send outbox.Send, movedTo string, now time.Time) format.Message {
	return format.Message{
		Alert: send.Alert, Unannounced: send.Unannounced, Replaced: send.Replaced, Page: send.Page,
		ThreadVersion: send.Thread.Version, ThreadSummary: send.Thread.Summary, SentAt: now, MovedTo: movedTo,
	}
}
