// Package httpclient makes the collector's HTTP client safe for addresses that hold secrets.
package httpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/otel/trace/noop"
)

// New returns a client that follows no redirect, and that makes no spans, which would record the URL.
func New(ctx context.Context, config confighttp.ClientConfig, host component.Host, telemetry component.TelemetrySettings) (*http.Client, error) {
	telemetry.TracerProvider = noop.NewTracerProvider()
	client, err := config.ToClient(ctx, host.GetExtensions(), telemetry)
	if err != nil {
		return nil, fmt.Errorf("make the HTTP client: %w", WithoutURL(err))
	}
	client.CheckRedirect = NoRedirect
	return client, nil
}

// NoRedirect is an [http.Client]'s CheckRedirect. Following one would take the credentials to another
// host, and turn a POST into a GET.
func NoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// WithoutURL strips the URL that net/http puts in its errors.
func WithoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// CheckURL refuses anything but an HTTP address, without showing it.
func CheckURL(key, address string) error {
	if address == "" {
		return fmt.Errorf("%s is required (if it comes from an environment variable, is that set?)", key)
	}
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%s must be a URL that begins with http:// or https:// (it is not shown, since it may hold a secret)", key)
	}
	return nil
}

// Secrets lists the parts of a valid address and its headers that an answer must not echo.
// Each further value counts too, if it is long enough to be a secret.
func Secrets(address string, config confighttp.ClientConfig, further ...string) []string {
	const shortest = 8 // Shorter parts are words such as "api" and "Bearer".
	u, _ := url.Parse(address)
	password, _ := u.User.Password()
	secrets := []string{password}
	parts := append(strings.Split(u.Path, "/"), u.Path, u.EscapedPath(), u.RawQuery, u.User.Username())
	parts = append(parts, further...)
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}
	for _, value := range config.Headers.Iter {
		parts = append(parts, strings.Fields(string(value))...)
	}
	for _, part := range parts {
		if len(part) >= shortest {
			secrets = append(secrets, part)
		}
	}
	return secrets
}
