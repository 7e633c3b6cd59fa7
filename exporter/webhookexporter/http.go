package webhookexporter

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"

	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/format"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxAnswer is how much of an answer is read.
const maxAnswer = 64 << 10

// httpTransport posts each message.
type httpTransport struct {
	config    confighttp.ClientConfig
	client    *http.Client
	address   string
	userAgent string
	format    format.Format
	signer    signer
	// redactor also knows the destination's secrets, which an answer or an error may echo.
	redactor redact.Redactor
}

func newHTTPTransport(config *DestinationConfig, f format.Format, redactor redact.Redactor, userAgent string) (*httpTransport, error) {
	signer, signerErr := newSigner(config.SigningSecrets)
	address, urlErr := url.Parse(config.address())
	if err := errors.Join(signerErr, httpclient.WithoutURL(urlErr)); err != nil {
		return nil, err
	}
	if f.Address != nil {
		f.Address(address)
	}
	secrets := append(httpclient.Secrets(config.address(), config.Client), address.Hostname(), trimmed(config.RoutingKey))
	return &httpTransport{
		config: config.Client, address: address.String(), userAgent: cmp.Or(f.UserAgent, userAgent),
		format: f, signer: signer, redactor: redactor.Knowing(secrets...),
	}, nil
}

func (t *httpTransport) open(ctx context.Context, host component.Host, telemetry component.TelemetrySettings) (err error) {
	t.client, err = httpclient.New(ctx, t.config, host, telemetry)
	return err
}

func (t *httpTransport) close() { t.client.CloseIdleConnections() }

func (t *httpTransport) send(ctx context.Context, send outbox.Send, movedTo string) reply {
	r := reply{Result: outbox.Result{Send: send, Began: time.Now(), Protocol: "HTTP"}}
	request, err := t.newRequest(ctx, send, movedTo, r.Began)
	if err != nil {
		return t.unanswered(r, retry.Rejected, err)
	}
	response, err := t.client.Do(request)
	if err != nil {
		return t.unanswered(r, retry.OfError(err), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil && t.format.Classify != nil && retry.OfStatus(response.StatusCode) == retry.Delivered {
		return t.unanswered(r, retry.OfError(err), err) // The lost body may have held a failure.
	}

	verdict := t.format.Judge(response.StatusCode, body)
	r.At, r.Class, r.Status, r.movedTo = time.Now(), verdict.Class, response.StatusCode, verdict.MovedTo
	r.Hint = retry.Hint(r.Class, response.Header, body, r.At)
	r.Answer = t.redactor.Head(string(body), redact.MaxText)
	return r
}

func (t *httpTransport) unanswered(r reply, class retry.Class, err error) reply {
	r.At, r.Class, r.Answer = time.Now(), class, t.redactor.Head(httpclient.WithoutURL(err).Error(), redact.MaxText)
	return r
}

// newRequest renders at send time, so that no secret and no expiry is ever stored.
func (t *httpTransport) newRequest(ctx context.Context, send outbox.Send, movedTo string, now time.Time) (*http.Request, error) {
	var body []byte
	var err error
	key := send.Alert.IdempotencyKey()
	if send.Refresh != nil {
		key = "refresh:" + rand.Text()
		body, err = t.format.Refresh(send.Refresh, now)
	} else {
		body, err = t.format.Render(messageOf(send, movedTo, now))
	}
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// With GetBody, the transport resends on a dead connection, which would be neither paced nor stored.
	request.GetBody = nil
	request.Header.Set("Content-Type", t.format.ContentType)
	request.Header.Set("User-Agent", t.userAgent)
	request.Header.Set("Idempotency-Key", key)
	return request, t.signer.sign(request.Header, key, body, now)
}
