package logpollreceiver

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// minSpan is as short as failures make a backlog's windows.
const minSpan = 15 * time.Second

// run is one poll, as it goes.
type run struct {
	console.Poll
	scheduled, deadline time.Time
	pages               int
	// timeErr says why the latest undated row is so.
	timeErr error
}

// poller reads from the cursor up to the present, window by window.
type poller struct {
	config *Config
	logger *zap.Logger
	source string
	reach  reach
	reader *reader
	state  *state

	// span is how far past the cursor the next window ends. It is zero if the API takes no end.
	span time.Duration
	// unfinished is the window in which the last poll ran out of pages or quota. Starting it afresh
	// would only run out at the same place.
	unfinished *pager
}

func (p *poller) poll(ctx context.Context, run *run) error {
	start, setBack := p.reach.resume(p.state.cursor.Get(), p.source, run.At)
	if setBack {
		p.unfinished = nil
		p.logger.Warn("The clock has been set back, and the cursor with it", zap.Time("cursor", start.At))
	}
	err := p.state.update(ctx, func() { p.state.cursor.Set(start) })
	for caughtUp := false; err == nil && !caughtUp; {
		pages, resumed := p.unfinished, p.unfinished != nil
		if p.unfinished = nil; !resumed {
			pages = newPager(p.config.Pagination, p.reach.window(p.state.cursor.Get(), run.At, p.span))
			p.reader.decoder.Restart()
		}
		if run.From.IsZero() {
			run.From = pages.window.from
		}
		run.To = pages.window.to

		began := time.Now()
		if err = p.readWindow(ctx, run, pages); err != nil {
			p.adapt(pages, asFailure(err))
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

func (p *poller) readWindow(ctx context.Context, run *run, pages *pager) error {
	// Some APIs refuse an empty window.
	for !pages.done() && (p.span == 0 || pages.window.from.Before(pages.window.to)) {
		if run.pages++; run.pages > pages.MaxPages {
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
	next, rotate := p.reach.advance(p.state.cursor.Get(), pages.window, pages.newest)
	return p.state.update(ctx, func() {
		p.state.cursor.Set(next)
		if rotate {
			p.state.seen.Rotate()
		}
	})
}

// adapt gives the next poll a better chance than this one had.
func (p *poller) adapt(pages *pager, f *failure) {
	switch {
	case f.class == backlog || f.class == retry.RateLimited:
		p.unfinished = pages
	case f.wantsLess() && p.span > 0:
		read := pages.window.to.Sub(p.state.cursor.Get().At)
		p.span = min(p.span, max(read/4, minSpan))
	}
}
