package logpollreceiver

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

func TestAFailedPollHasItsClassAndCauseAndLeavesTheCursor(t *testing.T) {
	const aRow = `{"id": "evt-1", "occurredAt": "1999-12-31T23:59:00Z", "message": "alice fell"}`
	for name, c := range map[string]struct {
		api                  http.HandlerFunc
		class, cause, answer string
		retried              bool
		rows                 int
	}{
		"401":      {text(401, "expired"), "unauthorized", "the credential", "expired", false, 0},
		"403":      {text(403, ""), "unauthorized", "the credential", "", false, 0},
		"404":      {text(404, ""), "unauthorized", "check the endpoint", "", false, 0},
		"redirect": {http.RedirectHandler("https://login.example.invalid", http.StatusFound).ServeHTTP, "unauthorized", "redirects are not followed", "Found", false, 0},
		"400":      {text(400, "parse error at line 1"), "rejected", "400 Bad Request", "parse error at line 1", false, 0},
		"503":      {text(503, "busy"), "server_error", "503", "busy", true, 0},
		"429":      {text(429, ""), "rate_limited", "429", "", true, 0},
		"HTML":     {text(200, "<html>\nSign in</html>"), "bad_reply", "not valid JSON", "Sign in", false, 0},
		"cut JSON": {text(200, `{"rows": [`+aRow+`, {"id": `), "bad_reply", "unexpected EOF", "", false, 1},
		"no array": {text(200, `{"items": [`+aRow+`]}`), "bad_reply", `["items"]`, "", false, 0},
		"partial":  {text(200, `{"rows": [`+aRow+`], "shards": {"failed": 2}}`), "partial_result", "shards.failed", "2", true, 1},
		"broken stream": {func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set(brokenStream, "yes")
			text(200, `{"rows": [`+aRow+`]}`)(w, req)
		}, "network", "connection", "", true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r *harness) {
				origin := ago(time.Hour)
				r.serve(c.api)
				r.start(endpoint + "records: rows\nfail_if: [shards.failed]")
				r.wait(5 * time.Minute)

				poll, in := r.lastPoll(), r.checkIns[2]
				assert.Equal(r.t, c.class, poll.Class)
				assert.Contains(r.t, poll.Error, c.cause)
				assert.Contains(r.t, poll.Answer, c.answer)
				assert.Equal(r.t, c.retried, len(r.requests) > 1)
				assert.Equal(r.t, checkin.Failure, in.Status)
				assert.Equal(r.t, c.class, in.ErrorClass)
				assert.Contains(r.t, in.Output, c.cause)
				assert.Equal(r.t, origin, r.cursor())
				assert.Len(r.t, r.rows, c.rows)
				assert.False(r.t, r.host.Holds("alice"))
			})
		})
	}
}

func TestATransientErrorIsRetriedWithinThePoll(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 2, ago(time.Minute), time.Second)
		r.serve(text(http.StatusBadGateway, ""))
		r.start(endpoint)
		r.gameAPI(rows...)
		r.wait(2 * time.Second)
		r.requireOnce(rows)
		assert.Equal(r.t, []checkin.Status{checkin.Log, checkin.Start, checkin.Success}, r.statuses())
	})
}

func TestEvery5xxBut501And505IsRetried(t *testing.T) {
	for status := 500; status < 600; status++ {
		bubble(t, func(r *harness) {
			r.serve(text(status, ""))
			r.start(endpoint)
			r.gameAPI(row("evt-1", ago(time.Minute)))
			r.wait(2 * time.Second)
			assert.Equal(r.t, status != 501 && status != 505, len(r.rows) == 1, status)
		})
	}
}

func TestAnUnreadableRowIsOneFailureAndBlocksNoOther(t *testing.T) {
	bubble(t, func(r *harness) {
		at := ago(time.Minute)
		r.serve(text(http.StatusOK, fmt.Sprintf(`[{"id": 1, "occurredAt": %d, "message": "before"}, {"id": 2, "alice": Infinity},
			{"id": 3, "occurredAt": %d, "message": "after"}]`, at.Unix()-1, at.Unix())))
		r.start(endpoint)
		r.wait(3 * time.Hour)
		r.requireSuccess()
		require.Len(r.t, r.rows, 3)
		assert.Equal(r.t, "before unreadable_row after", r.rows[0].Message()+" "+r.rows[1].ErrorClass()+" "+r.rows[2].Message())
		assert.NotContains(r.t, r.rows[1].Message(), "alice")
		assert.Zero(r.t, r.receiver.Poller().Polls[0].RowsUndated)
	})
}

func TestAUsedUpQuotaIsWaitedOutBeforeItIsExceeded(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 2, ago(time.Minute), time.Second)
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", "20")
			tokenAPI(rows, 1)(w, req)
		})
		r.start(tokens)
		r.wait(time.Minute)
		r.requireOnce(rows)
		assert.GreaterOrEqual(r.t, r.requests[1].at.Sub(r.requests[0].at), 20*time.Second)
	})
}

func TestAnAnswerThatEchoesTheRequestLeaksNoSecret(t *testing.T) {
	bubble(t, func(r *harness) {
		core, logs := observer.New(zap.DebugLevel)
		r.settings.Logger = zap.New(core)
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			query := req.URL.Query()
			text(400, fmt.Sprint("refused ", req.URL.Path, " ", query.Get("k"), " ", query.Get("api_key"), " ", req.Header.Get("X-Mine"), " for bob@example.invalid"))(w, req)
		})
		r.start(`
endpoint: https://api.example.invalid/hushpathone/errors?k=hushquerytwo
params: {api_key: hushparam}
headers: {X-Mine: hushheaderfour}`)
		require.Contains(r.t, r.lastPoll().Answer, "refused")
		shown := fmt.Sprint(r.lastPoll(), r.checkIns, r.host.Status().Err())
		for _, entry := range logs.All() {
			shown += fmt.Sprint(entry.ContextMap())
		}
		for _, secret := range []string{"hush", "bob@"} {
			assert.NotContains(r.t, shown, secret)
			assert.False(r.t, r.host.Holds(secret))
		}
	})
}

func TestNoSecretLeaksWhereverItIsKept(t *testing.T) {
	for name, config := range map[string]string{
		"a parameter of any name": endpoint + "params: {code: hushhushhush}",
		"the path":                endpoint + "path: /hushhushhush/{{ .From.Unix }}",
		"the URL's user":          "endpoint: https://hushhushhush@api.example.invalid",
		"an authenticator":        endpoint,
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r *harness) {
				r.serve(func(w http.ResponseWriter, req *http.Request) {
					if config == endpoint {
						req.Header.Set("Authorization", "Bearer hushhushhush")
					}
					text(http.StatusUnauthorized, "hushhushhush has expired")(w, req)
				})
				r.start(config)
				assert.Equal(r.t, "[redacted] has expired", r.lastPoll().Answer)
			})
		})
	}
}
