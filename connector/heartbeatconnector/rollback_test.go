package heartbeatconnector

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

const (
	oldDeployment = "job_old_deployment "
	day           = 24 * time.Hour
)

// daily runs a test for each way to expect a run at every midnight.
func daily(t *testing.T, test func(*testing.T, *harness.Harness)) {
	for _, schedule := range []string{"schedule: '0 0 * * *'", "every: 24h"} {
		t.Run(schedule, func(t *testing.T) { run(t, schedule+", repeat_interval: 0s", test) })
	}
}

func TestAnOnTimeRunIsARollbackIfTheNewerDeploymentNeverRanWell(t *testing.T) {
	daily(t, func(t *testing.T, h *harness.Harness) {
		play(h, day, ".", of("v9"))
		play(h, day, "x", of("v10"))
		play(h, 0, "..", of("v9"))
		h.Expect(jobFailed + "firing 1")
		h.Crash(0)
		play(h, day, ".", of("v9"))
		h.Expect(jobFailed + "resolved 1")
		play(h, day, "..", of("v9"))
		play(h, day, "..", of("v10"))
		h.After(time.Hour)
		assert.Equal(t, "v10", jobs(h)[0].Deployment)
	})
}

func TestAnOldDeploymentInPlaceOfAGoodOneIsToldOnce(t *testing.T) {
	daily(t, func(t *testing.T, h *harness.Harness) {
		play(h, day, ".", of("v9"))
		play(h, day, ".", of("v10"))
		play(h, day, ".....", of("v9"))
		a := h.Expect(oldDeployment + "firing 1")[0]
		assert.Equal(t, "backup ran from an old deployment", a.Summary)
		assert.Contains(t, a.LatestError, "v9 ran on time, and v10, which had replaced it, did not run")

		play(h, day, "x.-", of("v9"))
		h.After(time.Hour, jobFailed+"firing 1", jobFailed+"resolved 1", missedStart+"firing 1")
		play(h, 0, ".", of("v10"))
		h.Expect(oldDeployment+"resolved 7", missedStart+"resolved 1")
	})
}

func TestAnOldDeploymentBesideTheCurrentOneRaisesAndResolvesNothing(t *testing.T) {
	daily(t, func(_ *testing.T, h *harness.Harness) {
		play(h, day, ".", of("v9"))
		for _, r := range ".xxxx" {
			play(h, day, ".", of("v9"))
			play(h, 0, string(r), of("v10"))
		}
		h.After(time.Hour, jobFailed+"firing 1")
	})
}

func TestARunThatOutlastsItsDeploymentIsNoRollback(t *testing.T) {
	run(t, "allow_overlap: true", func(_ *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Start, of("v9"), rid("A")))
		h.Send(ping(checkin.Failure, of("v10"), rid("B")), ping(checkin.Success, of("v9"), rid("A")))
		h.Expect(jobFailed + "firing 1")
	})
}

func TestWithoutSlotsThreeGoodRunsAreARollback(t *testing.T) {
	run(t, "", func(_ *testing.T, h *harness.Harness) {
		play(h, time.Minute, ".", of("v9"))
		play(h, time.Minute, ".x", of("v10"))
		play(h, time.Minute, "..", of("v9"))
		h.Expect(jobFailed + "firing 1")
		play(h, time.Minute, ".", of("v9"))
		h.Expect(jobFailed + "resolved 1")
	})
}
