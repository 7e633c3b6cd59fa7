package promise

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func chatAndPager() []*destination {
	return []*destination{{name: "chat", format: chat}, {name: "pager", format: pager}}
}

// loseTheDatabase has 30 jobs fail, each in the same way.
func loseTheDatabase(w *world) {
	for i := range 30 {
		w.sendEach(jobFails(fmt.Sprint("job-", i), fmt.Sprintf("dial db:%d: connection refused", 5400+i)).with(pairs{"job.every": "24h"}))
	}
}

func TestADifferentFaultInAnOutageIsAPageOfItsOwn(t *testing.T) {
	all := chatAndPager()
	inWorld(t, payoutConfig, all, func(t *testing.T, w *world) {
		loseTheDatabase(w)
		w.sendEach(jobFails("payout", "ledger mismatch"))
		time.Sleep(5 * time.Second)
		for _, d := range all {
			assert.Len(t, d.pages(), 5, d.name)
			own := saying("ledger mismatch", d.pages())
			require.Len(t, own, 1, d.name)
			assert.True(t, strings.HasPrefix(own[0].IncidentKey, "job_failed:"), own[0])
		}
	})
}

func TestADigestsHeadlineNamesItsCause(t *testing.T) {
	hook := &destination{name: "pager", format: pager}
	inWorld(t, "{}", []*destination{hook}, func(t *testing.T, w *world) {
		loseTheDatabase(w)
		time.Sleep(digestWindow)
		digests := saying(`"digest"`, hook.firing())
		require.NotEmpty(t, digests)
		for _, m := range digests {
			assert.Contains(t, m.Summary, "connection refused")
		}
		assert.Contains(t, digests[len(digests)-1].Summary, "30 jobs")
	})
}

func TestAMemberThatLeavesItsDigestAtOnceIsStillToldWithItsFirstCause(t *testing.T) {
	all := chatAndPager()
	inWorld(t, "{}", all, func(t *testing.T, w *world) {
		for i := range 5 {
			w.sendEach(jobLogs(fmt.Sprint("job-", i), "connection refused"))
		}
		for _, job := range []string{"job-3", "job-4"} {
			w.sendEach(jobFails(job, "ledger mismatch").with(pairs{"game.name": "arena", "job.every": "24h"}))
		}
		time.Sleep(time.Minute)
		for _, d := range all {
			assert.NotEmpty(t, saying("job-4", saying("connection refused", d.firing())), d.name)
		}
	})
}

func TestTwelvePlayersNamesInOneStatementAreFourPages(t *testing.T) {
	all := chatAndPager()
	inWorld(t, "{}", all, func(t *testing.T, w *world) {
		for player := range strings.FieldsSeq("ash birch cedar elm fir hazel larch maple oak pine rowan yew") {
			w.sendEach(serverLogs("could not save the inventory of " + player))
		}
		time.Sleep(2 * digestWindow)
		for _, d := range all {
			assert.Len(t, d.pages(), 4, d.name)
		}
	})
}

func TestAConditionThatMatchesNothingIsWarnedOfAndItsAlertsAreUnrouted(t *testing.T) {
	team := &destination{name: "team", format: pager, keys: `conditions: ['log.attributes["team"] == "economy"']`}
	inWorld(t, payoutConfig, []*destination{team}, func(t *testing.T, w *world) {
		assert.Contains(t, fmt.Sprint(w.warnings.All()), "team")
		assert.Empty(t, w.problems())
		w.sendEach(jobFails("payout", "ledger is corrupt"))
		assert.Empty(t, team.all())
		assert.Contains(t, w.why("job=payout"), "unrouted")
		assert.NotEmpty(t, w.problems())
	})
}

func TestASilenceHoldsForAStockExporter(t *testing.T) {
	otlp := &destination{name: "stock", format: stock}
	inWorld(t, payoutConfig, []*destination{otlp}, func(t *testing.T, w *world) {
		w.silence(pairs{"game": "arena"}, time.Hour)
		w.sendEach(jobFails("payout", "ledger is corrupt"), serverLogs("the cache is cold"))
		time.Sleep(59 * time.Minute)
		assert.Empty(t, otlp.all())
		assert.Contains(t, w.why("job=payout"), "silenced")
		time.Sleep(time.Minute)
		assert.Len(t, saying("ledger is corrupt", otlp.firing()), 1)
	})
}

func TestOneDestinationNeverHoldsBackAnother(t *testing.T) {
	for name, test := range map[string]struct {
		broken *destination
		status int
		// requests is the most in an hour. Twice a second, for each of three incidents, would be 21,600.
		requests int
	}{
		"a stock exporter that refuses for good": {&destination{name: "broken", format: stock}, http.StatusBadRequest, 20},
		"a stock exporter that is down":          {&destination{name: "broken", format: stock}, http.StatusServiceUnavailable, 1500},
		"a webhook whose queue is full":          {&destination{name: "broken", format: plain, keys: "sending_queue: {queue_size: 1}"}, http.StatusServiceUnavailable, 200},
	} {
		t.Run(name, func(t *testing.T) {
			healthy := &destination{name: "healthy", format: plain}
			inWorld(t, payoutConfig, []*destination{test.broken, healthy}, func(t *testing.T, w *world) {
				test.broken.refuse(test.status)
				for range 3 {
					w.sendEach(jobFails("payout", "ledger is corrupt"), checkIn("payout", "success"))
				}
				w.sendEach(checkIn("payout", "success"), checkIn("payout", "success")) // It was flapping.
				time.Sleep(time.Second)
				assert.Len(t, healthy.all(), 6)
				assert.Empty(t, open(healthy.all()))
				time.Sleep(time.Hour)
				assert.LessOrEqual(t, test.broken.requestCount(), test.requests)
			})
		})
	}
}
