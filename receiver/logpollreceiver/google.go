package logpollreceiver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"go.opentelemetry.io/collector/component"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

const readLogsScope = "https://www.googleapis.com/auth/logging.read"

// serviceAccount gets Google's access tokens with the key in a file. It looks nowhere else for one.
type serviceAccount struct {
	file   string
	client *http.Client
	token  *oauth2.Token
}

// newServiceAccount keeps the proxy, the TLS settings and the timeout, and leaves out what is meant for the API alone.
func newServiceAccount(ctx context.Context, c *Config, host component.Host, telemetry component.TelemetrySettings) (*serviceAccount, error) {
	config := c.Client
	config.Headers, config.Compression = nil, ""
	client, err := httpclient.New(ctx, config, host, telemetry)
	return &serviceAccount{file: c.CredentialsFile, client: client}, err
}

func (a *serviceAccount) authorize(ctx context.Context, request *http.Request) error {
	if !a.token.Valid() {
		if err := a.renew(ctx); err != nil {
			return err.during("get a token for credentials_file")
		}
	}
	a.token.SetAuthHeader(request)
	return nil
}

// renew reads the file each time, so that its key can be rotated.
func (a *serviceAccount) renew(ctx context.Context) *pollError {
	key, err := readKey(a.file)
	if err != nil {
		return fail(retry.Unauthorized, err)
	}
	a.token, err = key.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, a.client)).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		f := statusError(refusal.Response.StatusCode, refusal.Body)
		if f.class == retry.Rejected {
			f.class = retry.Unauthorized // A revoked key gets a 400.
		}
		return f
	}
	if err != nil {
		return fail(retry.Network, err)
	}
	return nil
}

// dropToken has the next request get a new token, since the API has refused this one.
func (a *serviceAccount) dropToken() { a.token = nil }

func readKey(path string) (*jwt.Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var key struct {
		Type       string `json:"type"`
		Email      string `json:"client_email"`
		ID         string `json:"private_key_id"`
		PrivateKey string `json:"private_key"`
		TokenURI   string `json:"token_uri"`
	}
	// The decoder's error could quote the key.
	if json.Unmarshal(data, &key) != nil || key.Type != "service_account" || key.Email == "" || key.PrivateKey == "" {
		return nil, fmt.Errorf(`%s is not the JSON key of a service account, with "type": "service_account", client_email and private_key`, path)
	}
	return &jwt.Config{
		Email: key.Email, PrivateKeyID: key.ID, PrivateKey: []byte(key.PrivateKey), TokenURL: key.TokenURI, Scopes: []string{readLogsScope},
	}, httpclient.CheckURL("its token_uri", key.TokenURI)
}

func (c *Config) validateCredentials() error {
	if c.CredentialsFile == "" {
		return nil
	}
	hasOther := c.Client.Auth.HasValue()
	for name := range c.Client.Headers.Iter {
		hasOther = hasOther || strings.EqualFold(name, "Authorization")
	}
	switch {
	case c.Preset != "gcp":
		return errors.New("credentials_file needs preset: gcp")
	case hasOther:
		return errors.New("credentials_file takes the place of `auth` and of an Authorization header; set only one of them")
	}
	_, err := readKey(c.CredentialsFile)
	return check.Key("credentials_file", err)
}
