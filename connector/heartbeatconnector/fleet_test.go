package heartbeatconnector

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

// nodes sends a check-in from each of the nodes numbered from first up to end.
func nodes(h *harness.Harness, first, end int, status checkin.Status, edits ...func(*checkin.CheckIn)) {
	var batch []pending.Message
	for i := first; i < end; i++ {
		batch = append(batch, ping(status, append(edits, on(fmt.Sprintf("node-%03d", i)))...))
	}
	h.Send(batch...)
}

func runAgents(h *harness.Harness, first, end int, period time.Duration) {
	nodes(h, first, end, checkin.Success, named(checkin.AgentJob), every(period))
}

func TestAJobOnEachNodeIsOneAlertThatNoGoodNodeHides(t *testing.T) {
	run(t, "schedule: '*/10 * * * *', nodes: each, game: arena", func(t *testing.T, h *harness.Harness) {
		runAgents(h, 0, 200, time.Hour)
		until("00:10:00")
		nodes(h, 0, 200, checkin.Start)
		nodes(h, 0, 100, checkin.Failure)
		h.After(2 * time.Second)
		h.Crash(0)
		nodes(h, 100, 187, checkin.Failure)
		nodes(h, 187, 200, checkin.Success)
		a := h.After(3*time.Second, jobFailed+"firing 187")[0]
		assert.Equal(t, "backup failed on 187 of 200 nodes of arena", a.Summary)
		assert.Equal(t, []string{"node-000", "node-001", "node-002", "node-003", "node-004"}, a.NodeNames)

		until("00:20:00")
		nodes(h, 1, 198, checkin.Success)
		assert.Equal(t, "backup did not start on 3 of 200 nodes of arena", h.After(61*time.Second, missedStart+"firing 3")[0].Summary)
		nodes(h, 0, 200, checkin.Success)
		h.Expect(jobFailed+"resolved 187", missedStart+"resolved 3")
	})
}

func TestAJobOnEachNodeIsExpectedBeforeAnyNodeIsKnown(t *testing.T) {
	run(t, "every: 10m, nodes: each", func(_ *testing.T, h *harness.Harness) {
		h.After(12*time.Minute, missedStart+"firing 1")
		runAgents(h, 0, 1, time.Hour)
		h.After(time.Minute)
		nodes(h, 0, 1, checkin.Success)
		h.Expect(missedStart + "resolved 1")
	})
}

func TestNodesThatGoSilentTogetherAreOneAlertAndACleanStopIsNone(t *testing.T) {
	const period = 15 * time.Second
	run(t, "schedule: '*/2 * * * *', nodes: each", func(t *testing.T, h *harness.Harness) {
		runAgents(h, 0, 10, period)
		time.Sleep(10 * time.Second)
		runAgents(h, 10, 40, period)
		nodes(h, 30, 40, checkin.Stop, named(checkin.AgentJob))
		live := func(length time.Duration) {
			for range length / period {
				time.Sleep(period)
				runAgents(h, 20, 30, period)
				nodes(h, 20, 30, checkin.Success)
			}
		}
		live(10 * time.Minute)
		assert.Equal(t, "The agent has gone silent on 20 of 40 nodes", h.Expect("node_silent firing 20")[0].Summary)

		h.Crash(30 * time.Second)
		h.After(time.Minute)
		live(time.Hour)
		h.Expect("node_silent resolved 20")
		assert.Equal(t, 10, jobs(h)[0].Nodes)
	})
}

func TestAJobOnEachNodeIsStillExpectedWhenTheLastNodeHasGoneSilent(t *testing.T) {
	run(t, "schedule: '0 2 * * *', nodes: each", func(_ *testing.T, h *harness.Harness) {
		runAgents(h, 0, 2, time.Minute)
		h.After(90*time.Minute, "node_silent firing 2", "node_silent resolved 2")
		h.After(time.Hour, missedStart+"firing 1")
	})
}

func TestAFleetThatScalesToNothingRaisesNothing(t *testing.T) {
	run(t, "schedule: '0 2 * * *', nodes: each", func(_ *testing.T, h *harness.Harness) {
		nodes(h, 0, 2, checkin.Stop, named(checkin.AgentJob))
		h.After(3 * time.Hour)
	})
}

func TestANodeThatChecksInSeldomIsStillReportedSilent(t *testing.T) {
	runFrom(t, midnight, "", func(_ *testing.T, h *harness.Harness) {
		runAgents(h, 0, 1, time.Hour)
		h.After(4*time.Hour+time.Minute, "node_silent firing 1")
	})
}

func TestAHostWithoutAnAgentIsForgottenAfterTheRetention(t *testing.T) {
	for name, test := range map[string]struct{ keys, host string }{
		"it has no name":          {"every: 10m", ""},
		"its job has no schedule": {"", "laptop"},
	} {
		t.Run(name, func(t *testing.T) {
			runFrom(t, midnight, "retention: 50m\njobs: [{name: backup, nodes: each, "+test.keys+"}]", func(t *testing.T, h *harness.Harness) {
				runAgents(h, 0, 1, time.Hour)
				h.Send(ping(checkin.Failure, on(test.host)))
				for range 7 {
					time.Sleep(10 * time.Minute)
					nodes(h, 0, 1, checkin.Success)
				}
				assert.Equal(t, 1, jobs(h)[0].Nodes)
				assert.Empty(t, jobs(h)[0].OpenTypes)
			})
		})
	}
}

func TestAJobsLastHostIsKeptUntilAnotherAppears(t *testing.T) {
	runFrom(t, midnight, "retention: 10m\njobs: [{name: backup, nodes: each}]", func(t *testing.T, h *harness.Harness) {
		nodes(h, 0, 2, checkin.Success)
		h.After(time.Hour)
		assert.Equal(t, 1, jobs(h)[0].Nodes)
		nodes(h, 2, 3, checkin.Success)
		h.After(time.Second)
		assert.Equal(t, 1, jobs(h)[0].Nodes, "the new host has replaced the idle one")
	})
}

func TestAHostThatGainsAnAgentIsNotForgotten(t *testing.T) {
	runFrom(t, midnight, "retention: 10m\njobs: [{name: backup, nodes: each}]", func(t *testing.T, h *harness.Harness) {
		nodes(h, 0, 3, checkin.Success)
		runAgents(h, 0, 2, time.Hour)
		h.After(time.Hour)
		assert.Equal(t, 2, jobs(h)[0].Nodes)
	})
}
