package logpollreceiver

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/rows"
)

func (p *pager) followLink(at pageRequest, got page) error {
	link := nextLink(got.header)
	if p.Path != "" {
		link = got.envelope.Find(rows.ParsePath(p.Path)).Text()
	}
	if link == "" {
		return nil
	}
	next, err := p.resolve(link, got.url)
	if err != nil {
		return err
	}
	at.link = next.String()
	return p.follow(at)
}

// resolve returns the address of the next page. It stays within the origin of the current one, since
// the credential goes with it. A server behind a proxy writes its links with another of its names.
func (p *pager) resolve(link string, current *url.URL) (*url.URL, error) {
	linked, err := current.Parse(link)
	if err != nil {
		return nil, errors.New("the next-page link is not a URL")
	}
	next := *current
	switch {
	case p.Param != "" && !linked.Query().Has(p.Param):
		return nil, fmt.Errorf("the next-page link has no parameter %q (pagination.param)", p.Param)
	case p.Param != "":
		query := next.Query()
		query.Set(p.Param, linked.Query().Get(p.Param))
		next.RawQuery = query.Encode()
	case origin(linked) == origin(current):
		next = *linked
		next.User = current.User
	case linked.Path == current.Path:
		next.RawQuery = linked.RawQuery
	default:
		return nil, errors.New("the next-page link leads to another origin and path, and is refused because the credential would go with it; " +
			"set pagination.param to take only its cursor")
	}
	return &next, nil
}

func origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

var (
	linkEntry = regexp.MustCompile(`<([^>]*)>((?:"[^"]*"|[^<"])*)`)
	relNext   = regexp.MustCompile(`(?i);\s*rel\s*=\s*(?:next(?:[\s;,]|$)|["'](?:[^"']*\s)?next[\s"'])`)
	noResults = regexp.MustCompile(`(?i);\s*results\s*=\s*"?false`) // Sentry links past its last page.
)

func nextLink(header http.Header) string {
	for _, entry := range linkEntry.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		if relNext.MatchString(entry[2]) && !noResults.MatchString(entry[2]) {
			return strings.TrimSpace(entry[1])
		}
	}
	return ""
}
