package incidentprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

func jobFailed(version int64, status alert.Status, lastFailure time.Time) alert.Alert {
	return alert.Alert{
		Type: alert.TypeFailed, Status: status, Severity: alert.Error, IncidentKey: "job_failed:1", Version: version,
		Job: "settle", Game: "arena", Count: version, LatestSeen: lastFailure,
	}
}

func TestABrokenHourlyJobThatLogsErrorsIsOneIncidentUntilItsNextGoodRun(t *testing.T) {
	run(t, "rules: [{repeat_interval: 0s}]", func(_ *testing.T, r *harness.Harness) {
		var last time.Time
		for hour := range int64(4) {
			last = time.Now()
			r.Send(failure(record.Job, "Settle", record.Game, "Arena"))
			r.Send(jobFailed(hour+1, alert.Firing, last))
			time.Sleep(time.Hour)
			r.Crash(0)
		}
		r.Expect(firing + "1")
		r.Send(jobFailed(5, alert.Resolved, last))
		r.Expect(resolved + "4")
	})
}

func TestErrorsPolledAfterTheFailureDoNotPageAgain(t *testing.T) {
	run(t, "", func(_ *testing.T, r *harness.Harness) {
		failedAt := time.Now()
		r.Send(jobFailed(1, alert.Firing, failedAt), jobFailed(1, alert.Firing, failedAt))
		r.After(5*time.Minute, "job_failed firing 1")
		r.Send(failure().ago(5 * time.Minute))
		r.After(2 * time.Hour)
		r.Send(jobFailed(2, alert.Resolved, failedAt))
		r.Expect("job_failed resolved 2")

		r.Send(failure(record.ErrorType, "PolledVeryLate").ago(125 * time.Minute))
		r.After(time.Hour)
		r.Send(failure())
		r.Expect(firing + "1")
	})
}

func TestAJobFailureIsStillToldWhenNoIncidentSpeaksForIt(t *testing.T) {
	for name, test := range map[string]struct {
		config string
		error  func() line
	}{
		"the rule is less severe": {"rules: [{severity: warning}]", func() line { return failure() }},
		"merging is off":          {"merge_job_failures: false", func() line { return failure() }},
		"it is another game's":    {"", func() line { return failure(record.Game, "kart") }},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, test.config, func(_ *testing.T, r *harness.Harness) {
				r.Send(test.error(), jobFailed(1, alert.Firing, time.Now()))
				r.Expect(firing+"1", "job_failed firing 1")
			})
		})
	}
}

func TestNewErrorsOfAFailedJobPage(t *testing.T) {
	run(t, "", func(_ *testing.T, r *harness.Harness) {
		r.Send(jobFailed(1, alert.Firing, time.Now()))
		r.After(8*time.Hour, "job_failed firing 1")
		r.Send(failure())
		r.Expect(firing + "1")
	})
}

func TestAJobFailureIsToldOnceItsIncidentNoLongerSpeaksForIt(t *testing.T) {
	const config = "rules: [{group_by: [game.name]}]"
	for name, leave := range map[string]func(*harness.Harness){
		"the rule is removed": func(r *harness.Harness) {
			r.Config = "rules: [{name: other}]"
			r.Restart(0)
			r.Expect(resolved+"1", "job_failed firing 1")
		},
		"another job joins the group": func(r *harness.Harness) {
			r.Send(failure(record.Job, "payout"))
			r.After(time.Hour, resolved+"2", "job_failed firing 1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, config, func(_ *testing.T, r *harness.Harness) {
				failedAt := time.Now()
				r.Send(failure(), jobFailed(1, alert.Firing, failedAt))
				r.Crash(0)
				r.Expect(firing + "1")
				leave(r)
				r.Crash(0)
				r.Send(jobFailed(2, alert.Resolved, failedAt))
				r.Expect("job_failed resolved 2")
			})
		})
	}
}

func TestAJobFailureDoesNotSpeakForErrorsFromLongBeforeIt(t *testing.T) {
	run(t, "", func(_ *testing.T, r *harness.Harness) {
		failed := jobFailed(1, alert.Firing, time.Now())
		failed.FirstSeen = time.Now()
		r.Send(failed)
		r.Expect("job_failed firing 1")
		r.Send(failure().ago(20*time.Minute), failure(record.ErrorType, "FromABacklog").ago(5*time.Hour))
		assert.Equal(t, "FromABacklog", r.Expect(firing + "1")[0].ErrorClass)
	})
}
