package heartbeatconnector

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

const (
	slow       = "job_slow "
	tenMinutes = "schedule: '*/10 * * * *'"
)

// play plays a run after each period: x fails, . succeeds, and - does not start.
func play(h *harness.Harness, period time.Duration, runs string, edits ...func(*checkin.CheckIn)) {
	for _, r := range runs {
		time.Sleep(period)
		if status, runs := map[rune]checkin.Status{'x': checkin.Failure, '.': checkin.Success}[r]; runs {
			h.Send(ping(checkin.Start, edits...), ping(status, edits...))
		}
	}
}

func onlyOpen(h *harness.Harness) console.Incident {
	h.T.Helper()
	open := h.Component.(console.IncidentSource).Incidents(console.Query{State: "firing", Limit: 10}).Items
	require.Len(h.T, open, 1)
	return open[0]
}

func items(count int64) func(*checkin.CheckIn) { return func(c *checkin.CheckIn) { c.SetItems(count) } }

func describing(s checkin.Schedule) func(*checkin.CheckIn) {
	return func(c *checkin.CheckIn) { c.Schedule = s }
}

func TestOnlyFailAfterBadRunsInARowAreTold(t *testing.T) {
	run(t, tenMinutes+", fail_after: 3", func(t *testing.T, h *harness.Harness) {
		play(h, 10*time.Minute, "xx.x.--.x-.xx")
		h.Crash(0)
		h.Expect()
		assert.Equal(t, hold.Tolerated, onlyOpen(h).Hold.Reason)
		play(h, 10*time.Minute, "x.")
		h.Expect(jobFailed+"firing 3", jobFailed+"resolved 3")
	})
}

func TestMissedStartsAndFinishesAreBadRuns(t *testing.T) {
	run(t, tenMinutes+", fail_after: 3, max_runtime: 5m", func(_ *testing.T, h *harness.Harness) {
		play(h, 10*time.Minute, "x-")
		h.Send(ping(checkin.Start))
		h.After(10*time.Minute + 59*time.Second)
		h.After(time.Second, jobFailed+"firing 1", missedFinish+"firing 1", missedStart+"firing 1")
	})
}

func TestARunThatOverrunsIsBadOnceHoweverItEnds(t *testing.T) {
	for _, id := range []string{"", "A"} {
		for _, status := range []checkin.Status{checkin.Success, checkin.Failure} {
			run(t, "fail_after: 2, max_runtime: 5m", func(t *testing.T, h *harness.Harness) {
				h.Send(ping(checkin.Start, rid(id)))
				time.Sleep(6 * time.Minute)
				h.Send(ping(status, rid(id)), ping(checkin.Start))
				h.After(4 * time.Minute)
				time.Sleep(time.Minute)
				assert.NotEmpty(t, h.Alerts())
			})
		}
	}
}

func TestAToleratedFailureIsToldIfTheJobNeverRunsAgain(t *testing.T) {
	run(t, "fail_after: 3", func(_ *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Failure))
		h.After(59 * time.Minute)
		h.After(time.Minute, jobFailed+"firing 1")
	})
	run(t, "every: 24h, fail_after: 3", func(_ *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Failure), ping(checkin.Stop))
		h.After(24 * time.Hour)
		h.After(time.Hour, jobFailed+"firing 1")
	})
}

func TestEachNodeHasItsOwnTolerance(t *testing.T) {
	run(t, "nodes: each, fail_after: 2", func(_ *testing.T, h *harness.Harness) {
		nodes(h, 0, 3, checkin.Failure)
		h.After(time.Minute)
		nodes(h, 0, 2, checkin.Success)
		nodes(h, 2, 3, checkin.Failure)
		h.After(time.Minute, jobFailed+"firing 4")
	})
}

func TestLoweringFailAfterTellsWhatWasTolerated(t *testing.T) {
	run(t, "fail_after: 3", func(_ *testing.T, h *harness.Harness) {
		play(h, time.Minute, "xx")
		h.Config = "jobs: [{name: backup, fail_after: 2}]"
		h.Restart(0)
		h.Expect(jobFailed + "firing 2")
	})
}

func TestAnIncidentResolvesAfterRecoverAfterGoodRunsInARow(t *testing.T) {
	run(t, "recover_after: 3", func(t *testing.T, h *harness.Harness) {
		play(h, time.Minute, "x..x..")
		h.Crash(0)
		h.Expect(jobFailed + "firing 1")
		assert.Equal(t, "It stays open until 3 good runs in a row, and has had 2.", onlyOpen(h).Note)
		play(h, time.Minute, ".")
		h.Expect(jobFailed + "resolved 2")
	})
}

func TestAJobThatIsRecoveringIsNotToldToBeStillBroken(t *testing.T) {
	run(t, "every: 24h, recover_after: 3", func(_ *testing.T, h *harness.Harness) {
		play(h, day, "x...")
		h.Expect(jobFailed+"firing 1", jobFailed+"resolved 1")
	})
}

func TestARunWithTooFewItemsOrNoCountFails(t *testing.T) {
	run(t, "min_items: 5", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Success, items(5), rid("A")), ping(checkin.Success, rid("A")))
		h.Expect()
		h.Send(ping(checkin.Success, items(0)))
		assert.Regexp(t, "^backup failed: .*the run handled 0 items, and min_items is 5$", h.Expect(jobFailed + "firing 1")[0].Summary)
		h.Send(ping(checkin.Success, items(6)), ping(checkin.Success))
		h.Expect(jobFailed+"resolved 1", jobFailed+"firing 1")
		assert.Contains(t, onlyOpen(h).Summary, "did not report its items")
		assert.Equal(t, []string{"success", "failure", "success", "failure"}, outcomes(h))
	})
}

func TestASlowRunIsAWarningWhileItGoesOn(t *testing.T) {
	run(t, "slow_after: 10m, severity: critical, fail_after: 2", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Start, rid("A")))
		h.After(9 * time.Minute)
		h.Crash(0)
		a := h.After(time.Minute, slow+"firing 1")[0]
		assert.Equal(t, []string{"backup is slow", "warning", "A"}, []string{a.Summary, string(a.Severity), a.RunID})
		h.After(10 * time.Minute)
		h.Send(ping(checkin.Success, rid("A")))
		h.Expect(slow + "resolved 1")
	})
}

func TestAJobThatIsAlwaysSlowIsNotToldAtEveryRun(t *testing.T) {
	run(t, "slow_after: 1m", func(t *testing.T, h *harness.Harness) {
		for range 10 {
			h.Send(ping(checkin.Start))
			time.Sleep(2 * time.Minute)
			h.Send(ping(checkin.Success))
		}
		assert.Len(t, h.Alerts(), 5)
		play(h, time.Minute, "...")
		h.Expect(slow + "resolved 8")
	})
}

func TestTheThirdIncidentInAnHourIsFlappingUntilThreeGoodRuns(t *testing.T) {
	run(t, tenMinutes, func(t *testing.T, h *harness.Harness) {
		play(h, 10*time.Minute, "x.x.")
		assert.NotContains(t, h.Alerts()[2].Summary, "flapping")
		play(h, 10*time.Minute, "x")
		assert.Equal(t, "backup failed, and is flapping", h.Expect(jobFailed + "firing 1")[0].Summary)
		h.Crash(0)
		play(h, 10*time.Minute, ".x.x..x.xx.x.x.x..")
		h.Expect()
		assert.Equal(t, hold.Flapping, onlyOpen(h).Hold.Reason)
		play(h, 10*time.Minute, ".")
		assert.Equal(t, "backup failed", h.Expect(jobFailed + "resolved 9")[0].Summary)
		play(h, 10*time.Minute, "x.")
		h.Expect(jobFailed+"firing 1", jobFailed+"resolved 1")
	})
}

func TestIncidentsOverMoreThanAnHourAreNotFlapping(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness.Harness) {
		play(h, 16*time.Minute, "x.x.x.x.")
		assert.Len(t, h.Alerts(), 8)
	})
}

func TestFlappingHidesNoNews(t *testing.T) {
	for name, then := range map[string]func(*harness.Harness){
		"another cause": func(h *harness.Harness) {
			h.Send(failedWith("ledger is corrupt"))
			h.Expect(jobFailed + "firing 2")
		},
		"it stays broken": func(h *harness.Harness) {
			play(h, time.Minute, "xxx")
			h.After(55 * time.Minute)
			h.After(time.Minute, jobFailed+"firing 4")
		},
		"it flaps for a day": func(h *harness.Harness) {
			for range 24 {
				h.Expect()
				play(h, 30*time.Minute, "x.")
			}
			h.Expect(jobFailed + "firing 25")
		},
		"it never runs again": func(h *harness.Harness) { h.After(time.Hour, jobFailed+"resolved 1") },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "", func(t *testing.T, h *harness.Harness) {
				play(h, time.Minute, "x.x.x.")
				require.Len(t, h.Alerts(), 5)
				then(h)
			})
		})
	}
}

func TestACheckInCanSayHowItsJobIsJudged(t *testing.T) {
	runFrom(t, midnight, "", func(_ *testing.T, h *harness.Harness) {
		strict := describing(checkin.Schedule{Every: time.Hour, FailAfter: 2, RecoverAfter: 2, MinItems: 1, SlowAfter: time.Minute})
		h.Send(ping(checkin.Success, strict, items(0)), ping(checkin.Start, strict))
		h.After(time.Minute, slow+"firing 1")
		h.Send(ping(checkin.Failure, strict), ping(checkin.Success, strict, items(1)))
		h.Expect(slow+"resolved 1", jobFailed+"firing 2")
		h.Send(ping(checkin.Success, describing(checkin.Schedule{Every: time.Hour})), ping(checkin.Failure))
		h.Expect(jobFailed+"resolved 2", jobFailed+"firing 1")
	})
}
