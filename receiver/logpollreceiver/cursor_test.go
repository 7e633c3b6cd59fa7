package logpollreceiver

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

func TestWhereTheCursorMoves(t *testing.T) {
	start := time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)
	minute := func(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }
	for name, c := range map[string]struct {
		cursor, newest, want time.Time
		span                 time.Duration
	}{
		"to the newest row":              {minute(-30), minute(-5), minute(-5), 0},
		"never backwards":                {minute(-30), minute(-31), minute(-30), 0},
		"not when the clock steps back":  {minute(30), minute(-1), minute(30), 0},
		"no further behind than allowed": {minute(-90), time.Time{}, minute(-60), 2 * time.Hour},
		"to the end of a backlog window": {minute(-300), minute(-299), minute(-180), 2 * time.Hour},
	} {
		r, at := windowRules{overlap: time.Minute, lookback: time.Hour}, cursor{At: c.cursor}
		next, _ := r.advance(at, r.window(at, start, c.span), c.newest)
		assert.Equal(t, c.want, next.At, name)
	}
}

func TestRowsThatComeInEveryReplyAreEmittedOnceAndBlindNothing(t *testing.T) {
	bubble(t, func(r *harness) {
		core, logs := observer.New(zap.WarnLevel)
		r.settings.Logger = zap.New(core)
		rows := []any{row("future", ago(-1000*time.Hour)), row("ancient", ago(1000*time.Hour)), object{"message": "undated", "occurredAt": "2000-01-01 00:00:00"}}
		r.serve(func(w http.ResponseWriter, _ *http.Request) { send(w, rows) })
		r.start(endpoint)
		assert.Equal(r.t, ago(time.Hour), r.cursor())
		assert.Equal(r.t, ago(0), r.rows[2].Log.Timestamp().AsTime())
		assert.EqualValues(r.t, 1, r.lastPoll().RowsUndated)

		r.wait(24 * time.Hour)
		r.requireSuccess()
		assert.Equal(r.t, []string{"future", "ancient", "undated"}, r.messages())
		require.Equal(r.t, 1, logs.Len())
		assert.Contains(r.t, logs.All()[0].ContextMap()["error"], "set `timezone`")
	})
}

func TestIDsThatNoWindowCoversAreForgotten(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 3600, ago(0), 10*time.Second)
		r.boundedAPI(rows...)
		r.start(bounded + "interval: 1m")
		r.wait(10 * time.Hour)
		r.requireOnce(rows)
		assert.Less(r.t, r.receiver.state.seen.Len(), 240, "the rows of 40 minutes")
	})
}

func TestAFirstPollThatFailsForHoursLosesNothing(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 1, ago(59*time.Minute), 0)
		r.serve(text(http.StatusUnauthorized, ""))
		r.start(endpoint)
		r.wait(5 * time.Hour)
		r.gameAPI(rows...)
		r.crash(endpoint)
		r.requireOnce(rows)
	})
}

func TestWindowsShrinkUntilASlowAPICanAnswerThem(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 360, ago(time.Hour), 10*time.Second)
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			if found := asked(rows, req); len(found) > 50 {
				<-req.Context().Done()
			} else {
				time.Sleep(time.Duration(len(found)) * 150 * time.Millisecond)
				send(w, found)
			}
		})
		r.start(bounded)
		r.wait(35 * time.Minute)
		r.requireSuccess()
		r.requireOnce(rows)
	})
}

func TestAnotherSourceStartsAfreshAndAnotherCredentialDoesNot(t *testing.T) {
	const config = `
endpoint: https://reader:pass-1@api.example.invalid/errors?game=arena&api_key=key-1
headers: {Authorization: Bearer bearer-1, X-Scope-OrgID: tenant-a}
params: {from: "{{ .From }}", q: "{{ .Query }}", access_token: token-1, keyword: crash}
body: '{"level": "error", "apiKey": "body-1"}'
query: status:error`
	for old, keeps := range map[string]bool{
		"pass-1": true, "key-1": true, "bearer-1": true, "token-1": true, "body-1": true,
		"api.example": false, "/errors": false, "arena": false, "tenant-a": false, "crash": false, `"error`: false, "status:error": false,
	} {
		bubble(t, func(r *harness) {
			api := r.gameAPI(row("42", ago(time.Minute)))
			r.start(config)
			r.crash(strings.Replace(config, old, old+"2", 1))
			if keeps {
				assert.Equal(r.t, ago(2*time.Minute), api.Polls()[1], old)
				assert.Len(r.t, r.rows, 1, old)
				return
			}
			assert.Equal(r.t, ago(time.Hour), api.Polls()[1], old)
			require.Len(r.t, r.rows, 2, old)
			assert.NotEqual(r.t, r.rows[0].Text(record.UID), r.rows[1].Text(record.UID))
		})
	}
}

func TestRowsOfAFailedWindowAreRememberedThroughTheShorterOnesAfterIt(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 100, ago(time.Second), -5*time.Minute)
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			if len(r.requests) == 2 {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			time.Sleep(3 * time.Second) // too slow for the windows to grow again
			tokenAPI(rows, 50)(w, req)
		})
		r.start(tokens + "lookback: 10h\nmax_window: 10h\nretry_on_failure: {enabled: false}")
		r.wait(15 * time.Minute)
		r.requireSuccess()
		r.requireOnce(rows)
	})
}

func TestWindowsShrinkHoweverAnAPIRefusesALongOne(t *testing.T) {
	for name, refuse := range map[string]http.HandlerFunc{
		"a partial result": text(http.StatusOK, `{"rows": [], "timed_out": true}`),
		"a 400":            text(http.StatusBadRequest, "the query would read too many bytes"),
		"an error line":    text(http.StatusOK, "{\"rows\": []}\nthe query took too long"),
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r *harness) {
				rows := series("evt-", 60, ago(time.Hour), time.Minute)
				r.serve(func(w http.ResponseWriter, req *http.Request) {
					if len(asked(rows, req)) > 40 {
						refuse(w, req)
					} else {
						tokenAPI(rows, 100)(w, req)
					}
				})
				r.start(tokens + "fail_if: [timed_out]")
				r.wait(time.Hour)
				r.requireSuccess()
				r.requireOnce(rows)
			})
		})
	}
}
