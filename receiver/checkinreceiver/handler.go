package checkinreceiver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

// A refusal is an error with the status and the text that the sender gets.
type refusal struct {
	status int
	reason string
}

func (r refusal) Error() string { return r.reason }

func badRequest(err error) refusal { return refusal{http.StatusBadRequest, err.Error()} }

var (
	// The first three are worded as Healthchecks words them.
	errNotFound   = refusal{http.StatusNotFound, "not found"}
	errURLFormat  = refusal{http.StatusBadRequest, "invalid url format"}
	errUUIDFormat = refusal{http.StatusBadRequest, "invalid uuid format"}

	errMethod     = refusal{http.StatusMethodNotAllowed, "a ping must be a GET, HEAD, POST or PUT"}
	errBrokenBody = refusal{http.StatusRequestTimeout, "the body did not arrive whole"}
	errNotStored  = refusal{http.StatusServiceUnavailable, "not stored, try again"}

	refusalStatuses = []int{
		http.StatusBadRequest, http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusRequestTimeout, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusServiceUnavailable,
	}

	// answerHeaders are shared by all answers, and never changed.
	answerHeaders = http.Header{
		"Content-Type":    {"text/plain; charset=utf-8"},
		"Cache-Control":   {"max-age=0, no-cache, no-store, must-revalidate, private"},
		"Ping-Body-Limit": {strconv.Itoa(checkin.MaxOutput)},
	}
)

func (r *checkinReceiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	maps.Copy(w.Header(), answerHeaders)
	answer := "OK"
	if err := r.accept(req); err != nil {
		refused, ok := errors.AsType[refusal](err)
		if !ok {
			refused = errNotStored // The cause is in the log and the component's status.
		}
		r.countRefusals(req.Context(), refused.status, 1)
		w.Header().Set("X-Content-Type-Options", "nosniff") // The reason may quote the request.
		w.WriteHeader(refused.status)
		answer = refused.reason
	}
	_, _ = io.WriteString(w, answer) // A sender that has gone will retry.
}

// accept returns nil once the request's check-in is stored.
func (r *checkinReceiver) accept(req *http.Request) error {
	to, found := r.router.find(req.URL)
	if !found {
		return errNotFound
	}
	now := time.Now()
	c, signed, err := r.read(req, to, now)
	if err != nil {
		return err
	}
	if !signed && r.signatures.requiredOf(to.job) {
		return errUnsigned
	}

	messageID := req.Header.Get(messageIDHeader)
	// A job may have two URLs, so a replay is known by the signed body alone.
	asSigned := c
	c.Job, c.Game = r.router.withoutCredentials(to.job), cmp.Or(to.game, c.Game)
	c.Output = r.router.withoutCredentials(c.Output)
	if err := errors.Join(checkLabels(&c), checkLabel(standardwebhooks.HeaderWebhookID, messageID)); err != nil {
		return badRequest(err)
	}
	c.ID = identify(&c, messageID)

	if signed {
		return r.replays.once(req.Context(), identify(&asSigned, messageID), func() error { return r.store(req.Context(), &c) })
	}
	return r.store(req.Context(), &c)
}

var messageIDHeader = http.CanonicalHeaderKey(standardwebhooks.HeaderWebhookID)

func (r *checkinReceiver) read(req *http.Request, to route, now time.Time) (c checkin.CheckIn, signed bool, err error) {
	switch req.Method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut:
	default: // A browser's preflight must not pass for a good run.
		return c, false, errMethod
	}
	if to.suffix != checkin.JSONSuffix {
		c, err = readPing(req, to, now)
		return c, false, err
	}
	body, err := readJSONBody(req)
	if err != nil {
		return c, false, err
	}
	if signed, err = r.signatures.verify(body, req.Header); err != nil {
		return c, false, err
	}
	c, err = readJSON(body, req.URL, to, signed, now)
	return c, signed, err
}

func (r *checkinReceiver) countRefusals(ctx context.Context, status int, n int64) {
	r.telemetry.CheckinRefusals.Add(ctx, n, metric.WithAttributes(attribute.Stringer("receiver", r.settings.ID), attribute.Int("status", status)))
}
