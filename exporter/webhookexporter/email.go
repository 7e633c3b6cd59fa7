package webhookexporter

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configtls"

	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/format"
	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/mailer"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxRecipientAnswer keeps one long answer from crowding out those for other recipients.
const maxRecipientAnswer = 400

// emailTransport sends each message in an SMTP session of its own.
type emailTransport struct {
	server mailer.Server
	tls    configtls.ClientConfig
	from   string
	to     []string
	format format.Format
	// redactor also knows the password in each form that a server may echo.
	redactor redact.Redactor
}

func newEmailTransport(config *DestinationConfig, f format.Format, redactor redact.Redactor) (*emailTransport, error) {
	server, urlErr := mailer.ParseURL(config.address())
	from, to, addressErr := config.Email.envelope()
	server.Username, server.Password, server.Timeout = config.Email.Username, trimmed(config.Email.Password), config.Client.Timeout
	if server.Password != "" {
		encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
		redactor = redactor.Knowing(server.Password, encode(server.Password), encode("\x00"+server.Username+"\x00"+server.Password))
	}
	return &emailTransport{server: server, tls: config.Client.TLS, from: from, to: to, format: f, redactor: redactor}, errors.Join(urlErr, addressErr)
}

func (t *emailTransport) open(ctx context.Context, _ component.Host, _ component.TelemetrySettings) (err error) {
	t.server.TLS, err = t.tls.LoadTLSConfig(ctx)
	return err
}

func (*emailTransport) close() {}

// send leaves out the recipients that earlier attempts have settled.
func (t *emailTransport) send(ctx context.Context, send outbox.Send, _ string) reply {
	r := outbox.Result{Send: send, Began: time.Now(), Protocol: "SMTP", Recipients: outbox.Recipients{}}
	maps.Copy(r.Recipients, send.Recipients)
	to := slices.DeleteFunc(slices.Clone(t.to), func(address string) bool {
		_, settled := send.Recipients[address]
		return settled
	})
	answers := t.deliver(ctx, messageOf(send, "", r.Began), to)
	if send.Followed && send.Recipients.AnyReached() {
		passOverDeferred(answers)
	}
	for i, answer := range answers {
		if answer.Class == retry.Delivered || answer.Class == retry.Rejected {
			r.Recipients[to[i]] = answer.Class == retry.Delivered
		}
	}
	verdict := overall(answers, r.Recipients)
	r.At, r.Class, r.Status, r.Answer = time.Now(), verdict.Class, verdict.Code, t.describe(to, answers)
	r.Deferred = r.Class == retry.ServerError && r.Recipients.AnyReached() && !slices.ContainsFunc(answers, blamesServer)
	return reply{Result: r}
}

func (t *emailTransport) deliver(ctx context.Context, m format.Message, to []string) []mailer.Answer {
	if len(to) == 0 {
		return nil // Those who were still owed it have left the configuration.
	}
	message, err := t.format.Render(m)
	if err != nil {
		return slices.Repeat([]mailer.Answer{{Class: retry.Rejected, Text: err.Error()}}, len(to))
	}
	return t.server.Send(ctx, t.from, to, message)
}

// passOverDeferred makes each 4xx final, so that one full mailbox does not keep an incident's next
// message from the others. That message is tried for everyone.
func passOverDeferred(answers []mailer.Answer) {
	for i := range answers {
		if answers[i].Class == retry.ServerError {
			answers[i].Class = retry.Rejected
		}
	}
}

func blamesServer(answer mailer.Answer) bool {
	return answer.Class != retry.Delivered && !answer.Personal
}

// overall returns the answer that stands for an attempt. While any recipient is unsettled, that is
// the failure which leaves them so. After that, the message is delivered if anyone has it.
func overall(answers []mailer.Answer, recipients outbox.Recipients) mailer.Answer {
	verdict := mailer.Answer{Class: retry.Rejected}
	for _, answer := range answers {
		if answer.Class != retry.Delivered && answer.Class != retry.Rejected {
			return answer
		}
		verdict.Code = cmp.Or(verdict.Code, answer.Code)
	}
	if recipients.AnyReached() {
		return mailer.Answer{Class: retry.Delivered, Code: mailer.OK}
	}
	return verdict
}

// describe gives the server's answer or, where it differs, that for each recipient. Their addresses
// are from the configuration, and are not redacted.
func (t *emailTransport) describe(to []string, answers []mailer.Answer) string {
	if len(answers) == len(t.to) && len(slices.Compact(slices.Clone(answers))) == 1 {
		return t.redactor.Head(answers[0].Text, redact.MaxText)
	}
	var lines []string
	for i, answer := range answers {
		text := t.redactor.Head(answer.Text, maxRecipientAnswer)
		if answer.Code != 0 {
			text = fmt.Sprint(answer.Code, " ", text)
		}
		lines = append(lines, to[i]+": "+text)
	}
	return redact.Cut(strings.Join(lines, "\n"), redact.MaxText)
}
