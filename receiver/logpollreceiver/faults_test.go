package logpollreceiver

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
)

// Each test here is a fault that users of other pollers have reported. The one about Loki's streams
// is with the presets.

const (
	bounded = endpoint + `params: {from: "{{ .From }}", to: "{{ .To }}"}` + "\n"
	tokens  = endpoint + `
params: {from: "{{ .From }}", to: "{{ .To }}", token: "{{ .Token }}"}
records: rows
pagination: {type: token, path: next}
`
)

// between returns the rows from one time up to but not including another.
func between(rows []sample.Row, from, to time.Time) []sample.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(row sample.Row) bool { return row.OccurredAt.Before(from) || !row.OccurredAt.Before(to) })
}

func timeParam(req *http.Request, name string) time.Time {
	at, _ := time.Parse(time.RFC3339, req.URL.Query().Get(name))
	return at
}

func intParam(req *http.Request, name string) int {
	n, _ := strconv.Atoi(req.URL.Query().Get(name))
	return n
}

func asked(rows []sample.Row, req *http.Request) []sample.Row {
	return between(rows, timeParam(req, "from"), timeParam(req, "to"))
}

func slice[T any](all []T, offset, size int) []T {
	return all[min(offset, len(all)):min(offset+size, len(all))]
}

func (r *harness) boundedAPI(rows ...sample.Row) {
	r.serve(func(w http.ResponseWriter, req *http.Request) { send(w, asked(rows, req)) })
}

// tokenAPI serves rows in their order, with the next offset as its token.
func tokenAPI(rows []sample.Row, size int) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		all, offset := asked(rows, req), intParam(req, "token")
		reply := object{"rows": slice(all, offset, size)}
		if offset+size < len(all) {
			reply["next"] = offset + size
		}
		send(w, reply)
	}
}

func TestARowThatAppearsAfterItsWindowClosedIsEmittedOnce(t *testing.T) {
	bubble(t, func(r *harness) {
		late, newer := row("late", ago(time.Second)), row("newer", ago(time.Millisecond))
		r.boundedAPI(newer)
		r.start(bounded)
		r.boundedAPI(late, newer)
		r.wait(time.Hour)
		r.requireOnce([]sample.Row{late, newer})
	})
}

func TestEmptyPagesWithATokenDoNotEndTheWindow(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 5, ago(time.Minute), time.Second)
		pages := []object{{"rows": rows[:2], "next": 1}, {"rows": nil, "next": 2}, {"rows": rows[:0], "next": 3}, {"rows": rows[2:]}}
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			assert.Equal(r.t, ago(time.Hour), r.cursor())
			send(w, pages[intParam(req, "token")])
		})
		r.start(tokens)
		r.requireOnce(rows)
		assert.Equal(r.t, rows[4].OccurredAt, r.cursor())
	})
}

func TestARowOnTheCursorsOwnTimestampIsNotSkipped(t *testing.T) {
	for _, overlap := range []string{"1m", "0s"} {
		bubble(t, func(r *harness) {
			rows := series("evt-", 2, ago(1500*time.Microsecond), 0)
			api := r.gameAPI(rows[0])
			r.start(endpoint + "overlap: " + overlap)
			api.Add(rows[1])
			r.wait(3 * time.Hour)
			r.requireOnce(rows)
		})
	}
}

func TestAKillAfterTheFirstPageOfANewestFirstAPILosesNoOlderPage(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 100, ago(time.Second), -10*time.Second)
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			if intParam(req, "token") > 0 {
				<-req.Context().Done()
			}
			tokenAPI(rows, 25)(w, req)
		})
		r.start(tokens)
		require.Len(r.t, r.rows, 25)
		r.serve(tokenAPI(rows, 25))
		r.crash(tokens)
		r.requireOnce(rows)
	})
}

func TestWronglyDatedRowsAtTheEndOfAPageDoNotEndNewestFirstPaging(t *testing.T) {
	bubble(t, func(r *harness) {
		pages := [][]sample.Row{
			slices.Concat(series("newer-", 3, ago(time.Minute), -time.Second), series("misdated-", 2, ago(1000*time.Hour), -time.Second)),
			series("older-", 5, ago(2*time.Minute), -time.Second),
		}
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			if intParam(req, "token") == 0 {
				send(w, object{"rows": pages[0], "next": 1})
				return
			}
			send(w, object{"rows": pages[1]})
		})
		r.start(strings.Replace(tokens, "type: token", "type: token, newest_first: true", 1))
		r.requireOnce(slices.Concat(pages[0][:3], pages[1]))
	})
}

func TestEveryRequestOfAWindowHasTheSameBounds(t *testing.T) {
	bubble(t, func(r *harness) {
		rows, start := series("evt-", 10, ago(time.Hour), time.Second), ago(0)
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			time.Sleep(5 * time.Second)
			tokenAPI(rows, 2)(w, req)
		})
		r.start(tokens)
		r.wait(time.Minute)
		r.requireOnce(rows)
		for _, req := range r.requests {
			assert.Equal(r.t, []time.Time{start.Add(-time.Hour), start}, []time.Time{timeParam(req.Request, "from"), timeParam(req.Request, "to")})
		}
	})
}

func TestLargeNumbersStayExactAsIDsAndTokens(t *testing.T) {
	bubble(t, func(r *harness) {
		const config = endpoint + `
body: '{"after": {{ json .Token }}, "text": "{{ .Token }}"}'
records: rows
pagination: {type: token, path: next}`
		var bodies []string
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			bodies = append(bodies, string(body))
			if len(bodies)%2 == 1 {
				_, _ = io.WriteString(w, `{"next": 9007199254740993, "rows": [{"id": 9007199254740992}, {"id": 9007199254740993}]}`)
			}
		})
		r.start(config)
		r.crash(config)
		assert.Len(r.t, r.rows, 2)
		pair := []string{`{"after": null, "text": ""}`, `{"after": 9007199254740993, "text": "9007199254740993"}`}
		assert.Equal(r.t, slices.Concat(pair, pair), bodies)
	})
}

func TestNoRequestLeavesBeforeRetryAfterAndTheWindowThenCompletes(t *testing.T) {
	// A short wait is sat out within the poll. A long one spans polls, and a restart.
	for _, wait := range []time.Duration{30 * time.Second, 25 * time.Minute} {
		bubble(t, func(r *harness) {
			rows := series("evt-", 10, ago(time.Minute), time.Second)
			r.serve(func(w http.ResponseWriter, req *http.Request) {
				if len(r.requests) == 3 {
					w.Header().Set("Retry-After", fmt.Sprint(wait.Seconds()))
					w.WriteHeader(http.StatusTooManyRequests)
					return
				}
				tokenAPI(rows, 2)(w, req)
			})
			r.start(tokens + "interval: 5s")
			r.wait(time.Minute)
			if wait > time.Minute {
				assert.Equal(r.t, "rate_limited", r.lastPoll().Class)
				r.crash(tokens)
				r.wait(2 * wait)
			} else {
				assert.NotContains(r.t, r.statuses(), checkin.Failure)
				assert.Equal(r.t, r.requests[2].URL, r.requests[3].URL)
			}
			assert.GreaterOrEqual(r.t, r.requests[3].at.Sub(r.requests[2].at), wait)
			r.requireOnce(rows)
		})
	}
}

func TestTheOverlapRepeatsNothingAfterARestart(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 5, ago(30*time.Second), time.Second)
		r.gameAPI(rows...)
		r.start(endpoint)
		r.stop()
		r.start(endpoint)
		r.wait(10 * time.Minute)
		assert.Len(r.t, r.requests, 3)
		r.requireOnce(rows)
	})
}

func TestASlowServerHasOneRequestAtATimeAndASilentOneTimesOut(t *testing.T) {
	bubble(t, func(r *harness) {
		var inFlight atomic.Int32
		rows := series("evt-", 1, ago(time.Second), 0)
		r.serve(func(w http.ResponseWriter, _ *http.Request) {
			assert.EqualValues(r.t, 1, inFlight.Add(1))
			time.Sleep(3 * time.Second)
			inFlight.Add(-1)
			send(w, rows)
		})
		r.start(endpoint + "interval: 1s")
		r.wait(10 * time.Second)
		assert.Len(r.t, r.requests, 4)

		r.serve(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() })
		r.wait(time.Minute)
		assert.Equal(r.t, "timeout", r.lastPoll().Class)
		assert.InDelta(r.t, 8, r.lastPoll().Seconds, 0)
		assert.Equal(r.t, rows[0].OccurredAt, r.cursor())
	})
}

func TestEachPollHasAFreshAllowanceOfPages(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 10, ago(time.Minute), time.Second)
		r.serve(tokenAPI(rows, 1))
		r.start(tokens + "pagination::max_pages: 3")
		for _, want := range []int{3, 6, 9} {
			assert.Len(r.t, r.rows, want)
			assert.Equal(r.t, "backlog", r.lastPoll().Class)
			r.wait(10 * time.Minute)
		}
		r.requireOnce(rows)
		assert.Equal(r.t, rows[9].OccurredAt, r.cursor())
	})
}

func TestABacklogIsReadInBoundedWindowsEachCommittedBeforeTheNext(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 60, ago(10*time.Hour), 10*time.Minute)
		committed := ago(10 * time.Hour)
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			assert.Equal(r.t, committed, r.cursor())
			assert.Equal(r.t, committed.Add(2*time.Hour), timeParam(req, "to"))
			committed = timeParam(req, "to")
			send(w, asked(rows, req))
		})
		r.start(bounded + "lookback: 10h")
		assert.Len(r.t, r.requests, 5)
		r.requireOnce(rows)
	})
}

func TestIDsAreComparedAsTextOnly(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := []sample.Row{row("10", ago(time.Second)), row("9", ago(time.Second)), row("009", ago(time.Second))}
		r.gameAPI(rows...)
		r.start(endpoint)
		r.requireOnce(rows)
	})
}

func TestARepeatedTokenEndsThePagesAndIsReported(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 2, ago(time.Minute), time.Second)
		r.serve(func(w http.ResponseWriter, _ *http.Request) { send(w, object{"rows": rows, "next": "same"}) })
		r.start(tokens)
		assert.Len(r.t, r.requests, 2)
		assert.Contains(r.t, r.lastPoll().Error, "repeated")
		assert.Equal(r.t, ago(time.Hour), r.cursor())
		r.requireOnce(rows)
	})
}

func TestRowsThatAreRefusedOrNotStoredComeAgainAndHoldTheCursor(t *testing.T) {
	bubble(t, func(r *harness) {
		rows, origin := series("evt-", 3, ago(time.Minute), time.Second), ago(time.Hour)
		r.gameAPI(rows...)
		r.refuseWith(func(rec record.Record) error {
			if checkin.Is(rec) {
				return nil
			}
			return errors.New("queue is full")
		})
		r.start(endpoint)
		r.wait(5 * time.Minute)
		assert.Equal(r.t, "downstream", r.lastPoll().Class)

		host := r.host
		r.refuseWith(func(rec record.Record) error {
			if !checkin.Is(rec) {
				host.Fail(errors.New("disk is full"))
			}
			return nil
		})
		r.wait(20 * time.Minute)
		last := r.checkIns[len(r.checkIns)-1]
		assert.Equal(r.t, "storage", last.ErrorClass)
		assert.Equal(r.t, origin, last.Poll.Cursor)
		assert.Equal(r.t, "storage", r.lastPoll().Class)
		assert.NotContains(r.t, r.statuses(), checkin.Success)

		host.Fail(nil)
		r.wait(10 * time.Minute)
		r.requireSuccess()
		r.crash(endpoint)
		r.requireOnce(rows)
	})
}
