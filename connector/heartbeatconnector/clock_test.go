package heartbeatconnector

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// runSetBack calls ahead on a clock that is a year fast, and then corrected on what that stored.
func runSetBack(t *testing.T, config string, ahead, corrected func(*testing.T, *harness.Harness)) {
	t.Helper()
	var stored *storetest.Host
	runFrom(t, "2028-01-01T00:00:00Z", config, func(t *testing.T, h *harness.Harness) {
		ahead(t, h)
		h.Stop()
		stored = h.Host.Crash()
	})
	runFrom(t, midnight, config, func(t *testing.T, h *harness.Harness) {
		h.Stop()
		h.Host = stored
		h.Restart(0)
		corrected(t, h)
	})
}

func TestNoDeadlineGrowsOrShrinksWhenTheClockIsSetBack(t *testing.T) {
	for name, test := range map[string]struct {
		keys, alert string
		wait        time.Duration
	}{
		"an interval": {"every: 10m, max_runtime: 1h", missedStart, 7 * time.Minute},
		"a run":       {"max_runtime: 10m", missedFinish, 6 * time.Minute},
		// A cron slot belongs to the calendar, so it is the next one by the corrected clock.
		"a cron slot": {"schedule: '*/10 * * * *', max_runtime: 1h", missedStart, 11 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			runSetBack(t, "jobs: [{name: backup, "+test.keys+"}]", func(_ *testing.T, h *harness.Harness) {
				h.Send(ping(checkin.Start))
				h.After(4 * time.Minute)
			}, func(_ *testing.T, h *harness.Harness) {
				h.After(test.wait - 1)
				h.After(1, test.alert+"firing 1")
			})
		})
	}
}

func TestAGoodRunResolvesIncidentsWhenTheClockIsSetBack(t *testing.T) {
	runSetBack(t, "jobs: [{name: backup, max_runtime: 1m}]", func(_ *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Start, rid("slow")))
		h.After(time.Minute, missedFinish+"firing 1")
	}, func(t *testing.T, h *harness.Harness) {
		assert.WithinDuration(t, time.Now(), jobs(h)[0].Runs[0].At, 0, "no run began in the future")
		h.Send(ping(checkin.Failure, rid("slow")))
		h.After(time.Minute, jobFailed+"firing 1")
		h.Send(ping(checkin.Success, rid("next")))
		h.Expect(jobFailed+"resolved 1", missedFinish+"resolved 1")
	})
}

func TestRetentionGoesOnWhenTheClockIsSetBack(t *testing.T) {
	runSetBack(t, "retention: 1h", func(_ *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Success))
		h.Expect("job_unknown firing 1")
	}, func(t *testing.T, h *harness.Harness) {
		h.After(time.Hour, "job_unknown resolved 1")
		assert.Empty(t, jobs(h))
		incidents := h.Component.(console.IncidentSource).Incidents
		assert.Equal(t, 1, incidents(console.Query{}).Total)
		h.After(time.Hour)
		assert.Zero(t, incidents(console.Query{}).Total)
	})
}
