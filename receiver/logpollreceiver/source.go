package logpollreceiver

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
)

// tenantHeaders choose whose logs are read, in Loki and VictoriaLogs.
var tenantHeaders = []string{"x-scope-orgid", "accountid", "projectid"}

// credential matches the name and the value of a secret in a query, a form or JSON.
var credential = regexp.MustCompile(`(?i)((?:key|token|secret|pass(?:word|wd)?|pwd|auth(?:orization)?|sig(?:nature)?|credentials?|jwt)(?:=|"\s*:\s*))(?:"([^"]*)"|([^&\n,}]*))`)

// identify returns the identity of what the configuration reads, and the secrets that it holds.
//
// The identity is stored with the cursor and begins each event id. It leaves out credentials, so
// that they can be rotated, and what a preset fills in, so that a release can change that.
func identify(c *Config, endpoint *url.URL) (source string, secrets []string) {
	var preset Config
	if apply, ok := presets[c.Preset]; ok {
		apply(&preset)
	}
	var own, values []string
	for name, list := range endpoint.Query() {
		own = append(own, name+"="+strings.Join(list, " "))
	}
	for name, value := range c.Params {
		if value != preset.Params[name] {
			own = append(own, name+"="+string(value))
			values = append(values, string(value), url.QueryEscape(string(value)))
		}
	}
	for name, value := range c.Client.Headers.Iter {
		name = strings.ToLower(name)
		if slices.Contains(tenantHeaders, name) {
			own = append(own, name+"="+string(value))
		}
	}
	if c.StorageTier != "" {
		own = append(own, "storage_tier="+c.StorageTier)
	}
	slices.Sort(own)
	if c.Path != preset.Path {
		own, values = append(own, c.Path), append(values, strings.Split(c.Path, "/")...)
	}
	if c.Body != preset.Body {
		own = append(own, c.Body)
	}
	text := strings.Join(own, "\n")

	secrets = httpclient.Secrets(c.Client.Endpoint, c.Client, values...)
	for _, match := range credential.FindAllStringSubmatch(text, -1) {
		secrets = append(secrets, match[2]+match[3], url.QueryEscape(match[2]+match[3]))
	}
	parts := []string{
		strings.ToLower(endpoint.Host), strings.TrimSuffix(endpoint.Path, "/"), c.Project, c.Query,
		credential.ReplaceAllString(text, "$1"),
	}
	return fmt.Sprintf("%016x", xxhash.Sum64String(strings.Join(parts, "\x00"))), secrets
}
