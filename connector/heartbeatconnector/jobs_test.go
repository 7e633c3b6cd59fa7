package heartbeatconnector

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/heartbeat"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

const midnight = "2027-01-01T00:00:00Z"

func TestAnUnknownJobWarnsOnceUntilItIsListed(t *testing.T) {
	runFrom(t, midnight, "", func(_ *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Start), ping(checkin.Success), ping(checkin.Success))
		h.After(3*time.Hour, "job_unknown firing 1")
		h.Send(ping(checkin.Failure))
		h.Expect(jobFailed + "firing 1")
		h.Config = "jobs: [{name: Backup}]"
		h.Restart(0)
		h.Expect("job_unknown resolved 1")
		h.Config = ""
		h.Restart(0)
		h.Expect(jobFailed + "resolved 1")
	})
}

func TestAUniqueNameNeedsNoGame(t *testing.T) {
	config := "jobs: [{name: backup, game: arena}, {name: payout, game: arena}, {name: payout, game: kart}, {name: sweep}]"
	runFrom(t, midnight, config, func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Failure), ping(checkin.Success, named("sweep"), in("arena")), ping(checkin.Success, named("payout"), in("kart")))
		assert.Equal(t, "arena", h.Expect(jobFailed + "firing 1")[0].Game)
		h.Send(ping(checkin.Success, named("payout")))
		ambiguous := h.Expect("job_unknown firing 1")[0]
		assert.Equal(t, "payout checked in without a game, and that name is ambiguous", ambiguous.Summary)
		assert.Contains(t, ambiguous.LatestError, "?game= to its URL, or give its check-in a game: one of arena, kart")
		h.Send(ping(checkin.Success, named("payout"), in("chess")))
		assert.Contains(t, h.Expect("job_unknown firing 1")[0].LatestError, "check the game")
	})
}

func every(period time.Duration) func(*checkin.CheckIn) {
	return func(c *checkin.CheckIn) { c.Schedule.Every = period }
}

func TestJobsRegisterThemselvesUpToACap(t *testing.T) {
	runFrom(t, midnight, "max_registered: 2", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Log, every(time.Hour)), ping(checkin.Success, named("daily"), func(c *checkin.CheckIn) { c.Create = true }))
		h.Send(ping(checkin.Log, every(5*time.Minute)), ping(checkin.Failure, named("third"), every(time.Minute)))
		assert.Contains(t, h.Expect("checkin_invalid firing 1")[0].LatestError, `job "third", status "failure"`)
		h.Crash(0)
		h.After(6*time.Minute, missedStart+"firing 1")
		assert.Equal(t, "every 24h0m0s", jobs(h)[1].Schedule)
	})
}

func TestAMalformedCheckInIsReportedAndStillFollowedIfItCanBe(t *testing.T) {
	runFrom(t, midnight, "", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Failure, func(c *checkin.CheckIn) { c.Schedule.Cron = "61 * * * *" }), ping("done", named("")))
		assert.Contains(t, h.Expect("checkin_invalid firing 1", "job_unknown firing 1", jobFailed+"firing 1")[0].LatestError, "61 * * * *")
	})
}

func TestAJobsFileIsRereadAndABadOneKeepsTheOldList(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.yaml")
	write := func(text string) { require.NoError(t, os.WriteFile(path, []byte(text), 0o600)) }
	write("jobs: [{name: backup, every: 10m}]")
	runFrom(t, midnight, "jobs_file: "+path, func(t *testing.T, h *harness.Harness) {
		write("jobs: [{name: backup, evry: 10m}]")
		assert.Contains(t, h.After(2*time.Second, "jobs_file_invalid firing 1")[0].LatestError, "line 1: jobs::evry is not a key; did you mean every?")
		h.Crash(0)
		h.After(11*time.Minute, missedStart+"firing 1")
		write("- {name: payout, every: 1m}")
		h.After(2*time.Second, "jobs_file_invalid resolved 2", missedStart+"resolved 1")
		assert.Equal(t, "payout", h.After(2*time.Minute, missedStart+"firing 1")[0].Job)
	})
}

func TestAJobsFileIsReadAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		"jobs:\n  - name: a\n    severity: WARN\n    grace: 0s\n",
		"\uFEFFjobs:\r\n\r\n  - name: a\r\n    severity: Warning\r\n    grace: 0s\r\n",
		"# ours\n---\n- {name: a, severity: warning, grace: 0s}\n---\n",
		`{"jobs": [{"name": "a", "severity": "warning", "grace": "0s"}]}`,
	} {
		list, err := heartbeat.DecodeJobs([]byte(text))
		require.NoError(t, err, text)
		specs := slices.Collect(list.All())
		assert.Equal(t, "1 a warning 0s", fmt.Sprint(len(specs), " ", specs[0].Name, " ", specs[0].Severity, " ", *specs[0].Grace), text)
	}
	for text, want := range map[string]string{"": "empty", "jobs:\n": "empty", "- {name: a, every: 5}": "line 1", "- {nme: a}": "nme", "job: []": "did you mean jobs?"} {
		_, err := heartbeat.DecodeJobs([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
	specs, err := heartbeat.DecodeJobs([]byte("jobs: []"))
	require.NoError(t, err)
	assert.Empty(t, slices.Collect(specs.All()))
}

func poll(status checkin.Status, id string) checkin.CheckIn {
	return ping(status, named("log_poll"), rid(id), every(time.Minute), func(c *checkin.CheckIn) {
		c.Poll.Source, c.ScheduledAt, c.Deadline = "log_poll", time.Now(), time.Now().Add(time.Minute)
	})
}

func TestAPollerThatIsAlwaysTooSlowIsOneIncident(t *testing.T) {
	runFrom(t, midnight, "", func(_ *testing.T, h *harness.Harness) {
		for _, id := range []string{"A", "B", "C"} {
			h.Send(poll(checkin.Start, id))
			time.Sleep(5 * time.Minute)
			h.Send(poll(checkin.Success, id))
		}
		h.Expect(missedFinish + "firing 1")
		h.Send(poll(checkin.Start, "D"), poll(checkin.Success, "D"))
		h.Expect(missedFinish + "resolved 3")
	})
}

func TestAPollerSurvivesARestartAndIsForgottenWhenRemoved(t *testing.T) {
	runFrom(t, midnight, "", func(t *testing.T, h *harness.Harness) {
		h.Send(poll(checkin.Start, "killed"))
		h.Crash(10 * time.Second)
		h.Send(poll(checkin.Start, "A"), poll(checkin.Failure, "A"), poll(checkin.Stop, ""))
		h.Restart(30 * time.Second)
		h.Send(poll(checkin.Start, "B"), poll(checkin.Failure, "B"))
		h.After(90*time.Second, jobFailed+"firing 1")
		h.Send(poll(checkin.Stop, ""))
		h.After(time.Hour, jobFailed+"resolved 2")
		assert.Empty(t, jobs(h))
	})
}

func TestARunThatFinishesAfterItsJobHasStoppedDoesNotBringItBack(t *testing.T) {
	runFrom(t, midnight, "retention: 3h", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Start, rid("last"), every(10*time.Minute)), ping(checkin.Stop), ping(checkin.Failure, rid("last")))
		h.After(2*time.Hour, jobFailed+"firing 1")
		h.After(3*time.Hour, jobFailed+"resolved 1")
		assert.Empty(t, jobs(h))
	})
}

func TestAJobsFileIsReadOnceItCanBeOpened(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.yaml")
	require.NoError(t, os.WriteFile(path, []byte("jobs: []"), 0o600))
	runFrom(t, midnight, "jobs_file: "+path, func(t *testing.T, h *harness.Harness) {
		h.Stop()
		require.NoError(t, os.Chmod(path, 0))
		if _, err := os.ReadFile(path); err == nil { // Root can read any file that is there.
			require.NoError(t, os.Remove(path))
		}
		h.Restart(0)
		h.After(2*time.Second, "jobs_file_invalid firing 1")
		if os.Chmod(path, 0o600) != nil {
			require.NoError(t, os.WriteFile(path, []byte("- {name: backup}"), 0o600))
		}
		h.After(2*time.Second, "jobs_file_invalid resolved 1")
	})
}

func TestAPlayerNamedOnACheckInReachesNeitherAlertsNorTheStore(t *testing.T) {
	run(t, "max_runtime: 1m", func(t *testing.T, h *harness.Harness) {
		logs := harness.Batch(ping(checkin.Start, rid("refund-of-mallory77")), ping("refunded mallory77"))
		for rec := range record.All(logs) {
			rec.Log.Attributes().PutStr(record.Player, "mallory77")
		}
		require.NoError(t, h.Component.ConsumeLogs(t.Context(), logs))
		assert.NotContains(t, fmt.Sprint(h.After(time.Minute, missedFinish+"firing 1", "checkin_invalid firing 1")), "mallory77")
		assert.False(t, h.Host.Holds("mallory77"))
	})
}

func TestAMissedStartSaysWhenARestartMayHaveLostItsPing(t *testing.T) {
	run(t, "schedule: '0 * * * *', grace: 10m", func(t *testing.T, h *harness.Harness) {
		until("01:05:00")
		h.Restart(5 * time.Second)
		h.Restart(0)
		assert.Contains(t, h.After(5*time.Minute, missedStart+"firing 1")[0].LatestError, "may have missed a ping")
		assert.NotContains(t, h.After(time.Hour, missedStart+"firing 2")[0].LatestError, "may have missed a ping")
	})
}

func TestEveryJobOfALongFileIsAddedWithItsOwnKeys(t *testing.T) {
	const count = 5002
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "- {name: j%d, every: 1h, fail_after: %d}\n", i, 1+i%2)
	}
	path := filepath.Join(t.TempDir(), "jobs.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o600))
	runFrom(t, midnight, "jobs_file: "+path, func(t *testing.T, h *harness.Harness) {
		assert.Equal(t, count, h.Component.(console.JobSource).Jobs(console.Query{}).Total)
		h.Send(ping(checkin.Failure, named("j5000")), ping(checkin.Failure, named("j5001")))
		assert.Equal(t, "j5000", h.Expect(jobFailed + "firing 1")[0].Job)
	})
}
