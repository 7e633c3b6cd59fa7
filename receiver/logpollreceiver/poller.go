package logpollreceiver

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// minSpan is the shortest that a window becomes after failed polls.
const minSpan = 15 * time.Second

// run is one poll, as it goes.
type run struct {
	console.Poll
	scheduled, deadline time.Time
	pages               int
	// timeErr says why the time of the latest undated row could not be read.
	timeErr error
}

// poller reads from the cursor up to the present, window by window.
type poller struct {
	config  *Config
	logger  *zap.Logger
	source  string
	windows windowRules
	reader  *reader
	state   *state

	// span is how far past the cursor the next window ends. It is zero if the API takes no end.
	span time.Duration
	// unfinished is the window in which the last poll ran out of pages or quota. Starting it afresh
	// would only run out at the same place.
	unfinished *pager
}

func (p *poller) poll(ctx context.Context, run *run) error {
	err := p.begin(ctx)
	for caughtUp := false; err == nil && !caughtUp; {
		pages, resumed := p.unfinished, p.unfinished != nil
		p.unfinished = nil
		if !resumed {
			position := p.state.cursor.Get()
			pages = newPager(p.config.Pagination, p.windows.window(position, position.PolledAt, p.span))
			p.reader.decoder.Restart()
		}
		if run.From.IsZero() {
			run.From = pages.window.from
		}
		run.To = pages.window.to

		began := time.Now()
		if err = p.readWindow(ctx, run, pages); err != nil {
			p.adapt(pages, asPollError(err))
			return err
		}
		if time.Since(began) < p.config.Client.Timeout/4 {
			p.span = min(2*p.span, p.config.MaxWindow)
		}
		err = p.commit(ctx, pages)
		caughtUp = !resumed && !pages.window.isBacklog()
	}
	return err
}

// begin stores the cursor from which this poll reads.
func (p *poller) begin(ctx context.Context) error {
	return p.state.update(ctx, func(now time.Time) {
		if p.state.status.Get().SetBack {
			p.state.rewind(now.UTC())
			p.unfinished = nil
			p.logger.Warn("The clock has been set back, and the cursor with it", zap.Time("cursor", p.state.cursor.Get().At))
		}
		p.state.cursor.Set(p.windows.resume(p.state.cursor.Get(), p.source, now.UTC()))
	})
}

func (p *poller) readWindow(ctx context.Context, run *run, pages *pager) error {
	// Some APIs refuse an empty window.
	for !pages.done() && (p.span == 0 || pages.window.from.Before(pages.window.to)) {
		run.pages++
		if run.pages > pages.MaxPages {
			return fail(backlog, fmt.Errorf("rows are still waiting after %d pages (pagination.max_pages); the next poll goes on from there", pages.MaxPages))
		}
		got, err := p.reader.read(ctx, run, pages)
		if err != nil {
			return err
		}
		if err := pages.turn(got); err != nil {
			return fail(badPagination, err)
		}
	}
	if pages.incomplete != nil {
		return fail(badPagination, pages.incomplete)
	}
	return nil
}

// commit moves the cursor. A kill before it reads the window again, and finds its ids stored.
func (p *poller) commit(ctx context.Context, pages *pager) error {
	next, rotate := p.windows.advance(p.state.cursor.Get(), pages.window, pages.newest)
	return p.state.update(ctx, func(time.Time) {
		p.state.cursor.Set(next)
		if rotate {
			p.state.seen.Rotate()
		}
	})
}

// adapt prepares the poll after a failed one: it goes on with the same window, or reads a shorter one.
func (p *poller) adapt(pages *pager, f *pollError) {
	switch {
	case f.class == backlog || f.class == retry.RateLimited:
		p.unfinished = pages
	case f.needsShorterWindow() && p.span > 0:
		read := pages.window.to.Sub(p.state.cursor.Get().At)
		p.span = min(p.span, max(read/4, minSpan))
	}
}
