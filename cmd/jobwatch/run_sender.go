package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.opentelemetry.io/collector/config/configretry"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/plumbing/signing"
)

var checkInBackOff = retry.Policy{
	BackOffConfig: configretry.BackOffConfig{InitialInterval: 250 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 5 * time.Second},
	MaxHint:       10 * time.Second,
}

// sender posts one job's check-ins. Its errors never show the URL, which holds the ping key.
type sender struct {
	client *http.Client
	url    string
	// job is the URL's last segment: a name, or a UUID that stands for one.
	job    string
	query  url.Values
	secret *standardwebhooks.Webhook
}

// newSender adds the name, if there is one, to the URL from the named setting.
func newSender(setting, pingURL, name string) (*sender, error) {
	pingURL = strings.TrimSpace(pingURL)
	if err := httpclient.CheckURL(setting, pingURL); err != nil {
		return nil, err
	}
	u, _ := url.Parse(pingURL) // CheckURL has accepted it.
	u = u.JoinPath(url.PathEscape(name))
	job, _ := url.PathUnescape(path.Base(u.EscapedPath()))
	client := &http.Client{
		Timeout: 5 * time.Second,
		// A redirect would turn the POST into a GET.
		CheckRedirect: httpclient.NoRedirect,
	}
	return &sender{client: client, url: u.JoinPath(checkin.JSONSuffix).String(), job: job, query: u.Query()}, nil
}

// signWith takes the secret from the file if one is named. With neither, check-ins stay unsigned.
func (s *sender) signWith(secret, file string) (err error) {
	if file != "" {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		secret = string(content)
	} else if secret == "" {
		return nil
	}
	s.secret, err = signing.ParseSecret(secret)
	return err
}

// send tries at least once, and retries until the retrying context ends. An attempt under way finishes.
func (s *sender) send(retrying context.Context, c checkin.CheckIn) error {
	body, err := s.withOrigin(c).ToJSON()
	if err != nil {
		return err
	}
	id := c.RunID + "-" + string(c.Status)
	for failures := 1; ; failures++ {
		class, hint, err := s.attempt(id, body)
		if !class.Transient() {
			return err
		}
		select {
		case <-retrying.Done():
			return err
		case <-time.After(checkInBackOff.Wait(failures, hint)):
		}
	}
}

// withOrigin fills in what no flag gave. The URL's query is copied, as the receiver ignores it
// beside a signature.
func (s *sender) withOrigin(c checkin.CheckIn) checkin.CheckIn {
	setting := func(flag, name string) string {
		return strings.TrimSpace(cmp.Or(flag, s.query.Get(name), os.Getenv("JOBWATCH_"+strings.ToUpper(name))))
	}
	hostname, _ := os.Hostname() // The host is optional.
	c.Job, c.Create = s.job, s.query.Get("create") == "1"
	c.Game, c.Deployment, c.Host = setting(c.Game, "game"), setting(c.Deployment, "deployment"), cmp.Or(setting(c.Host, "host"), hostname)
	return c
}

func (s *sender) attempt(id string, body []byte) (class retry.Class, hint time.Duration, err error) {
	request, err := s.newRequest(id, body)
	if err != nil {
		return retry.Rejected, 0, httpclient.WithoutURL(err)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return retry.OfError(err), 0, httpclient.WithoutURL(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 300)) // The status says what matters.
	// 409 means that an earlier attempt was stored, though its answer was lost.
	class = retry.OfStatus(response.StatusCode)
	if class == retry.Delivered || response.StatusCode == http.StatusConflict {
		return retry.Delivered, 0, nil
	}
	reason := "the receiver answered " + response.Status
	// Only the receiver's own answers are shown: a proxy's error page may echo the URL.
	if response.Header.Get("Ping-Body-Limit") != "" {
		reason += fmt.Sprintf(": %q", answer)
	}
	return class, retry.Hint(class, response.Header, answer, time.Now()), errors.New(reason)
}

// newRequest signs each attempt anew, since a signature expires.
func (s *sender) newRequest(id string, body []byte) (*http.Request, error) {
	request, err := http.NewRequest(http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	if s.secret == nil {
		return request, nil
	}
	now := time.Now()
	signature, err := s.secret.Sign(id, now, body)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, err
}
