package logpollreceiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/text/rows"
)

const (
	maxReplySize = 1 << 30
	maxHint      = time.Hour
)

// reader fetches pages and hands their rows to the emitter.
type reader struct {
	client    *http.Client
	requester *requester
	decoder   *rows.Decoder
	emitter   *emitter
	policy    retry.Policy
	failIf    []string
	account   *serviceAccount // nil without `credentials_file`
	// asked has a value when someone wants a poll now, which cuts a backoff short.
	asked <-chan struct{}
	// onWait is told of each wait before a request, and of the zero wait once the page is read or given up.
	onWait func(wait)

	// pausedUntil is the end of the wait that the API asked for. It outlasts a poll.
	pausedUntil time.Time
	// credential is the last one sent. An authenticator's is not in the configuration, and may be echoed too.
	credential string
}

// wait is the time before a request. It has an error if that is a retry.
type wait struct {
	until    time.Time
	failures int
	err      error
}

// read returns the pager's current page once its rows are accepted, trying again while that may help.
func (r *reader) read(ctx context.Context, run *run, p *pager) (page, error) {
	giveUp := time.Now().Add(r.policy.MaxElapsedTime)
	if r.policy.MaxElapsedTime == 0 {
		giveUp = giveUp.Add(2 * maxHint)
	}
	if r.pausedUntil.After(giveUp) {
		return page{}, fail(retry.RateLimited, fmt.Errorf("the API asked for no request before %s", r.pausedUntil.UTC().Format(time.RFC3339)))
	}
	defer r.onWait(wait{})
	next := wait{until: r.pausedUntil}
	for failures := 1; ; failures++ {
		r.onWait(next)
		if err := r.sleepUntil(ctx, next.until); err != nil {
			return page{}, err
		}
		got, err := r.attempt(ctx, run, p)
		if err == nil {
			return got, nil
		}
		// Backing off ends where the next poll takes over. A wait that the API names may run past that.
		next = wait{until: r.pausedUntil, failures: failures, err: err}
		if now := time.Now(); !next.until.After(now) {
			next.until = now.Add(r.policy.Wait(failures, 0))
			if next.until.After(run.deadline) {
				return got, err
			}
		}
		if !r.policy.Enabled || !asPollError(err).transient || next.until.After(giveUp) {
			return got, err
		}
	}
}

func (r *reader) attempt(ctx context.Context, run *run, p *pager) (page, error) {
	request, err := r.requester.request(ctx, p.current())
	if err != nil {
		return page{}, fail(retry.Rejected, err)
	}
	if r.account != nil {
		if err := r.account.authorize(ctx, request); err != nil {
			return page{}, err
		}
	}
	response, err := r.client.Do(request)
	if err != nil {
		return page{}, networkError(err)
	}
	defer response.Body.Close()
	_, r.credential, _ = strings.Cut(response.Request.Header.Get("Authorization"), " ")

	got := page{url: request.URL, header: response.Header}
	if class := retry.OfStatus(response.StatusCode); class != retry.Delivered {
		answer, _ := io.ReadAll(io.LimitReader(response.Body, answerRead)) // The status says enough.
		if p.isPastTheEnd(response.StatusCode) {
			return got, nil
		}
		if response.StatusCode == http.StatusUnauthorized && r.account != nil {
			r.account.dropToken()
		}
		if class.Transient() || response.StatusCode == http.StatusForbidden {
			r.notePause(class, response.Header, answer)
		}
		return got, statusError(response.StatusCode, answer)
	}
	r.notePause(retry.Delivered, response.Header, nil)

	if p.rereads() {
		r.decoder.Restart()
	}
	if err = r.decode(ctx, run, p, response.Body, &got); err != nil {
		r.decoder.Undo()
	}
	return got, err
}

// decode hands on the rows of a reply. Those of one that is cut, broken or partial count too, and the
// window still fails.
func (r *reader) decode(ctx context.Context, run *run, p *pager, body io.Reader, got *page) (err error) {
	r.emitter.window = p.window
	r.emitter.begin()
	answer := &answerReader{body: body}
	got.envelope, err = r.decoder.Decode(answer, func(row *rows.Row) error {
		p.note(got, row)
		if p.isBehind(row.Time) {
			return nil
		}
		return r.emitter.add(ctx, run, row)
	})
	switch {
	case errors.Is(err, rows.ErrTooLarge) && p.Type == bySplit && p.current().to.Sub(p.current().from) > p.Precision:
		got.rows = p.PageSize // Counting the page as full has the pager split it.
		return nil
	case err != nil:
		f := asPollError(err)
		if f.class == badReply {
			f.answer = answer.withoutRows()
		}
		err = f
	default:
		err = checkComplete(got.envelope, r.failIf)
	}
	if p.repeats(*got) {
		return err
	}
	run.RowsRead += int64(got.rows)
	return cmp.Or(r.emitter.flush(ctx, run), err)
}

// notePause keeps the wait that a reply asks for.
func (r *reader) notePause(class retry.Class, header http.Header, answer []byte) {
	now := time.Now()
	if hint := retry.Hint(class, header, answer, now); r.policy.Obeys(hint) {
		r.pausedUntil = now.Add(r.policy.Wait(0, hint))
	}
}

// sleepUntil wakes early for someone who asks, unless it is the API that wants the wait.
func (r *reader) sleepUntil(ctx context.Context, at time.Time) error {
	asked := r.asked
	if r.pausedUntil.After(time.Now()) {
		asked = nil
	}
	if wait := time.Until(at); wait > 0 {
		select {
		case <-ctx.Done():
		case <-asked:
		case <-time.After(wait):
		}
	}
	return ctx.Err()
}
