package heartbeatconnector

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

func TestPlainPingsCanAskForEachNode(t *testing.T) {
	for _, s := range []checkin.Schedule{{Nodes: "each"}, {Nodes: "each", Every: time.Hour}} {
		runFrom(t, midnight, "", func(t *testing.T, h *harness.Harness) {
			h.Send(ping(checkin.Failure, on("10.0.0.1"), describing(s)), ping(checkin.Success, on("10.0.0.2"), describing(s)))
			h.After(time.Minute, jobFailed+"firing 1")
			s.Nodes = "" // This host's crontab has not been changed yet.
			h.Send(ping(checkin.Success, on("10.0.0.3"), describing(s)))
			h.Expect()
			assert.Equal(t, 3, jobs(h)[0].Nodes)
			h.Send(ping(checkin.Success, on("10.0.0.1")))
			h.Expect(jobFailed + "resolved 1")
		})
	}
}

func TestAnotherHostsSuccessInTheSameSlotResolvesNothing(t *testing.T) {
	for _, schedule := range []string{tenMinutes, "every: 10m"} {
		run(t, schedule, func(_ *testing.T, h *harness.Harness) {
			until("00:09:50")
			h.Send(ping(checkin.Failure, on("a")))
			h.Crash(0)
			until("00:10:40")
			h.Send(ping(checkin.Start, on("b")), ping(checkin.Success, on("b")))
			h.Expect(jobFailed + "firing 1")
			h.Send(ping(checkin.Success, on("a")))
			h.Expect(jobFailed + "resolved 1")
		})
	}
}

func TestAnotherHostsOverlappingSuccessResolvesNothingAndTheOverlapSuggestsTheKey(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness.Harness) {
		h.Send(ping(checkin.Start, on("a")))
		time.Sleep(time.Second)
		h.Send(ping(checkin.Start, on("b")))
		assert.Contains(t, h.Expect(overlap + "firing 1")[0].LatestError, "`nodes: each`")
		time.Sleep(time.Second)
		h.Send(ping(checkin.Failure, on("a")), ping(checkin.Success, on("b")))
		h.Expect(jobFailed+"firing 1", overlap+"resolved 1")
	})
}

func TestAHostThatIsRunningAgainSpeaksForItself(t *testing.T) {
	run(t, tenMinutes+", allow_overlap: true", func(_ *testing.T, h *harness.Harness) {
		for range 3 {
			time.Sleep(10 * time.Minute)
			h.Send(ping(checkin.Start, on("a")), ping(checkin.Start, on("b")), ping(checkin.Success, on("b")), ping(checkin.Failure, on("a")))
		}
		h.Expect(jobFailed + "firing 1")
	})
}

func TestAGoodHostDoesNotKeepABrokenOneTolerated(t *testing.T) {
	run(t, tenMinutes+", fail_after: 3", func(_ *testing.T, h *harness.Harness) {
		for range 3 {
			h.After(10 * time.Minute)
			h.Send(ping(checkin.Success, on("b")), ping(checkin.Failure, on("a")))
		}
		h.Expect(jobFailed + "firing 1")
	})
}

func TestAJobThatMovesFromPodToPodResolves(t *testing.T) {
	for _, schedule := range []string{tenMinutes, "every: 10m", ""} {
		run(t, schedule, func(_ *testing.T, h *harness.Harness) {
			for i, r := range "xx." {
				play(h, 10*time.Minute, string(r), on(fmt.Sprint("pod-", i)))
			}
			h.Expect(jobFailed+"firing 1", jobFailed+"resolved 2")
		})
	}
}
