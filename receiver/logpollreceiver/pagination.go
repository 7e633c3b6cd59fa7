package logpollreceiver

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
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
	keys           sortKeys
}

// sortKeys finds where the next page of search_after begins. More rows may share the last key, so
// that is before it.
type sortKeys struct {
	last token
	// beforeLast is the latest key that differs from last, and beforeTie the latest whose first value does.
	beforeLast, beforeTie token
}

func (k *sortKeys) add(key token) {
	if key == "" || key == k.last {
		return
	}
	if firstValue(key) != firstValue(k.last) {
		k.beforeTie = k.last
	}
	k.beforeLast, k.last = k.last, key
}

func firstValue(key token) string {
	first, _, _ := strings.Cut(string(key), ",")
	return first
}

// resume relies on the later values of a key only where the first is the same in a whole page. They
// may be places in an index, which can move between two requests.
func (k *sortKeys) resume() token { return cmp.Or(k.beforeTie, k.beforeLast) }

// pager walks the pages of one window. It does no I/O.
type pager struct {
	Pagination
	window  window
	sortKey rows.Path
	// reached is the time of the newest row that is not past the window's end.
	reached time.Time
	// overshot means that a newest-first API has sent rows from well past that end.
	overshot bool
	// todo is a stack whose top is the next request.
	todo []pageRequest
	// skipped says which rows no request can reach. The rest of the window is still read.
	skipped error

	followed map[seen.ID]bool // links and tokens
	lastSum  uint64
}

func newPager(config Pagination, w window) *pager {
	first := pageRequest{from: w.from, to: w.to, page: config.FirstPage}
	p := &pager{Pagination: config, window: w, todo: []pageRequest{first}, followed: map[seen.ID]bool{}}
	if p.Type == bySearchAfter {
		p.sortKey = rows.ParsePath(p.Path)
	}
	return p
}

// note adds a row to its page.
func (p *pager) note(got *page, row *rows.Row) {
	got.rows++
	got.sum += row.Sum
	if p.sortKey != nil {
		got.keys.add(token(row.Find(p.sortKey).JSON()))
	}
	if row.TimeErr != nil {
		return
	}
	got.oldest, got.newest = agenda.Earliest(got.oldest, row.Time), agenda.Latest(got.newest, row.Time)
	// A row from the future says nothing of how far the source has come.
	if !row.Time.After(p.window.to) {
		p.reached = agenda.Latest(p.reached, row.Time)
	}
}

// isBehind reports whether a newest-first API that ignores its bounds has passed the window's start.
func (p *pager) isBehind(at time.Time) bool {
	return p.NewestFirst && !at.IsZero() && at.Before(p.window.from)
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
	p.todo = p.todo[:len(p.todo)-1]
	p.overshot = p.overshot || p.NewestFirst && got.newest.Sub(p.window.to) > time.Minute
	full := got.rows >= p.PageSize
	switch {
	case !got.newest.IsZero() && p.isBehind(got.newest.Add(time.Second)):
		// It takes a whole page, since a row may have a wrong date, and the order may hold only to the second.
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
		return p.searchAfter(at, got.keys)
	case p.Type == bySplit && full:
		return p.split(at, got)
	}
	return nil
}

func (p *pager) searchAfter(at pageRequest, keys sortKeys) error {
	if keys.last == "" {
		return fmt.Errorf("no row of a whole page has a sort key at %q (pagination.path)", p.Path)
	}
	at.token = keys.resume()
	if at.token == "" {
		at.token = keys.last
		p.skipped = fail(badPagination, fmt.Errorf(
			"a whole page has the same sort key at %q, and any further rows with it are skipped; raise pagination.page_size or sort by one more field", p.Path))
	}
	return p.follow(at)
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
func (p *pager) split(at pageRequest, got page) error {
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
		return nil
	}
	instant := at.from.UTC().Format(time.RFC3339Nano)
	if got.newest.Sub(got.oldest) > p.Precision || got.oldest.Sub(at.from).Abs() > p.Precision {
		return fmt.Errorf("asked for the instant %s, the API sent a full page of other times; does it read its bounds, to pagination.precision (now %v)?", instant, p.Precision)
	}
	p.skipped = fail(badPagination, fmt.Errorf(
		"the instant %s fills a reply, and any further rows of it are skipped; raise pagination.page_size (now %d) or narrow the query", instant, p.PageSize))
	return nil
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
