package logpollreceiver

import (
	"cmp"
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

// cover adds a window to the stretch that the poll has asked for. One that is only a recheck lies apart from it.
func (r *run) cover(w window) {
	if !w.isOnlyRecheck() {
		r.From, r.To = cmp.Or(r.From, w.from), w.to
	}
}

// poller reads from the cursor up to the present, window by window.
type poller struct {
	config  *Config
	logger  *zap.Logger
	source  string
	windows windowRules
	reader  *reader
	state   *state

	// span is how far past the cursor the next window ends, and recheckSpan how long the next recheck
	// is. They are zero if the API takes no end.
	span, recheckSpan time.Duration
	// ignoresEnd means that the API is sent an end, and has been seen to ignore it.
	ignoresEnd bool
	// unfinished is the window in which the last poll ran out of pages or quota. Starting it afresh
	// would only run out at the same place.
	unfinished *pager
}

func (p *poller) poll(ctx context.Context, run *run) error {
	err := p.begin(ctx)
	// Neither of these keeps the poll from reading on, and each fails it at its end.
	var recheckErr, skipped error
	for caughtUp := false; err == nil && !caughtUp; {
		pages, resumed := p.unfinished, p.unfinished != nil
		p.unfinished = nil
		if !resumed {
			pages = newPager(p.config.Pagination, p.nextWindow(run, recheckErr == nil))
			p.reader.decoder.Restart()
		}
		run.cover(pages.window)

		err = p.readWindow(ctx, run, pages)
		switch {
		case err == nil:
			err = p.commit(ctx, pages)
			skipped = cmp.Or(skipped, pages.skipped)
			caughtUp = !resumed && !pages.window.isBacklog()
		case pages.window.isRecheck() && asPollError(err).concernsWindow() && ctx.Err() == nil:
			run.From = time.Time{}
			recheckErr = asPollError(err).during("read again for late rows (recheck_after)")
			err = p.state.update(ctx, func(time.Time) { p.state.cursor.Set(p.windows.afterFailedRecheck(p.state.cursor.Get())) })
		}
	}
	return cmp.Or(err, recheckErr, skipped)
}

// nextWindow puts a recheck first, so that it has caught up before a backlog takes it along.
func (p *poller) nextWindow(run *run, mayRecheck bool) window {
	position := p.state.cursor.Get()
	recheck, due := p.windows.boundedRecheck(position, p.recheckSpan)
	if p.span == 0 || p.ignoresEnd {
		recheck, due = p.windows.openRecheck(position, p.span, run.deadline.Sub(run.scheduled))
	}
	if due && mayRecheck {
		return recheck
	}
	return p.windows.window(position, position.PolledAt, p.span)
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

// readWindow reads a window, and fits the next one to how that went.
func (p *poller) readWindow(ctx context.Context, run *run, pages *pager) error {
	w, began := pages.window, time.Now()
	span, start := &p.span, p.state.cursor.Get().At
	if w.isOnlyRecheck() {
		span, start = &p.recheckSpan, w.from
	}
	err := p.readPages(ctx, run, pages)
	p.ignoresEnd = p.ignoresEnd || pages.overshot
	if err == nil {
		if time.Since(began) < p.config.Client.Timeout/4 {
			*span = min(2**span, p.config.MaxWindow)
		}
		return nil
	}
	switch f := asPollError(err); {
	case f.class == backlog || f.class == retry.RateLimited:
		p.unfinished = pages
	case f.needsShorterWindow():
		*span = min(*span, max(w.to.Sub(start)/4, minSpan))
	}
	return err
}

func (p *poller) readPages(ctx context.Context, run *run, pages *pager) error {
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
	return nil
}

// commit moves the cursor. A kill before it reads the window again, and finds its ids stored.
func (p *poller) commit(ctx context.Context, pages *pager) error {
	return p.state.update(ctx, func(time.Time) {
		next, rotate := p.windows.advance(p.state.cursor.Get(), pages.window, pages.reached)
		p.state.cursor.Set(next)
		if rotate {
			p.state.seen.Rotate()
		}
	})
}
