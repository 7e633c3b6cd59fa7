package logpollreceiver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/text/rows"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
	"github.com/jobwatch/jobwatch/internal/text/tmpl"
)

// variables are what a template can use.
type variables struct {
	From, To                  time.Time
	Query, Project, TimeField string
	StorageTier               string
	Token                     token
	Offset, Page, PageSize    int
}

// token is a JSON value of a reply, kept as text so that it goes back digit for digit.
type token string

// MarshalJSON serves {{ json .Token }}.
func (t token) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(t, "null")), nil }

// String serves {{ .Token }}.
func (t token) String() string {
	var text string
	if json.Unmarshal([]byte(t), &text) != nil {
		return string(t)
	}
	return text
}

type template = tmpl.Template[variables]

// requester makes the request for a page.
type requester struct {
	method, contentType string
	endpoint            *url.URL
	path, body          template
	params              map[string]template
	constants           variables
	zone                *time.Location
}

func newRequester(c *Config) (*requester, error) {
	r := &requester{
		method: c.Method, contentType: "application/json", params: map[string]template{},
		constants: variables{Query: c.Query, Project: c.Project, StorageTier: c.StorageTier, PageSize: c.Pagination.PageSize},
	}
	if path := rows.ParsePath(c.Mapping.Fields.Time); len(path) > 0 {
		r.constants.TimeField = strings.TrimPrefix(path[0], "_source.")
	}
	for name, value := range c.Client.Headers.Iter {
		if strings.EqualFold(name, "Content-Type") {
			r.contentType = string(value)
		}
	}
	var errs []error
	parse := func(key, text string, escape tmpl.Escape) template {
		parsed, err := tmpl.Parse[variables](text, escape)
		errs = append(errs, check.Key(key, err))
		return parsed
	}
	// net/url escapes the path and the query as a whole.
	r.path, r.body = parse("path", c.Path, tmpl.Plain), parse("body", c.Body, tmpl.For(r.contentType))
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		r.params[name] = parse("params."+name, string(c.Params[name]), tmpl.Plain)
	}
	var urlErr, zoneErr error
	r.endpoint, urlErr = url.Parse(c.Client.Endpoint)
	r.zone, zoneErr = schedule.Zone(c.Mapping.Timezone)
	if zoneErr != nil {
		r.zone = time.UTC // The mapping's Validate reports it.
	}
	return r, errors.Join(append(errs, httpclient.WithoutURL(urlErr))...)
}

func (r *requester) request(ctx context.Context, at pageRequest) (*http.Request, error) {
	v := r.constants
	v.From, v.To, v.Token, v.Offset, v.Page = at.from.In(r.zone), at.to.In(r.zone), at.token, at.offset, at.page
	address, body, err := r.render(v)
	if err != nil {
		return nil, fmt.Errorf("fill in the request: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, r.method, cmp.Or(at.link, address), strings.NewReader(body))
	if err != nil {
		return nil, httpclient.WithoutURL(err)
	}
	request.Header.Set("Accept", "application/json, application/x-ndjson;q=0.9, */*;q=0.1")
	if body != "" {
		request.Header.Set("Content-Type", r.contentType)
	}
	return request, nil
}

func (r *requester) render(v variables) (address, body string, err error) {
	fill := func(t template) string {
		text, renderErr := t.Render(v)
		err = errors.Join(err, renderErr)
		return text
	}
	u := *r.endpoint
	if path := strings.TrimPrefix(fill(r.path), "/"); path != "" {
		u.Path, u.RawPath = joinPath(u.Path, "/"+path), ""
	}
	params := url.Values{}
	for name, t := range r.params {
		if value := fill(t); value != "" {
			params.Set(name, value)
		}
	}
	// The endpoint's own query stays as it is written, but for the names that params sets.
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return pair == "" || params.Has(name)
	})
	if len(params) > 0 {
		pairs = append(pairs, params.Encode())
	}
	u.RawQuery = strings.Join(pairs, "&")
	body = fill(r.body)
	return u.String(), body, err
}

// joinPath appends path to base without repeating what they share, so /api/v2 and /api/v2/logs give
// /api/v2/logs. A single shared segment, such as /loki, is repeated: it is more likely a proxy's prefix.
func joinPath(base, path string) string {
	base = strings.TrimSuffix(base, "/")
	for start := strings.TrimSuffix(path, "/"); ; {
		if server, ok := strings.CutSuffix(base, start); ok {
			return server + path
		}
		start = start[:strings.LastIndexByte(start, '/')]
		if strings.Count(start, "/") < 2 {
			return base + path
		}
	}
}

// dependsOn reports whether a change to the variables changes the request.
func (r *requester) dependsOn(change func(*variables)) bool {
	v := r.constants
	address, body, _ := r.render(v)
	change(&v)
	otherAddress, otherBody, _ := r.render(v)
	return address != otherAddress || body != otherBody
}

func moveStart(v *variables)  { v.From = time.Unix(1e9, 0) }
func moveEnd(v *variables)    { v.To = time.Unix(1e9, 0) }
func moveOffset(v *variables) { v.Offset++ }
func turnPage(v *variables)   { v.Page++ }
func setToken(v *variables)   { v.Token = `"x"` }
