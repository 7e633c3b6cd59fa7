package logpollreceiver

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/rows"
)

// The types of pagination.
const (
	byLink        = "link"
	byToken       = "token"
	byOffset      = "offset"
	byPage        = "page"
	bySearchAfter = "search_after"
	bySplit       = "split"
	noPages       = "none"
)

// maxCrowded is how many instants may each fill a page before the API is taken to ignore its bounds.
const maxCrowded = 10

// pageRequest is what differs between the requests of a poll.
type pageRequest struct {
	from, to     time.Time
	link         string
	token        token
	offset, page int
}

// page is what paging needs to know of a reply.
type page struct {
	url      *url.URL
	header   http.Header
	envelope rows.Envelope

	rows           int
	sum            uint64 // of its rows
	oldest, newest time.Time
	// lastKey is the last row's sort key, and resumeKey the one before it that differs.
	lastKey, resumeKey token
}

// add notes a row. key is where its sort key is, if it has one.
func (p *page) add(row *rows.Row, key rows.Path) {
	p.rows++
	p.sum += row.Sum
	if row.TimeErr == nil {
		p.newest = agenda.Latest(p.newest, row.Time)
		if p.oldest.IsZero() || row.Time.Before(p.oldest) {
			p.oldest = row.Time
		}
	}
	if len(key) > 0 {
		if value := token(row.Find(key).JSON()); value != p.lastKey {
			p.resumeKey, p.lastKey = p.lastKey, value
		}
	}
}

// pager walks the pages of one window. It does no I/O.
type pager struct {
	Pagination
	window window
	newest time.Time
	// todo is a stack whose top is the next request.
	todo []pageRequest
	// incomplete fails the window once the rest of it has been read.
	incomplete error
	crowded    int

	followed map[seen.ID]bool // links and tokens
	lastSum  uint64
}

func newPager(config Pagination, w window) *pager {
	first := pageRequest{from: w.from, to: w.to, page: config.FirstPage}
	return &pager{Pagination: config, window: w, todo: []pageRequest{first}, followed: map[seen.ID]bool{}}
}

func (p *pager) done() bool { return len(p.todo) == 0 }

func (p *pager) current() pageRequest { return p.todo[len(p.todo)-1] }

// isNumbered reports whether pages are asked for by an offset or a page number.
func (p *pager) isNumbered() bool { return p.Type == byOffset || p.Type == byPage }

// rereads reports whether a page may have rows of the one before.
func (p *pager) rereads() bool { return p.Type == bySplit || p.Type == bySearchAfter }

// repeats reports whether an API that counts pages has sent the last one again.
func (p *pager) repeats(got page) bool { return p.isNumbered() && got.rows > 0 && got.sum == p.lastSum }

// isPastTheEnd reports whether a status is some APIs' way to send the empty page after the last.
func (p *pager) isPastTheEnd(status int) bool {
	return p.isNumbered() && p.current().offset > 0 && (status == http.StatusNotFound || status == http.StatusRequestedRangeNotSatisfiable)
}

// turn replaces the current request with those that its reply calls for.
func (p *pager) turn(got page) error {
	at := p.current()
	p.todo, p.newest = p.todo[:len(p.todo)-1], agenda.Latest(p.newest, got.newest)
	full := got.rows >= p.PageSize
	switch {
	case p.Type == byLink:
		return p.followLink(at, got)
	case p.Type == byToken:
		at.token = token(got.envelope.Find(rows.ParsePath(p.Path)).JSON())
		if at.token != "" && at.token != "false" {
			return p.follow(at)
		}
	case p.repeats(got):
		if full {
			return fmt.Errorf("the API sent the same page twice; does it read the %s that it is sent?", p.Type)
		}
	case p.isNumbered() && got.rows > 0:
		// A short page is not the end, since a server may cap the size without saying so.
		at.offset, at.page, p.lastSum = at.offset+got.rows, at.page+1, got.sum
		p.todo = append(p.todo, at)
	case p.Type == bySearchAfter && full:
		// More rows may share the last key, so the next page starts before it.
		at.token = got.resumeKey
		if at.token == "" {
			return fmt.Errorf("a whole page has the same sort key at %q, or none; raise pagination.page_size or sort by one more field", p.Path)
		}
		return p.follow(at)
	case p.Type == bySplit && full:
		p.split(at, got)
	}
	return nil
}

func (p *pager) follow(next pageRequest) error {
	id := seen.IDOf(next.link + string(next.token))
	if p.followed[id] {
		return errors.New("the API repeated a next-page link or token, so its pages would never end")
	}
	p.followed[id] = true
	p.todo = append(p.todo, next)
	return nil
}

// split reads a stretch whose reply may be cut as several shorter ones. The rows only suggest where
// to divide it, so nothing depends on which of them the API left out.
func (p *pager) split(at pageRequest, got page) {
	cuts := []time.Time{got.oldest, got.oldest.Add(p.Precision)} // These isolate a crowded instant.
	if spread := got.newest.Sub(got.oldest); spread >= p.Precision {
		cuts = []time.Time{got.oldest.Add(p.Precision), got.newest}
	}
	parts := p.divide(at, cuts...)
	if len(parts) == 1 {
		parts = p.divide(at, at.from.Add(at.to.Sub(at.from)/2))
	}
	if len(parts) > 1 {
		p.todo = append(p.todo, parts...)
		return
	}
	p.incomplete = fmt.Errorf("the instant %s has more rows than one reply holds; raise pagination.page_size (now %d) or narrow the query",
		at.from.UTC().Format(time.RFC3339Nano), p.PageSize)
	p.crowded++
	if p.crowded == maxCrowded {
		p.todo = nil
	}
}

// divide returns the parts of a stretch between those of the ascending cuts that fall inside it,
// latest first.
func (p *pager) divide(at pageRequest, cuts ...time.Time) (parts []pageRequest) {
	for _, cut := range slices.Backward(cuts) {
		cut = cut.Truncate(p.Precision)
		if cut.After(at.from) && cut.Before(at.to) {
			parts = append(parts, pageRequest{from: cut, to: at.to, page: at.page})
			at.to = cut
		}
	}
	return append(parts, at)
}

func (p *pager) followLink(at pageRequest, got page) error {
	link := nextLink(got.header)
	if p.Path != "" {
		link = got.envelope.Find(rows.ParsePath(p.Path)).Text()
	}
	if link == "" {
		return nil
	}
	next, err := got.url.Parse(link)
	if err != nil || origin(next) != origin(got.url) {
		return errors.New("the next-page link leads to another origin, and is refused because the credential would go with it")
	}
	next.User = got.url.User
	at.link = next.String()
	return p.follow(at)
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
