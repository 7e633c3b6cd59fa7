package heartbeatconnector

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

const (
	missedStart  = "job_missed_start "
	missedFinish = "job_missed_finish "
	jobFailed    = "job_failed "
	overlap      = "job_overlap "
)

// newHost is the host of the generated lifecycle test.
var newHost = storetest.NewHost

// runFrom starts the connector at an instant, given in RFC 3339.
func runFrom(t *testing.T, instant, config string, test func(*testing.T, *harness.Harness)) {
	synctest.Test(t, func(t *testing.T) {
		until(instant)
		test(t, harness.Start(t, config, func(yaml string, next consumer.Logs) harness.Component {
			factory := NewFactory()
			config := factory.CreateDefaultConfig()
			require.NoError(t, configtest.Load(config, yaml))
			settings := connectortest.NewNopSettings(factory.Type())
			settings.ID = component.NewID(factory.Type())
			settings.Resource.Attributes().PutStr("service.instance.id", "this one")
			c, err := factory.CreateLogsToLogs(t.Context(), settings, config, next)
			require.NoError(t, err)
			return c
		}))
	})
}

// run starts the connector at midnight with one job, "backup", that has these keys.
func run(t *testing.T, keys string, test func(*testing.T, *harness.Harness)) {
	runFrom(t, "2027-01-01T00:00:00Z", "jobs: [{name: backup, "+keys+"}]", test)
}

// until sleeps to an instant, or to a time of the current day.
func until(instant string) {
	if len(instant) == len(time.TimeOnly) {
		instant = time.Now().UTC().Format(time.DateOnly) + "T" + instant + "Z"
	}
	at, err := time.Parse(time.RFC3339, instant)
	if err != nil {
		panic(err)
	}
	time.Sleep(time.Until(at))
}

func ping(status checkin.Status, edits ...func(*checkin.CheckIn)) checkin.CheckIn {
	c := checkin.CheckIn{ID: rand.Text(), Job: "backup", Status: status, At: time.Now()}
	for _, edit := range edits {
		edit(&c)
	}
	return c
}

func rid(id string) func(*checkin.CheckIn)    { return func(c *checkin.CheckIn) { c.RunID = id } }
func named(job string) func(*checkin.CheckIn) { return func(c *checkin.CheckIn) { c.Job = job } }
func in(game string) func(*checkin.CheckIn)   { return func(c *checkin.CheckIn) { c.Game = game } }
func on(host string) func(*checkin.CheckIn)   { return func(c *checkin.CheckIn) { c.Host = host } }
func of(release string) func(*checkin.CheckIn) {
	return func(c *checkin.CheckIn) { c.Deployment = release }
}

func jobs(h *harness.Harness) []console.Job {
	return h.Component.(console.JobSource).Jobs(console.Query{Limit: 10}).Items
}

func outcomes(h *harness.Harness) (list []string) {
	for _, run := range jobs(h)[0].Runs {
		list = append(list, run.Outcome)
	}
	return list
}

func TestGraceLimitsTheStartAndMaxRuntimeTheRun(t *testing.T) {
	run(t, "schedule: '0 2 * * *', grace: 1m, max_runtime: 6h", func(t *testing.T, h *harness.Harness) {
		until("02:00:00")
		h.Send(ping(checkin.Start))
		until("07:30:00")
		h.Send(ping(checkin.Success))
		until("2027-01-02T02:00:59Z")
		h.Expect()
		a := h.After(time.Second, missedStart+"firing 1")[0]
		assert.Equal(t, "2027-01-02T02:00:00Z", a.ScheduledAt.Format(time.RFC3339))
		assert.Equal(t, []string{"success", "missed"}, outcomes(h))
	})
}

func TestAStuckRunIsNotHiddenByALaterOne(t *testing.T) {
	run(t, "max_runtime: 60s", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Start, rid("A")))
		h.After(30 * time.Second)
		h.Send(ping(checkin.Start, rid("B")))
		h.After(5*time.Second, overlap+"firing 1")
		h.Send(ping(checkin.Success, rid("B")))
		h.Crash(0)
		assert.Equal(t, "A", h.After(25*time.Second, missedFinish+"firing 1")[0].RunID)
		h.Send(ping(checkin.Start, rid("C")), ping(checkin.Success, rid("C")))
		h.Expect(overlap+"resolved 1", missedFinish+"resolved 1")
	})
}

func TestARunALittleEarlyMeetsItsSlotAndAManualOneDoesNot(t *testing.T) {
	run(t, "schedule: '0 1 * * *'", func(_ *testing.T, h *harness.Harness) {
		until("00:59:40")
		h.Send(ping(checkin.Start), ping(checkin.Success))
		until("2027-01-02T00:50:00Z")
		h.Send(ping(checkin.Success))
		h.Expect()
		h.After(11*time.Minute, missedStart+"firing 1")
	})
}

func TestAJobInTheWrongZoneShowsTheSlotTheZoneAndTheLastCheckIn(t *testing.T) {
	run(t, "schedule: '0 8 * * *', timezone: America/New_York", func(t *testing.T, h *harness.Harness) {
		until("08:00:00")
		h.Send(ping(checkin.Success))
		until("13:01:00")
		assert.Equal(t, "no start within 1m0s of 2027-01-01T13:00:00Z (0 8 * * * in America/New_York); the last check-in was at 2027-01-01T08:00:00Z",
			h.Expect(missedStart + "firing 1")[0].LatestError)
	})
}

func TestADailyJobFollowsDaylightSaving(t *testing.T) {
	runFrom(t, "2027-03-13T00:00:00Z", "jobs: [{name: backup, schedule: '0 7 * * *', timezone: America/New_York}]", func(_ *testing.T, h *harness.Harness) {
		for _, at := range []string{"2027-03-13T12:00:00Z", "2027-03-14T11:00:00Z"} {
			until(at)
			h.Send(ping(checkin.Success))
		}
		h.After(23 * time.Hour)
	})
}

func TestAFinishWithoutItsStartClearsTheAlertAndLeavesTheNextSlot(t *testing.T) {
	runFrom(t, "2027-01-01T09:30:00Z", "jobs: [{name: backup, schedule: '0 * * * *'}]", func(t *testing.T, h *harness.Harness) {
		until("10:32:00")
		h.Send(ping(checkin.Success, rid("unknown")))
		h.Expect(missedStart+"firing 1", missedStart+"resolved 1")
		assert.Zero(t, jobs(h)[0].Runs[1].Seconds)
		h.After(29*time.Minute, missedStart+"firing 1")
	})
}

func TestRestartsDoNotResetADeadline(t *testing.T) {
	run(t, "every: 30h", func(_ *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Success))
		for range 2 {
			h.After(12*time.Hour - 2*time.Second)
			h.Restart(2 * time.Second)
		}
		h.After(6*time.Hour + 59*time.Second)
		h.After(time.Second, missedStart+"firing 1")
	})
}

func TestKubernetesEveryCountsFromTheLastRun(t *testing.T) {
	run(t, "schedule: '@every 1h', dialect: kubernetes", func(_ *testing.T, h *harness.Harness) {
		h.After(20 * time.Minute)
		h.Send(ping(checkin.Success))
		h.After(time.Hour + 59*time.Second)
		h.After(time.Second, missedStart+"firing 1")
	})
}

func TestAMonthlyJobIsWatched(t *testing.T) {
	run(t, "schedule: '0 3 1 * *'", func(_ *testing.T, h *harness.Harness) {
		until("03:00:00")
		h.Send(ping(checkin.Success))
		h.Restart(31*24*time.Hour - time.Hour)
		h.After(time.Hour+59*time.Second, "monitor_downtime firing 1", "monitor_downtime resolved 1")
		h.After(time.Second, missedStart+"firing 1")
	})
}

func TestASilentJobFiresOnceRemindsAndResolvesOnce(t *testing.T) {
	run(t, "every: 5m, game: arena, severity: critical, labels: {team: core}, runbook: 'https://ops.example.invalid/b'", func(t *testing.T, h *harness.Harness) {
		a := h.After(time.Hour, missedStart+"firing 1")[0]
		assert.Equal(t, []any{"backup did not start on arena", alert.Critical, "core", "https://ops.example.invalid/b"},
			[]any{a.Summary, a.Severity, a.Labels["team"], a.Runbook})
		h.After(7*time.Minute, missedStart+"firing 12")
		h.Send(ping(checkin.Success))
		assert.Equal(t, a.IncidentKey+":3", h.Expect(missedStart + "resolved 13")[0].IdempotencyKey())
	})
}

func TestAFailureCarriesItsStatusAndTheRedactedTailOfItsOutput(t *testing.T) {
	run(t, "every: 1h", func(t *testing.T, h *harness.Harness) {
		failure := ping(checkin.Failure, func(c *checkin.CheckIn) {
			c.ExitStatus, c.Output = 3, strings.Repeat("copying\n", 5000)+"password=hunter2 \xff refused"
		})
		h.Send(failure, failure)
		h.Crash(0)
		h.Send(failure)
		a := h.Expect(jobFailed + "firing 1")[0]
		assert.Equal(t, "backup failed with exit status 3: password=[redacted] ÿ refused", a.Summary)
		assert.True(t, strings.HasSuffix(a.LatestError, "password=[redacted] ÿ refused"), a.LatestError)
		assert.False(t, h.Host.Holds("hunter2"))
		assert.Equal(t, []any{console.JobFailing, []string{alert.TypeFailed}}, []any{jobs(h)[0].State, jobs(h)[0].OpenTypes})
		h.Send(ping(checkin.Success))
		h.Expect(jobFailed + "resolved 1")
		assert.Equal(t, console.JobOK, jobs(h)[0].State)
	})
}

func TestCheckInsMayComeTwiceOrOutOfOrder(t *testing.T) {
	run(t, "max_runtime: 5m", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Success, rid("A")), ping(checkin.Start, rid("A")), ping(checkin.Success, rid("A")))
		h.Send(ping(checkin.Start))
		h.After(29 * time.Second)
		h.Send(ping(checkin.Start))
		overtaken := ping(checkin.Success)
		h.After(time.Second)
		h.Send(ping(checkin.Failure), overtaken)
		h.After(time.Hour, jobFailed+"firing 1")
		assert.Equal(t, []string{"success", "failure", "success"}, outcomes(h))
	})
}

func TestALateSuccessResolvesItsMissedFinish(t *testing.T) {
	for _, id := range []string{"", "A"} {
		run(t, "max_runtime: 5m", func(_ *testing.T, h *harness.Harness) {
			h.Send(ping(checkin.Start, rid(id)))
			h.After(6*time.Minute, missedFinish+"firing 1")
			h.Send(ping(checkin.Success, rid(id)))
			h.Expect(missedFinish + "resolved 1")
		})
	}
}

func TestASchedulersOwnWordIsCountedOnce(t *testing.T) {
	run(t, "schedule: '0 */10 * * * *', dialect: node-cron", func(t *testing.T, h *harness.Harness) {
		slot := func(c *checkin.CheckIn) {
			c.ScheduledAt, c.Event = time.Now().Truncate(10*time.Minute), "execution:"+string(c.Status)
		}
		until("00:10:05")
		h.Send(ping(checkin.Missed, slot))
		assert.Equal(t, "execution:missed", h.After(9*time.Minute, missedStart+"firing 1")[0].Event)
		until("00:20:00")
		h.Send(ping(checkin.Start, slot, rid("A")))
		until("00:30:00")
		h.Send(ping(checkin.Overlap, slot), ping(checkin.Start, slot, rid("B")))
		h.Send(ping(checkin.Success, rid("A")), ping(checkin.Success, rid("B")))
		h.After(5*time.Minute, overlap+"firing 1", overlap+"resolved 1", missedStart+"resolved 1")
	})
}

func TestAnOlderRunNumberCannotMarkAJobHealthy(t *testing.T) {
	number := func(n int64) func(*checkin.CheckIn) { return func(c *checkin.CheckIn) { c.RunNumber = n } }
	run(t, "every: 10m", func(_ *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Failure, number(8)), ping(checkin.Success, number(7)))
		h.Expect(jobFailed + "firing 1")
		h.Send(ping(checkin.Success, number(9)))
		h.Expect(jobFailed + "resolved 1")
	})
}

func TestDowntimeIsOneAlertThatNamesTheRunsAndFailsNoJob(t *testing.T) {
	config := "jobs: [{name: backup, schedule: '*/5 * * * *'}, {name: payout, game: arena, every: 10m}, {name: nightly, every: 24h}]"
	for event, goDown := range map[string]func(*harness.Harness, time.Duration){"stop": (*harness.Harness).Restart, "crash": (*harness.Harness).Crash} {
		runFrom(t, "2027-01-01T10:00:00Z", config, func(t *testing.T, h *harness.Harness) {
			until("10:02:00")
			goDown(h, 30*time.Minute)
			a := h.After(3*time.Minute, "monitor_downtime firing 1")[0]
			assert.Equal(t, event, a.Event)
			assert.Regexp(t, `^jobwatch was down for 30m0s after .*, and could not watch 2 jobs$`, a.Summary)
			assert.Contains(t, a.LatestError, "\nbackup, from its run of 2027-01-01T10:05:00Z\npayout on arena, from its run of 2027-01-01T10:10:00Z")
			assert.Equal(t, "backup", h.After(time.Minute, missedStart+"firing 1")[0].Job)
		})
	}
}

func TestAfterMaintenanceTheNextRunOfAFrequentJobDecides(t *testing.T) {
	for status, want := range map[checkin.Status][]string{checkin.Success: nil, checkin.Failure: {jobFailed + "firing 3"}} {
		run(t, "schedule: '*/10 * * * *', grace: 5m", func(_ *testing.T, h *harness.Harness) {
			h.Silence("backup", 32*time.Minute)
			h.Send(ping(checkin.Failure), ping(checkin.Failure))
			time.Sleep(5 * time.Minute)
			h.Send(ping(checkin.Start))
			until("00:40:00")
			h.Expect()
			h.Send(ping(status))
			h.After(time.Minute, want...)
		})
	}
}

func TestADailyJobThatBrokeInASilenceIsToldWhenThatEnds(t *testing.T) {
	for name, test := range map[string]struct {
		happen func(*harness.Harness)
		want   string
	}{
		"it failed":        {func(h *harness.Harness) { h.Send(ping(checkin.Failure)) }, jobFailed},
		"it did not start": {func(*harness.Harness) {}, "job_missed_start "},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "schedule: '10 0 * * *'", func(_ *testing.T, h *harness.Harness) {
				h.Silence("backup", 2*time.Hour)
				until("00:10:00")
				test.happen(h)
				h.Crash(0)
				until("01:59:59")
				h.Expect()
				h.After(time.Second, test.want+"firing 1")
			})
		})
	}
}

func TestAFailureThatOutgrowsItsSilenceIsTold(t *testing.T) {
	run(t, "every: 1h", func(_ *testing.T, h *harness.Harness) {
		h.SilenceWhere("deployment", "bad", time.Hour)
		h.Send(ping(checkin.Failure, of("bad")))
		h.After(time.Minute)
		h.Send(ping(checkin.Failure, of("fixed")))
		h.After(time.Minute, jobFailed+"firing 2")
		h.Send(ping(checkin.Failure, of("fixed")))
		h.Expect()
	})
}

func failedWith(output string) checkin.CheckIn {
	c := ping(checkin.Failure)
	c.Output = output
	return c
}

func TestABrokenJobThatFailsInAnotherWayIsToldAgain(t *testing.T) {
	run(t, "every: 1h", func(t *testing.T, h *harness.Harness) {
		h.Send(failedWith("settling 17 matches\nconnection refused"))
		h.After(time.Minute, jobFailed+"firing 1")
		h.Send(failedWith("settling 9 matches\nconnection refused\nexit status 1"))
		h.After(time.Minute)
		h.Send(failedWith("settling 4 matches\nledger is corrupt"))
		assert.Equal(t, "settling 4 matches\nledger is corrupt", h.After(time.Minute, jobFailed+"firing 3")[0].LatestError)
		h.Send(failedWith("connection refused"))
		h.Expect()
	})
}

func TestOutputThatIsNewAtEveryRunIsGatheredAndNoneOfItLost(t *testing.T) {
	run(t, "every: 1h", func(t *testing.T, h *harness.Harness) {
		causes := strings.Fields("apple brick cloud delta eagle flint grape house ivory jewel")
		for _, word := range causes {
			h.Send(failedWith(word + " broke"))
			time.Sleep(time.Minute)
		}
		h.Send(ping(checkin.Success))
		alerts := h.Alerts()
		assert.Len(t, alerts, 7, "five, the rest together, and the resolve")
		for _, word := range causes {
			assert.Contains(t, fmt.Sprint(alerts[:6]), word)
		}
	})
}

func TestFurtherVariantsOfALineGoWithTheNextReminder(t *testing.T) {
	run(t, "every: 24h", func(t *testing.T, h *harness.Harness) {
		for name := range strings.FieldsSeq("apple brick cloud delta eagle") {
			h.Send(failedWith("fatal: " + name + " is corrupt"))
		}
		h.Expect(jobFailed+"firing 1", jobFailed+"firing 2", jobFailed+"firing 3")
		reminder := h.After(time.Hour, jobFailed+"firing 5")[0]
		assert.Equal(t, "earlier run: fatal: delta is corrupt\nfatal: eagle is corrupt", reminder.LatestError)
	})
}

func TestPollersOfOneNameAreKnownByWhatTheyRead(t *testing.T) {
	run(t, "every: 1h", func(_ *testing.T, h *harness.Harness) {
		for range 3 {
			for id, status := range map[string]checkin.Status{"eu": checkin.Failure, "us": checkin.Success} {
				h.Send(checkin.CheckIn{
					Job: "log_poll", Status: status, Poll: checkin.Poll{Source: "log_poll", ID: id}, Schedule: checkin.Schedule{Every: time.Minute},
				})
			}
			h.Crash(0)
			time.Sleep(time.Minute)
		}
		h.Expect(jobFailed + "firing 1")
	})
}

func TestAPausedJobRaisesNothing(t *testing.T) {
	run(t, "every: 10m", func(t *testing.T, h *harness.Harness) {
		source := h.Component.(console.JobSource)
		require.ErrorIs(t, source.PauseJob(t.Context(), "", "other", true), console.ErrNotFound)
		h.After(11*time.Minute, missedStart+"firing 1")
		require.NoError(t, source.PauseJob(t.Context(), "", "backup", true))
		h.Send(ping(checkin.Failure))
		h.Crash(0)
		h.After(2*time.Hour, missedStart+"resolved 1")
		require.NoError(t, h.Component.(console.JobSource).PauseJob(t.Context(), "", "backup", false))
		h.After(10 * time.Minute)
		h.After(time.Minute, missedStart+"firing 1")
	})
}

func TestARunThatFailsInAPauseIsToldWhenThatEndsUnlessAGoodOneFollows(t *testing.T) {
	run(t, "every: 24h", func(t *testing.T, h *harness.Harness) {
		pauseFor := func(runs ...checkin.Status) {
			require.NoError(t, h.Component.(console.JobSource).PauseJob(t.Context(), "", "backup", true))
			for _, status := range runs {
				h.Send(ping(status))
				h.Crash(0)
				h.After(time.Hour)
			}
			require.NoError(t, h.Component.(console.JobSource).PauseJob(t.Context(), "", "backup", false))
		}
		pauseFor(checkin.Failure, checkin.Success)
		h.After(time.Hour)
		pauseFor(checkin.Failure)
		h.After(time.Second, "job_failed firing 1")
	})
}

func pause(t *testing.T, h *harness.Harness, paused bool) {
	require.NoError(t, h.Component.(console.JobSource).PauseJob(t.Context(), "", "backup", paused))
}

func TestARunIsStillWatchedAfterAPauseUnlessAGoodOneHasFollowed(t *testing.T) {
	run(t, "every: 24h, max_runtime: 10m", func(t *testing.T, h *harness.Harness) {
		pause(t, h, true)
		h.Send(checkin.CheckIn{Job: "backup", Status: checkin.Start, RunID: "killed"})
		h.After(time.Hour)
		h.Send(checkin.CheckIn{Job: "backup", Status: checkin.Success, RunID: "good"})
		pause(t, h, false)
		h.After(time.Hour)

		h.Send(ping(checkin.Start))
		pause(t, h, true)
		pause(t, h, false)
		h.After(11*time.Minute, "job_missed_finish firing 1")
	})
}

func TestAJobIsOnlyOKIfItsLastRunWasGoodAndTheNextIsNotDue(t *testing.T) {
	run(t, "every: 10m, grace: 5m", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Success))
		assert.Equal(t, console.JobOK, jobs(h)[0].State)
		h.After(11 * time.Minute)
		assert.Equal(t, console.JobLate, jobs(h)[0].State)
		h.Send(ping(checkin.Failure))
		pause(t, h, true)
		pause(t, h, false)
		h.After(time.Second, "job_failed firing 1", "job_failed resolved 1")
		assert.Equal(t, console.JobFailed, jobs(h)[0].State)
	})
}

func TestAWrongJobIsNamedWithItsKey(t *testing.T) {
	for job, want := range map[string]string{
		"{name: tick, schedule: '0 * * * * *'}":              `job "tick": schedule "0 * * * * *" is not valid in the debian dialect`,
		"{name: a, schedule: '* * * * *', every: 1m}":        "schedule and every",
		"{name: a, schedule: '* * * * *', timezone: Berlin}": `timezone is "Berlin"`,
		"{name: a, every: 600}":                              "must have a unit",
		"{name: a, grace: -1s}":                              "grace is -1s",
		"{name: a, nodes: all}":                              `nodes is "all", and must be one of one, each`,
		"{name: a, fail_after: -1}":                          "fail_after is -1",
		"{name: a, slow_after: 1h, max_runtime: 1h}":         "slow_after is 1h0m0s, and must be less than max_runtime",
		"{every: 1m}":          "name is required",
		"{name: a}, {name: A}": "listed twice",
	} {
		assert.ErrorContains(t, configtest.Load(createDefaultConfig(), "jobs: ["+job+"]"), want)
	}
}

func TestFailingStorageIsDowntimeAndNoJobsFault(t *testing.T) {
	run(t, "schedule: '*/5 * * * *'", func(t *testing.T, h *harness.Harness) {
		h.Host.Fail(errors.New("disk full"))
		time.Sleep(22 * time.Minute)
		require.Error(t, h.Component.ConsumeLogs(t.Context(), harness.Batch(ping(checkin.Success))))
		h.Host.Fail(nil)
		assert.Equal(t, "stall", h.After(time.Minute, "monitor_downtime firing 1")[0].Event)
	})
}
