package consoleapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
)

const timeout = time.Minute

// Client calls a console.
type Client struct {
	base  *url.URL
	token string
	http  http.Client
}

// NewClient returns a client for host:port or a URL, which may have a user and a password. A token
// is sent as a bearer token.
func NewClient(address, token string) (*Client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	if err := httpclient.CheckURL("the console's address", address); err != nil {
		return nil, err
	}
	base, _ := url.Parse(address) // CheckURL has parsed it.
	return &Client{base: base, token: token, http: http.Client{
		Timeout: timeout,
		// A redirect would turn an action into a read.
		CheckRedirect: httpclient.NoRedirect,
	}}, nil
}

// Get reads from a path below [Prefix]. A refusal is an [*Error].
func Get[T any](ctx context.Context, c *Client, path string, query url.Values) (reply T, err error) {
	err = c.call(ctx, http.MethodGet, path, query, nil, &reply)
	return reply, err
}

// Post asks for the action at a path below [Prefix]. A refusal is an [*Error].
func Post[T any](ctx context.Context, c *Client, path string, request any) (reply T, err error) {
	body, err := json.Marshal(request)
	if err == nil {
		err = c.call(ctx, http.MethodPost, path, nil, bytes.NewReader(body), &reply)
	}
	return reply, err
}

func (c *Client) call(ctx context.Context, method, path string, query url.Values, body io.Reader, reply any) error {
	address := c.base.JoinPath(Prefix, path)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return httpclient.WithoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("reach the console at %s (is the collector running, with alert_console?): %w", c.base.Host, httpclient.WithoutURL(err))
	}
	defer response.Body.Close()

	decoder := json.NewDecoder(response.Body)
	if response.StatusCode == http.StatusOK {
		if err := decoder.Decode(reply); err != nil {
			return fmt.Errorf("%s does not answer as a jobwatch console does: %w", c.base.Host, err)
		}
		return nil
	}
	refusal := &Error{Status: response.StatusCode}
	if decoder.Decode(refusal) != nil || refusal.Message == "" {
		return fmt.Errorf("%s answered %s; is it a jobwatch console?", c.base.Host, response.Status)
	}
	return refusal
}
