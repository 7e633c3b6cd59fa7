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

	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/format"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxAnswer is how much of an answer is read.
const maxAnswer = 64 << 10

// sender makes requests and classes their answers. It keeps no state.
type sender struct {
	client    *http.Client
	address   string
	userAgent string
	format    format.Format
	signer    signer
	// redactor also knows the destination's secrets, which an answer or an error may echo.
	redactor redact.Redactor
}

// reply is a request's result, and the recipient's new name if the answer gave one.
type reply struct {
	outbox.Result
	movedTo string
}

func newSender(config *DestinationConfig, redactor redact.Redactor, userAgent string) (*sender, error) {
	f, formatErr := config.format()
	signer, signerErr := newSigner(config.SigningSecrets)
	address, urlErr := url.Parse(config.address())
	if err := errors.Join(formatErr, signerErr, httpclient.WithoutURL(urlErr)); err != nil {
		return nil, err
	}
	if f.Address != nil {
		f.Address(address)
	}
	secrets := append(httpclient.Secrets(config.address(), config.Client), address.Hostname(), trimmed(config.RoutingKey))
	return &sender{
		address: address.String(), userAgent: cmp.Or(f.UserAgent, userAgent),
		format: f, signer: signer, redactor: redactor.Knowing(secrets...),
	}, nil
}

func (s *sender) send(ctx context.Context, send outbox.Send, movedTo string) reply {
	r := reply{Result: outbox.Result{Send: send, Began: time.Now()}}
	request, err := s.newRequest(ctx, send, movedTo, r.Began)
	if err != nil {
		return s.unanswered(r, retry.Rejected, err)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return s.unanswered(r, retry.OfError(err), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil && s.format.Classify != nil && retry.OfStatus(response.StatusCode) == retry.Delivered {
		return s.unanswered(r, retry.OfError(err), err) // The lost body may have held a failure.
	}

	verdict := s.format.Judge(response.StatusCode, body)
	r.At, r.Class, r.Status, r.movedTo = time.Now(), verdict.Class, response.StatusCode, verdict.MovedTo
	r.Hint = retry.Hint(r.Class, response.Header, body, r.At)
	r.Answer = s.redactor.Head(string(body), redact.MaxText)
	return r
}

func (s *sender) unanswered(r reply, class retry.Class, err error) reply {
	r.At, r.Class, r.Answer = time.Now(), class, s.redactor.Head(httpclient.WithoutURL(err).Error(), redact.MaxText)
	return r
}

// newRequest renders at send time, so that no secret and no expiry is ever stored.
func (s *sender) newRequest(ctx context.Context, send outbox.Send, movedTo string, now time.Time) (*http.Request, error) {
	var body []byte
	var err error
	key := send.Alert.IdempotencyKey()
	if send.Refresh != nil {
		key = "refresh:" + rand.Text()
		body, err = s.format.Refresh(send.Refresh, now)
	} else {
		body, err = s.format.Render(format.Message{
			Alert: send.Alert, Unannounced: send.Unannounced, Replaced: send.Replaced, Page: send.Page, SentAt: now, MovedTo: movedTo,
		})
	}
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// With GetBody, the transport resends on a dead connection, which would be neither paced nor stored.
	request.GetBody = nil
	request.Header.Set("Content-Type", s.format.ContentType)
	request.Header.Set("User-Agent", s.userAgent)
	request.Header.Set("Idempotency-Key", key)
	return request, s.signer.sign(request.Header, key, body, now)
}
