package logpollreceiver

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jobwatch/jobwatch/internal/testutil/sample"
)

// kinds are the configurations for an API that takes an end, and for one that does not.
var kinds = map[string]string{"with an end": bounded, "without an end": endpoint}

func forEachKind(t *testing.T, test func(r *harness, config string)) {
	for name, config := range kinds {
		t.Run(name, func(t *testing.T) { bubble(t, func(r *harness) { test(r, config) }) })
	}
}

// slowAPI shows the rows whose ids begin with "late" after a delay, and the others at once.
func slowAPI(delay time.Duration, rows ...[]sample.Row) http.HandlerFunc {
	all := slices.Concat(rows...)
	return func(w http.ResponseWriter, req *http.Request) {
		to := timeParam(req, "to")
		if to.IsZero() {
			to = ago(-1e4 * time.Hour)
		}
		send(w, slices.DeleteFunc(between(all, timeParam(req, "from"), to), func(row sample.Row) bool {
			age := time.Since(row.OccurredAt)
			return row.ID != "future" && age < 0 || strings.HasPrefix(row.ID, "late") && age < delay
		}))
	}
}

func (r *harness) rowsRead() (total int64) {
	for _, in := range r.checkIns {
		total += in.Poll.RowsRead
	}
	return total
}

func TestAFutureRowNeverMovesTheCursor(t *testing.T) {
	bubble(t, func(r *harness) {
		future, late := []sample.Row{row("future", ago(-365*24*time.Hour))}, series("late-", 5, ago(0), 5*time.Minute)
		r.serve(slowAPI(90*time.Second, future, late))
		r.start(endpoint + "interval: 10s\nrecheck_after: 0s")
		r.wait(30 * time.Minute)
		r.requireOnce(append(late, future...))
		assert.Equal(r.t, late[4].OccurredAt, r.cursor())
	})
}

func TestTheRowsOfANodeThatIsBehindAreFoundAndSayWhichOverlapCoversThem(t *testing.T) {
	forEachKind(t, func(r *harness, config string) {
		twoNodes := func(name string) []sample.Row {
			rows := slices.Concat(series(name, 720, ago(0), 5*time.Second), series("late-"+name, 720, ago(-time.Second), 5*time.Second))
			r.serve(slowAPI(90*time.Second, rows))
			return rows
		}
		rows := twoNodes("a")
		r.start(config)
		for range 20 {
			r.wait(7 * time.Minute)
			r.crash(config)
		}
		r.requireOnce(rows)
		late := r.receiver.Poller().Late
		require.NotNil(r.t, late)
		assert.InDelta(r.t, 87, late.Seconds, 3)
		assert.Positive(r.t, late.Rows)

		rows = append(rows, twoNodes("b")...)
		r.crash(fmt.Sprintf("%soverlap: %dm", config, late.OverlapMinutes))
		r.wait(2 * time.Hour)
		r.requireOnce(rows)
		assert.Nil(r.t, r.receiver.Poller().Late)
	})
}

func TestARowIsFoundIfItAppearsWithinRecheckAfter(t *testing.T) {
	for keys, found := range map[string]bool{"": true, "interval: 1m": true, "schedule: 0 * * * *": true, "overlap: 0s": true, "recheck_after: 0s": false} {
		forEachKind(t, func(r *harness, config string) {
			prompt, late := series("evt-", 240, ago(0), time.Minute), series("late-", 170, ago(0), time.Minute)
			r.serve(slowAPI(15*time.Minute, prompt, late))
			r.start(config + keys)
			r.wait(5 * time.Hour)
			if !found {
				late = nil
			}
			r.requireOnce(append(prompt, late...))
			assert.Equal(r.t, found, r.receiver.Poller().Late != nil, keys)
			r.wait(lateRowsShown)
			assert.Nil(r.t, r.receiver.Poller().Late, keys)
		})
	}
}

func TestRechecksAtMostDoubleTheRowsRead(t *testing.T) {
	for name, config := range kinds {
		for _, interval := range []string{"30s", "1m", "3m", "7m", "10m", "14m", "1h"} {
			read := func(keys string) (total int64) {
				bubble(t, func(r *harness) {
					rows := series("evt-", 1500, ago(0), 19*time.Second)
					r.serve(slowAPI(0, rows))
					r.start(config + "interval: " + interval + keys)
					r.wait(8 * time.Hour)
					r.requireOnce(rows)
					total = r.rowsRead()
				})
				return total
			}
			with, without := read(""), read("\nrecheck_after: 0s")
			t.Logf("%s, every %s: %.2f times the rows", name, interval, float64(with)/float64(without))
			assert.LessOrEqual(t, with, 2*without, "%s, every %s", name, interval)
		}
	}
}

func TestABacklogIsNotRechecked(t *testing.T) {
	forEachKind(t, func(r *harness, config string) {
		backlog, recent := series("old-", 500, ago(10*time.Hour), time.Minute), series("new-", 12, ago(time.Second), 10*time.Minute)
		r.serve(slowAPI(0, backlog, recent))
		r.start(config + "lookback: 10h")
		r.wait(2 * time.Hour)
		r.requireOnce(append(backlog, recent...))
		assert.Less(r.t, r.rowsRead(), int64(560))
	})
}

func TestARecheckThatFailsIsReportedAndHoldsUpNoNewRow(t *testing.T) {
	forEachKind(t, func(r *harness, config string) {
		rows := series("evt-", 300, ago(0), time.Minute)
		broken, mended := ago(-8*time.Minute), slowAPI(0, rows)
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			if timeParam(req, "from").Before(broken) && time.Since(broken) > 15*time.Minute {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			mended(w, req)
		})
		r.start(config)
		r.wait(time.Hour)
		assert.Contains(r.t, r.lastPoll().Error, "read again for late rows (recheck_after): the API answered 400")
		assert.GreaterOrEqual(r.t, len(r.rows), 60)
		r.wait(4 * time.Hour)
		r.requireSuccess()
		r.requireOnce(rows)
	})
}

func TestRowsTooManyToRememberAreNotReadAgain(t *testing.T) {
	forEachKind(t, func(r *harness, config string) {
		core, logs := observer.New(zap.WarnLevel)
		r.settings.Logger, r.idLimit = zap.New(core), 400
		rows := series("evt-", 3000, ago(0), time.Second)
		r.serve(slowAPI(0, rows))
		r.start(config + "interval: 1m")
		r.wait(2 * time.Hour)
		r.requireOnce(rows)
		assert.NotZero(r.t, logs.FilterMessageSnippet("too many rows to remember").Len())
	})
}
