package incidentprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

const jobFiring, jobResolved = "job_failed firing ", "job_failed resolved "

// jobFailed is heartbeat's alert about a run that took a minute, and has just ended.
func jobFailed(version int64, output string) alert.Alert {
	return alert.Alert{
		Type: alert.TypeFailed, Status: alert.Firing, Severity: alert.Error, IncidentKey: "job_failed:1", Version: version,
		Job: "settle", Game: "arena", Count: version, LatestSeen: time.Now(), RunStartedAt: time.Now().Add(-time.Minute), LatestError: output,
		Labels: map[string]string{"team": "economy"}, Runbook: "https://ops.example.invalid/settle",
	}
}

func recovered(failed alert.Alert) alert.Alert {
	failed.Status = alert.Resolved
	failed.Version++
	return failed
}

func TestAFailedRunAndItsErrorsAreOneIncident(t *testing.T) {
	for name, test := range map[string]struct {
		output      string
		errorsFirst bool
		repeats     int64
		text        string
	}{
		"no output, after the errors":                  {"", true, 1, "connection timed out"},
		"output that ends in the error, after it":      {"starting\nERROR connection timed out\n  at main.js:3\nexit status 1", true, 1, "connection timed out"},
		"output that goes on after the error":          {"connection timed out\nledger is corrupt", true, 0, "connection timed out\nledger is corrupt"},
		"another cause, after the errors":              {"ledger is corrupt", true, 0, "ledger is corrupt"},
		"no output, before the errors that explain it": {"", false, 0, "connection timed out"},
		"output that quotes the error, before it":      {"starting\nERROR connection timed out", false, 1, "connection timed out"},
		"its exception, before the error":              {"TimeoutError: timed out", false, 1, "connection timed out"},
		"another cause, before the errors":             {"ledger is corrupt", false, 0, "ledger is corrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "", func(t *testing.T, r *harness.Harness) {
				logged, failed := failure(record.Job, "Settle").ago(time.Second), jobFailed(1, test.output)
				if test.errorsFirst {
					r.Send(logged)
				}
				r.Send(failed, failed)
				r.Crash(0)
				r.Send(logged)
				alerts := r.Alerts()
				require.Len(t, alerts, 2)
				assert.Equal(t, alerts[0].IncidentKey, alerts[1].IncidentKey)
				assert.ElementsMatch(t, []string{"game_job_failure", "job_failed"}, []string{alerts[0].Type, alerts[1].Type}, "each keeps its route")
				assert.Equal(t, test.repeats, alerts[1].Repeats)

				r.After(5 * time.Hour)
				open := incidents(r, "firing").Items
				require.Len(t, open, 1)
				assert.Equal(t, []string{test.text, "economy", failed.Runbook, failed.IncidentKey},
					[]string{open[0].LatestError, open[0].Labels["team"], open[0].Runbook, open[0].Joined})
				r.Send(recovered(failed))
				assert.Equal(t, alerts[0].IncidentKey+":3", r.Expect(alerts[0].Type + " resolved 1")[0].IdempotencyKey())
			})
		})
	}
}

func TestAFailureIsAnIncidentOfItsOwnUnlessItsRunLoggedTheErrors(t *testing.T) {
	for name, test := range map[string]struct {
		config string
		error  func() line
	}{
		"they are from before the run": {"", func() line { return failure().ago(2 * time.Minute) }},
		"they have another run's id":   {"", func() line { return failure(record.RunID, "run-1") }},
		"they are another game's":      {"", func() line { return failure(record.Game, "kart") }},
		"merging is off":               {"merge_job_failures: false", func() line { return failure() }},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, test.config, func(t *testing.T, r *harness.Harness) {
				failed := jobFailed(1, "")
				failed.RunID = "run-2"
				r.Send(test.error(), failed)
				assert.Equal(t, failed.IdempotencyKey(), r.Expect(firing+"1", jobFiring+"1")[1].IdempotencyKey())
			})
		})
	}
}

func TestRunIDsDecideUnlessOneIsAPolls(t *testing.T) {
	for _, logged := range []func() line{
		func() line { return failure(record.RunID, "run-2").ago(time.Hour) },
		func() line { return failure(record.RunID, "poll-7", record.PollRunID, "poll-7") },
	} {
		run(t, "", func(t *testing.T, r *harness.Harness) {
			failed := jobFailed(1, "")
			failed.RunID = "run-2"
			r.Send(logged(), failed)
			alerts := r.Expect(firing+"1", jobFiring+"1")
			assert.Equal(t, alerts[0].IncidentKey, alerts[1].IncidentKey)
		})
	}
}

func TestOnlyTheLastErrorsOfARunJoinIt(t *testing.T) {
	run(t, "", func(t *testing.T, r *harness.Harness) {
		r.Send(jobFailed(1, ""))
		r.Send(failure(record.ErrorType, "Early").ago(30*time.Second), failure(record.ErrorType, "Last").ago(time.Second))
		for _, a := range r.Expect(jobFiring+"1", firing+"1", firing+"1") {
			assert.Equal(t, a.ErrorClass != "Early", a.IncidentKey == "job_failed:1", a.ErrorClass)
		}
	})
}

func TestAnErrorThatGoodRunsLogTooDoesNotStandForAFailure(t *testing.T) {
	for _, output := range []string{"", "ERROR connection timed out"} {
		run(t, "", func(t *testing.T, r *harness.Harness) {
			r.Send(failure())
			r.After(10*time.Minute, firing+"1")
			r.Send(failure(), jobFailed(1, output))
			assert.Zero(t, r.Expect(jobFiring + "1")[0].Repeats, output)
		})
	}
}

func TestEachIncidentOfABrokenJobResolvesWithItsOwnCause(t *testing.T) {
	run(t, "", func(t *testing.T, r *harness.Harness) {
		r.Send(failure(), jobFailed(1, "connection timed out"))
		r.After(10*time.Minute, firing+"1", jobFiring+"1")
		failed := jobFailed(2, "ledger is corrupt")
		r.Send(failed)
		r.Expect(jobFiring + "2")
		r.Send(recovered(failed))
		texts := map[string]string{}
		for _, a := range r.Expect(jobResolved+"2", resolved+"1") {
			texts[a.Type] = a.LatestError
		}
		assert.Equal(t, map[string]string{"game_job_failure": "connection timed out", "job_failed": "ledger is corrupt"}, texts)
	})
}

func TestAMoreSevereFailureIsNoRepeat(t *testing.T) {
	run(t, "rules: [{severity: warning}]", func(t *testing.T, r *harness.Harness) {
		r.Send(failure(), jobFailed(1, ""))
		assert.Zero(t, r.Expect(firing+"1", jobFiring+"1")[1].Repeats)
	})
}

func TestABrokenHourlyJobThatLogsErrorsHasOneReminderForEachRun(t *testing.T) {
	run(t, "", func(_ *testing.T, r *harness.Harness) {
		var failed alert.Alert
		for hour := range int64(3) {
			failed = jobFailed(hour+1, "")
			r.Send(failure(), failed)
			time.Sleep(time.Hour)
			r.Crash(0)
		}
		r.Expect(firing+"1", jobFiring+"1", firing+"2", firing+"3")
		r.Send(recovered(failed))
		r.Expect(resolved + "3")
	})
}

func TestErrorsPolledAfterTheJobHasRecoveredAreStillTold(t *testing.T) {
	run(t, "", func(t *testing.T, r *harness.Harness) {
		failed, first, second := jobFailed(1, ""), failure(), failure()
		r.Send(failed)
		time.Sleep(5 * time.Minute)
		r.Send(recovered(failed))
		r.After(5*time.Minute, jobFiring+"1", jobResolved+"1")
		r.Crash(0)
		r.Send(first)
		assert.Equal(t, "job_failed:1:3", r.Expect(firing+"1", jobResolved+"1")[0].IdempotencyKey())
		r.Send(second)
		r.After(time.Hour)
		r.Send(failure())
		assert.NotEqual(t, "job_failed:1", r.Expect(firing + "1")[0].IncidentKey)
	})
}

func TestErrorsPolledAfterALaterRunHasFailedStillJoinTheirRun(t *testing.T) {
	for name, hasRecovered := range map[string]bool{"while the job is broken": false, "once it has recovered": true} {
		t.Run(name, func(t *testing.T) {
			run(t, "", func(t *testing.T, r *harness.Harness) {
				logged := failure()
				r.Send(jobFailed(1, ""))
				time.Sleep(10 * time.Minute)
				later := jobFailed(2, "ledger is corrupt")
				r.Send(later)
				if hasRecovered {
					r.Send(recovered(later))
				}
				r.Alerts()
				r.Crash(time.Minute)
				r.Send(logged)
				told := r.Alerts()[0]
				assert.Equal(t, []string{"job_failed:1", "connection timed out"}, []string{told.IncidentKey, told.LatestError})
			})
		})
	}
}

func TestErrorsThatASilenceLeftUntoldJoinTheRunThatLogsThemAgain(t *testing.T) {
	run(t, "", func(t *testing.T, r *harness.Harness) {
		r.Silence("settle", time.Minute)
		r.Send(failure())
		r.After(10*time.Minute, "silence_ended firing 1")
		r.Send(jobFailed(1, ""))
		r.Send(failure())
		assert.Equal(t, "job_failed:1:2", r.Expect(jobFiring+"1", firing+"2")[1].IdempotencyKey())
		assert.Len(t, incidents(r, "firing").Items, 1)
	})
}

func TestAnAlertWithTheOutputOfEarlierRunsIsNoRepeat(t *testing.T) {
	run(t, "", func(t *testing.T, r *harness.Harness) {
		held := jobFailed(1, cause.EarlierRun+"ledger is corrupt\nconnection timed out")
		held.Count = 2
		r.Send(failure(), held)
		assert.Zero(t, r.Expect(firing+"1", jobFiring+"2")[1].Repeats)
	})
}

func TestASilenceOnTheErrorsHoldsTheirRunButNoOtherCause(t *testing.T) {
	run(t, "", func(t *testing.T, r *harness.Harness) {
		r.SilenceWhere("errorClass", "Timeout", 24*time.Hour)
		r.Send(failure(), jobFailed(1, "connection timed out"))
		r.After(time.Hour)
		r.Send(failure(), jobFailed(2, "ledger is corrupt"))
		assert.Equal(t, "ledger is corrupt", r.After(time.Hour, jobFiring+"2")[0].LatestError)
	})
}

func TestWithMergingOffAJobNeitherHoldsNorClosesItsErrors(t *testing.T) {
	run(t, "merge_job_failures: false", func(_ *testing.T, r *harness.Harness) {
		failed := jobFailed(1, "")
		r.Send(failure(), failed)
		r.After(30*time.Minute, firing+"1", jobFiring+"1", resolved+"1")
		r.Send(failure().ago(30*time.Minute), recovered(failed))
		r.After(time.Minute, firing+"1", jobResolved+"1")
	})
}

func TestAFailureOutlivesTheRuleOfItsErrors(t *testing.T) {
	run(t, "", func(t *testing.T, r *harness.Harness) {
		failed := jobFailed(1, "")
		r.Send(failure(), failed)
		key := r.Expect(firing+"1", jobFiring+"1")[0].IncidentKey
		r.Config = "rules: [{name: other}]"
		r.Restart(0)
		r.After(time.Hour)
		r.Crash(0)
		r.Send(recovered(failed))
		assert.Equal(t, key, r.Expect(jobResolved + "1")[0].IncidentKey)
	})
}

func TestAPauseCoversItsJobsErrors(t *testing.T) {
	run(t, "", func(_ *testing.T, r *harness.Harness) {
		r.Pauses().Set("Arena", "SETTLE", true, time.Now())
		r.Send(failure(), failure(record.Game, "kart"))
		r.After(time.Minute, firing+"1")
		r.Pauses().Set("Arena", "SETTLE", false, time.Now())
		r.After(time.Minute, "silence_ended firing 1")
		r.Send(failure())
		r.Expect(firing + "2")
	})
}
