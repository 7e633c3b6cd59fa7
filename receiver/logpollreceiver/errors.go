package logpollreceiver

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/text/rows"
)

// The classes of error beside those of package retry.
const (
	badReply      retry.Class = "bad_reply"
	partialResult retry.Class = "partial_result"
	badPagination retry.Class = "pagination"
	backlog       retry.Class = "backlog"
	downstream    retry.Class = "downstream"
	storageFailed retry.Class = "storage"
)

// maxAnswer is how much of a failed answer is kept. More is read, so that a secret across the cut is whole.
const (
	maxAnswer  = 512
	answerRead = 8 << 10
)

// pollError is why a request or a poll failed. Its texts are not yet redacted.
type pollError struct {
	class     retry.Class
	err       error
	answer    string
	transient bool
}

func (f *pollError) Error() string { return f.err.Error() }
func (f *pollError) Unwrap() error { return f.err }

func fail(class retry.Class, err error) *pollError {
	return &pollError{class: class, err: err, transient: class.Transient() || class == partialResult}
}

// asPollError classes an error that has no class as a bad reply.
func asPollError(err error) *pollError {
	if f, ok := errors.AsType[*pollError](err); ok {
		return f
	}
	return fail(badReply, err)
}

// needsShorterWindow reports whether a shorter window might succeed. APIs refuse a long one in all these ways.
func (f *pollError) needsShorterWindow() bool {
	return slices.Contains([]retry.Class{retry.Timeout, retry.ServerError, retry.Rejected, partialResult, badReply}, f.class)
}

// concernsWindow reports whether another window might succeed.
func (f *pollError) concernsWindow() bool { return f.needsShorterWindow() || f.class == badPagination }

// during returns the error with the name of what failed.
func (f *pollError) during(operation string) *pollError {
	named := *f
	named.err = fmt.Errorf("%s: %w", operation, f.err)
	return &named
}

func networkError(err error) *pollError {
	class := retry.OfError(err)
	if class == retry.Timeout {
		return fail(class, errors.New("the API sent no whole answer within `timeout`"))
	}
	return fail(class, fmt.Errorf("the connection to the API failed: %w", httpclient.WithoutURL(err)))
}

func statusError(status int, answer []byte) *pollError {
	cause := ""
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		cause = ": the credential is missing, wrong or expired, or may not read these logs"
	case status == http.StatusNotFound || status == http.StatusGone:
		cause = ": check the endpoint"
	case status/100 == 3:
		cause = ": redirects are not followed, so the endpoint must be the final address"
	}
	f := fail(retry.OfStatus(status), fmt.Errorf("the API answered %s%s", strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status))), cause))
	f.answer = string(answer)
	return f
}

// checkComplete fails a reply that meets one of the conditions of `fail_if`.
func checkComplete(envelope rows.Envelope, conditions []string) error {
	for _, condition := range conditions {
		path, want, compares := strings.Cut(condition, "=")
		text := envelope.Find(rows.ParsePath(path)).Text()
		met := text == strings.TrimSpace(want)
		if !compares {
			met = !emptyValues[text]
		}
		if met {
			f := fail(partialResult, fmt.Errorf("the reply is not the whole result: it has %s", condition))
			f.answer = strings.TrimSpace(path) + ": " + text
			return f
		}
	}
	return nil
}

var emptyValues = map[string]bool{"": true, "false": true, "0": true, "[]": true, "{}": true}

// answerReader keeps the start of a body, and marks the errors that are the connection's.
type answerReader struct {
	body  io.Reader
	start []byte
}

func (a *answerReader) Read(p []byte) (int, error) {
	n, err := a.body.Read(p)
	a.start = append(a.start, p[:min(n, answerRead-len(a.start))]...)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, networkError(err)
	}
	return n, err
}

// withoutRows returns the start of a 200 that could not be read, less whatever may be rows.
func (a *answerReader) withoutRows() string {
	start := bytes.TrimLeft(a.start, "\ufeff \t\r\n")
	switch contentType := http.DetectContentType(start); {
	case strings.HasPrefix(contentType, "text/html"):
		return string(start)
	case strings.HasPrefix(contentType, "text/plain; charset=utf-8"):
		if end := bytes.IndexAny(start, "{[\r\n"); end >= 0 {
			start = start[:end]
		}
		return string(start)
	}
	return ""
}
