package heartbeatconnector

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

func history(h *harness.Harness) console.JobHistory {
	history, err := h.Component.(console.RunSource).JobHistory(h.T.Context(), jobs(h)[0].ID)
	require.NoError(h.T, err)
	return history
}

// expectHistory checks the outcomes and totals before the runs are filed, after a crash, and once they are filed.
func expectHistory(h *harness.Harness, outcomes string, want console.Totals) {
	h.T.Helper()
	require.NoError(h.T, h.Component.(console.JobSource).PauseJob(h.T.Context(), "", "backup", true))
	for range 3 {
		var got []string
		for _, r := range history(h).Runs {
			got = append(got, r.Outcome)
		}
		assert.Equal(h.T, outcomes, strings.Join(got, " "))
		assert.Equal(h.T, want, history(h).Totals)
		h.Crash(0)
	}
}

func storedRuns(h *harness.Harness) (blobs int) {
	for key := range h.Host.Contents() {
		if strings.Contains(key, "blob/runs/") || strings.Contains(key, "blob/days/") {
			blobs++
		}
	}
	return blobs
}

func TestARepeatedCheckInAndARetriedRunCountOnce(t *testing.T) {
	run(t, "max_runtime: 1h", func(_ *testing.T, h *harness.Harness) {
		first := ping(checkin.Success, func(c *checkin.CheckIn) { c.Duration = time.Minute })
		h.Send(first, first, ping(checkin.Start, rid("A")))
		time.Sleep(time.Minute)
		h.Send(ping(checkin.Failure, rid("A")), ping(checkin.Failure, rid("A")))
		h.Crash(0)
		h.Send(first, ping(checkin.Success, rid("A"), func(c *checkin.CheckIn) { c.Duration = time.Minute }), ping(checkin.Success, rid("A")))
		expectHistory(h, "success success", console.Totals{Runs: 2, SuccessRate: new(1.0), MedianSeconds: 60, LongestSeconds: 60})
	})
}

func TestALateSuccessReplacesItsTimeoutOnTheDayThatItBegan(t *testing.T) {
	for _, id := range []string{"A", ""} {
		runFrom(t, "2027-01-01T23:00:00Z", "jobs: [{name: backup, every: 90m, max_runtime: 10m}]", func(t *testing.T, h *harness.Harness) {
			h.Send(ping(checkin.Start, rid(id)))
			time.Sleep(2 * time.Hour)
			assert.EqualValues(t, 1, history(h).Totals.Failures)
			h.Send(ping(checkin.Success, rid(id), func(c *checkin.CheckIn) { c.Duration = 2 * time.Hour }))
			expectHistory(h, "success missed", console.Totals{Runs: 1, Missed: 1, SuccessRate: new(0.5), MedianSeconds: 7200, LongestSeconds: 7200})
			days := history(h).Days
			assert.Equal(t, []any{"2027-01-01", int64(1), "2027-01-02", int64(1)}, []any{days[0].Date, days[0].Runs, days[1].Date, days[1].Missed})
		})
	}
}

func TestARunAfterItsGraceIsMissedButDoesNotLowerTheSuccessRate(t *testing.T) {
	run(t, "schedule: '0 * * * *'", func(_ *testing.T, h *harness.Harness) {
		until("01:20:00")
		h.Send(ping(checkin.Start), ping(checkin.Success))
		until("02:20:00")
		h.Send(ping(checkin.Success))
		until("04:00:00")
		h.Send(ping(checkin.Success))
		expectHistory(h, "late success late success missed success", console.Totals{Runs: 3, Missed: 3, Late: 2, SuccessRate: new(0.75)})
	})
}

func TestEachNodesRunCountsThoughTheyShareARunID(t *testing.T) {
	run(t, "nodes: each, max_runtime: 1m", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Start, rid("A"), on("a")), ping(checkin.Start, rid("A"), on("b")))
		time.Sleep(2 * time.Minute)
		h.Send(ping(checkin.Success, rid("A"), on("b"), func(c *checkin.CheckIn) { c.Duration = 2 * time.Minute }))
		byHost := map[string]string{}
		for _, r := range history(h).Runs {
			byHost[r.Host] += r.Outcome
		}
		assert.Equal(t, map[string]string{"a": "timeout", "b": "success"}, byHost)
		assert.Equal(t, console.Totals{Runs: 2, Failures: 1, SuccessRate: new(0.5), MedianSeconds: 120, LongestSeconds: 120}, history(h).Totals)
	})
}

func TestARunIsKeptRedactedAndWithoutARead(t *testing.T) {
	run(t, "max_runtime: 1h", func(t *testing.T, h *harness.Harness) {
		const secret = "hunter2hunter2"
		reads := h.Host.Reads()
		h.Send(ping(checkin.Success, on("db-1"), func(c *checkin.CheckIn) {
			c.Output = strings.Repeat("copied a table\n", 500) + "done with password=" + secret
			c.SetItems(0)
		}), ping(checkin.Start, on("db-2")))
		assert.Equal(t, reads, h.Host.Reads())
		assert.False(t, h.Host.Holds(secret))
		time.Sleep(2 * fileInterval)
		assert.Equal(t, 2, storedRuns(h))
		assert.False(t, h.Host.Holds(secret))

		runs := history(h).Runs
		assert.Equal(t, []any{"db-1", new(int64(0)), "db-2", "running"}, []any{runs[0].Host, runs[0].Items, runs[1].Host, runs[1].Outcome})
		assert.Contains(t, runs[0].Output, "done with password=")
		assert.LessOrEqual(t, len(runs[0].Output), 1024)
	})
}

func TestRunsAreDeletedWithTheirJobButNotWithAChangeOfNodes(t *testing.T) {
	run(t, "nodes: one", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Success))
		h.Config = "jobs: [{name: backup, nodes: each}]"
		h.Restart(0)
		assert.Len(t, history(h).Runs, 1)
		h.Config = "jobs: []"
		h.Restart(0)
		assert.Zero(t, storedRuns(h))
	})
}

func TestRunsAreDeletedAfterNinetyDays(t *testing.T) {
	const day = 24 * time.Hour
	run(t, "nodes: one", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Success))
		h.Restart(90 * day)
		h.Send(ping(checkin.Success))
		assert.Len(t, history(h).Days, 2)
		h.Restart(day)
		assert.Len(t, history(h).Days, 1)
		assert.Len(t, history(h).Runs, 1)
		h.Restart(90 * day)
		time.Sleep(2 * fileInterval)
		assert.Zero(t, storedRuns(h))
	})
}

func TestRunsWaitWhileStorageCannotBeRead(t *testing.T) {
	run(t, "nodes: one", func(t *testing.T, h *harness.Harness) {
		h.Host.FailReads(errors.New("bad sector"))
		h.Send(ping(checkin.Success))
		time.Sleep(2 * fileInterval)
		assert.ErrorContains(t, h.Host.Status().Err(), "bad sector")
		h.Host.FailReads(nil)
		time.Sleep(2 * fileRetry)
		assert.NoError(t, h.Host.Status().Err())
		assert.Equal(t, 2, storedRuns(h))
		assert.EqualValues(t, 1, history(h).Totals.Runs)
	})
}
