package promise

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	runbook      = "https://ops.example.invalid/payout"
	payoutConfig = "connectors::heartbeat::jobs: [{name: payout, game: arena, labels: {team: economy}, runbook: '" + runbook + "'}]"
)

// oneOfEach returns a destination of each format, none of which has a route.
func oneOfEach() []*destination {
	return []*destination{{name: "json", format: plain}, {name: "chat", format: chat}, {name: "pager", format: pager}, {name: "stock", format: stock}}
}

func TestAHarmlessOldErrorDoesNotHideALaterFailure(t *testing.T) {
	all := oneOfEach()
	inWorld(t, payoutConfig, all, func(t *testing.T, w *world) {
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", "the cache is cold"), checkIn("payout", "success"))
		for range 3 {
			time.Sleep(time.Minute)
			w.sendEach(checkIn("payout", "start"), checkIn("payout", "success"))
		}
		for range 3 {
			time.Sleep(time.Minute)
			w.sendEach(checkIn("payout", "start"), jobFails("payout", "ledger is corrupt"))
			for _, d := range all {
				assert.Len(t, saying("ledger is corrupt", d.firing()), 1, d.name)
			}
		}
	})
}

func TestAJobsTeamIsToldWithItsRunbookUnderTheKeyOfItsErrors(t *testing.T) {
	everyone, team := &destination{name: "everyone", format: chat}, &destination{name: "team", format: pager, keys: routeByTeam("economy")}
	inWorld(t, payoutConfig, []*destination{everyone, team}, func(t *testing.T, w *world) {
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", "ledger is corrupt"), jobFails("payout", ""))
		time.Sleep(time.Minute)
		require.Len(t, everyone.firing(), 1, "it has heard the cause already")
		require.Len(t, team.firing(), 1)
		page := team.firing()[0]
		assert.Equal(t, []string{everyone.firing()[0].IncidentKey, "ledger is corrupt", runbook}, []string{page.IncidentKey, page.LatestError, page.Runbook})
		assert.Len(t, w.openIncidents(), 1)

		w.sendEach(checkIn("payout", "success"))
		assert.Empty(t, open(everyone.all()))
		assert.Empty(t, open(team.all()))
	})
}

func TestSilencingAFailedRunAsTheConsoleProposesCausesNoPage(t *testing.T) {
	for name, order := range map[string]func() []record{
		"its error came first": func() []record {
			return []record{jobLogs("payout", "ledger is corrupt"), jobFails("payout", "ledger is corrupt")}
		},
		"its failure came first": func() []record {
			return []record{jobFails("payout", "ledger is corrupt"), jobLogs("payout", "ledger is corrupt")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			all := oneOfEach()
			inWorld(t, payoutConfig, all, func(t *testing.T, w *world) {
				w.sendEach(order()...)
				time.Sleep(time.Minute)
				told := map[*destination][]message{}
				for _, d := range all {
					told[d] = d.firing()
					require.Len(t, d.pages(), 1, d.name)
				}
				w.silence(w.openIncidents()[0].Matchers, 4*time.Hour)
				for range 6 {
					time.Sleep(30 * time.Minute)
					w.sendEach(order()...)
				}
				for _, d := range all {
					assert.Equal(t, told[d], d.firing(), d.name)
				}
			})
		})
	}
}

func TestARunWhoseStartComesLateIsMergedWithItsErrors(t *testing.T) {
	watching(t, payoutConfig, func(t *testing.T, w *world, _ *emitted) {
		start, logged := checkIn("payout", "start"), jobLogs("payout", corrupt)
		time.Sleep(time.Minute)
		w.send(start)
		w.sendEach(jobFails("payout", corrupt))
		w.send(logged)
		assert.Len(t, w.incidents("state=firing"), 1)
	})
}

func TestAReminderOfItsErrorsDoesNotPutOffABrokenJobsDailyOne(t *testing.T) {
	watching(t, payoutConfig, func(_ *testing.T, w *world, out *emitted) {
		w.sendEach(jobLogs("payout", corrupt), jobFails("payout", corrupt))
		time.Sleep(20 * time.Hour)
		out.news()
		w.sendEach(jobLogs("payout", corrupt))
		out.expect("payout firing")
		for range 2 {
			time.Sleep(24*time.Hour - time.Minute)
			out.expect()
			time.Sleep(time.Minute)
			out.expect("payout firing")
		}
	})
}

func TestADailyReminderDoesNotWaitForARunOfTheDayBefore(t *testing.T) {
	watching(t, "connectors::heartbeat::jobs: [{name: payout, game: arena, max_runtime: 5m}]", func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("payout", corrupt), jobFails("payout", corrupt))
		time.Sleep(59 * time.Minute)
		w.sendEach(checkIn("payout", "start"))
		time.Sleep(2 * time.Minute)
		assert.Len(t, saying(corrupt, out.all()), 2)
		time.Sleep(24 * time.Hour)
		assert.Len(t, saying(corrupt, out.all()), 3)
	})
}

func TestAGoodRunResolvesTheErrorsOfAJobThatHasAlsoHung(t *testing.T) {
	watching(t, "connectors::heartbeat::jobs: [{name: payout, game: arena, max_runtime: 5m}]", func(t *testing.T, w *world, _ *emitted) {
		w.sendEach(checkIn("payout", "start"))
		time.Sleep(10 * time.Minute)
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", corrupt))
		w.runWell()
		assert.Empty(t, w.incidents("state=firing"))
	})
}
