package incidentprocessor

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

const playerKey = "player_key: a-fleet-wide-secret\n"

// network joins agents to a gateway.
type network struct {
	mu      sync.Mutex
	gateway harness.Component
	// lose says whether a request, and whether its answer, is lost.
	lose     func() (request, answer bool)
	reports  int
	checkIns []checkin.CheckIn
}

func (n *network) change(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

func (n *network) send(logs plog.Logs) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	var request, answer bool
	if n.lose != nil {
		request, answer = n.lose()
	}
	if request {
		return errors.New("unreachable")
	}
	for r := range record.All(logs) {
		if r.EventName() == fleet.ReportEventName {
			n.reports++
		} else if c, err := checkin.FromRecord(r, time.Now()); err == nil {
			n.checkIns = append(n.checkIns, c)
		}
	}
	if err := n.gateway.ConsumeLogs(context.Background(), logs); err != nil || !answer {
		return err
	}
	return errors.New("timed out")
}

func (n *network) agent(t *testing.T, number int, config string) *harness.Harness {
	agent := start(t, fmt.Sprintf("role: agent\nnode: node-%d\n%s", number, config))
	agent.SetNext(n.send)
	return agent
}

func TestThreeErrorsOnEachOf200NodesAreOneIncidentOf600(t *testing.T) {
	run(t, playerKey+"rules: [{threshold: {count: 600, players: 250}}]", func(t *testing.T, gateway *harness.Harness) {
		net := &network{gateway: gateway.Component}
		for node := range 200 {
			net.agent(t, node, playerKey).Send(times(3, func(i int) line { return failure(record.Player, strconv.Itoa((3*node+i)%250)) })...)
		}
		a := gateway.After(time.Second, firing+"600")[0]
		assert.Equal(t, "settle failed 600 times on arena across 200 nodes: connection timed out", a.Summary)
		assert.Empty(t, a.Host, "no one host has all of them")
		assert.Equal(t, []int64{250, 200}, []int64{a.Affected, a.Nodes})
		assert.Len(t, a.NodeNames, 5)
		assert.Equal(t, "connection timed out", a.LatestError)
	})
}

func TestFleetCountsStayExactThroughLossesAndCrashes(t *testing.T) {
	for seed := range uint64(10) {
		run(t, playerKey, func(t *testing.T, gateway *harness.Harness) {
			random, losses := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			net := &network{gateway: gateway.Component, lose: func() (bool, bool) { return losses.IntN(3) == 0, losses.IntN(3) == 0 }}
			agents := []*harness.Harness{net.agent(t, 0, playerKey), net.agent(t, 1, playerKey)}
			total := 0
			for range 60 {
				agent, batch := agents[random.IntN(2)], failures(1+random.IntN(5))
				agent.Send(batch...)
				switch total += len(batch); random.IntN(6) {
				case 0:
					agent.Crash(time.Second)
					agent.Send(batch...)
				case 1:
					gateway.Crash(20 * time.Second)
					net.change(func() { net.gateway = gateway.Component })
				}
				time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
			}
			time.Sleep(40 * time.Minute)
			alerts := gateway.Alerts()
			require.Len(t, alerts, 2, "seed %d", seed)
			assert.EqualValues(t, total, alerts[1].Count, "seed %d", seed)
		})
	}
}

func TestErrorsOfAnOpenIncidentWaitForTheCheckInAndNewsDoesNot(t *testing.T) {
	const rules = playerKey + "rules: [{threshold: {count: 5}}]\n"
	run(t, rules, func(t *testing.T, gateway *harness.Harness) {
		net := &network{gateway: gateway.Component}
		agent := net.agent(t, 0, rules+"same_thresholds: true")
		storm := func(seconds int, attributes ...string) {
			for range seconds {
				time.Sleep(time.Second)
				agent.Send(failure(attributes...))
			}
		}
		storm(5)
		gateway.After(time.Second, firing+"5")
		net.change(func() { net.reports = 0 })
		storm(60)
		net.change(func() { assert.Equal(t, 4, net.reports) })

		storm(5, record.Job, "payout")
		assert.Equal(t, "payout", gateway.After(time.Second, firing+"5")[0].Job)
		storm(3)
		time.Sleep(40 * time.Minute)
		counts := map[string]int64{}
		for _, a := range gateway.Alerts() {
			counts[a.Job] = a.Count
		}
		assert.Equal(t, map[string]int64{"settle": 68, "payout": 5}, counts)
	})
}

func TestAnAgentThatWronglyTakesItsThresholdsForTheGatewaysIsReported(t *testing.T) {
	run(t, playerKey+"rules: [{threshold: {count: 5}}]", func(t *testing.T, gateway *harness.Harness) {
		(&network{gateway: gateway.Component}).agent(t, 0, playerKey+"same_thresholds: true")
		time.Sleep(20 * time.Second)
		alerts := gateway.Alerts()
		require.Len(t, alerts, 1)
		assert.Equal(t, "fleet_rule_mismatch", alerts[0].Type)
		assert.Contains(t, alerts[0].LatestError, "same_thresholds")
	})
}

func TestAnAgentReportsOnceASecondAndCountsOnThroughAnOutage(t *testing.T) {
	run(t, playerKey, func(t *testing.T, gateway *harness.Harness) {
		net := &network{gateway: gateway.Component}
		agent := net.agent(t, 0, playerKey)
		for range 100 {
			time.Sleep(100 * time.Millisecond)
			agent.Send(failure())
		}
		net.change(func() {
			assert.Equal(t, 10, net.reports)
			net.lose = func() (bool, bool) { return true, false }
		})
		for range 1000 {
			time.Sleep(time.Second)
			agent.Send(failure())
		}
		net.change(func() { net.lose = nil })
		time.Sleep(2 * time.Second)
		net.change(func() { assert.LessOrEqual(t, net.reports, 13) })
		assert.EqualValues(t, 1100, incidents(gateway, "firing").Items[0].Count)
	})
}

func TestAnAgentForwardsCheckInsRedactedAndSaysWhenItLeaves(t *testing.T) {
	run(t, playerKey, func(t *testing.T, gateway *harness.Harness) {
		net := &network{gateway: gateway.Component, lose: func() (bool, bool) { return true, false }}
		agent := net.agent(t, 7, playerKey)
		agent.Send(checkin.CheckIn{Job: "backup", Status: checkin.Failure, Output: "password=hunter2"}, failure().saying("token=hunter2"))
		agent.Crash(0)
		assert.False(t, agent.Host.Holds("hunter2"))
		net.change(func() { net.lose = nil })
		time.Sleep(time.Second)
		agent.Send(failure(record.Job, "last"))
		agent.Stop()

		gateway.Expect(firing+"1", firing+"1")
		var got []string
		for _, c := range net.checkIns {
			got = append(got, fmt.Sprint(c.Host, " ", c.Job, " ", c.Status, " ", c.Output))
		}
		assert.ElementsMatch(t, []string{
			"node-7 backup failure password=[redacted]", "node-7 jobwatch.agent success ", "node-7 jobwatch.agent stop ",
		}, got)
	})
}

func TestAnIncidentStaysOpenWhileOneOfItsNodesIsCutOff(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(net *network, agent *harness.Harness)
		want []string
	}{
		"its errors went on": {func(net *network, agent *harness.Harness) {
			agent.Send(failure())
			net.change(func() { net.lose = nil })
		}, nil},
		"it was quiet": {func(net *network, _ *harness.Harness) { net.change(func() { net.lose = nil }) }, []string{resolved + "2"}},
		"it is gone":   {func(*network, *harness.Harness) { time.Sleep(24 * time.Hour) }, []string{resolved + "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, playerKey+"rules: [{repeat_interval: 0s}]", func(t *testing.T, gateway *harness.Harness) {
				healthy, broken := &network{gateway: gateway.Component}, &network{gateway: gateway.Component}
				healthy.agent(t, 0, playerKey).Send(failure())
				gateway.After(2*time.Second, firing+"1")
				agent := broken.agent(t, 1, playerKey)
				agent.Send(failure())
				time.Sleep(2 * time.Second)
				broken.change(func() { broken.lose = func() (bool, bool) { return true, false } })
				gateway.After(2 * time.Hour)
				assert.Contains(t, incidents(gateway, "firing").Items[0].Note, "nodes")
				test.end(broken, agent)
				gateway.After(2*time.Minute, test.want...)
			})
		})
	}
}

func TestAnAgentThatBecomesAGatewayTellsWhatItHadNotSent(t *testing.T) {
	run(t, playerKey+"role: agent", func(_ *testing.T, r *harness.Harness) {
		r.SetNext(func(plog.Logs) error { return errors.New("unreachable") })
		time.Sleep(time.Minute)
		r.Send(failures(3)...)
		r.Config = playerKey
		r.Crash(0)
		r.SetNext(nil)
		r.After(2*time.Minute, firing+"3")
	})
}

func TestRulesThatDifferAreReported(t *testing.T) {
	for config, want := range map[string][]string{
		playerKey + "rules: [{threshold: {count: 9}}]": {firing + "1"},
		playerKey + "rules: [{group_by: [job.name]}]":  {firing + "1", "fleet_rule_mismatch firing 1"},
		playerKey + "rules: [{name: renamed}]":         {"fleet_rule_mismatch firing 2"},
		"player_key: another-fleets-secret":            {firing + "1", "fleet_rule_mismatch firing 1"},
	} {
		run(t, playerKey, func(t *testing.T, gateway *harness.Harness) {
			(&network{gateway: gateway.Component}).agent(t, 3, config).Send(failure())
			for _, a := range gateway.After(time.Second, want...) {
				assert.Equal(t, []string{"node-3"}, a.NodeNames)
			}
		})
	}
}

func TestAgentsGiveDifferentCheckInsDifferentIDs(t *testing.T) {
	run(t, playerKey, func(t *testing.T, gateway *harness.Harness) {
		net := &network{gateway: gateway.Component}
		dated := checkin.CheckIn{Job: "backup", Status: checkin.Start, At: time.Now()}
		named := checkin.CheckIn{Job: "backup", Status: checkin.Log, ID: "backup-at-noon"}
		bare := checkin.CheckIn{Job: "backup", Status: checkin.Success}
		for node := range 2 {
			agent := net.agent(t, node, playerKey)
			for range 2 {
				agent.Send(dated, named, bare)
				time.Sleep(time.Minute)
			}
		}
		statusOf, counts := map[string]checkin.Status{}, map[checkin.Status]int{}
		net.change(func() {
			for _, c := range net.checkIns {
				if c.Job == "backup" && statusOf[c.ID] == "" {
					statusOf[c.ID] = c.Status
					counts[c.Status]++
				}
			}
		})
		assert.Equal(t, map[checkin.Status]int{checkin.Start: 2, checkin.Log: 2, checkin.Success: 4}, counts)
	})
}

func TestAnAgentsRedactionLeavesRunsAndNodesApart(t *testing.T) {
	run(t, playerKey, func(t *testing.T, gateway *harness.Harness) {
		net := &network{gateway: gateway.Component}
		agent := net.agent(t, 1, playerKey+`redaction: {patterns: ['guild-\d+']}`)
		logs := harness.Batch(
			checkin.CheckIn{Job: "backup", Status: checkin.Start, RunID: "guild-1"},
			checkin.CheckIn{Job: "backup", Status: checkin.Start, RunID: "guild-2"},
			checkin.CheckIn{Job: "backup", Status: checkin.Success, RunID: "guild-1"},
		)
		logs.ResourceLogs().At(0).Resource().Attributes().PutStr("user.name", "node")
		require.NoError(t, agent.Component.ConsumeLogs(t.Context(), logs))
		agent.Stop()

		var runs []string
		for _, c := range net.checkIns {
			if assert.Equal(t, "node-1", c.Host); c.Job == "backup" {
				runs = append(runs, c.RunID)
			}
		}
		require.Len(t, runs, 3)
		assert.NotEqual(t, runs[0], runs[1])
		assert.Equal(t, runs[0], runs[2])
		assert.NotContains(t, runs[0], "guild")
	})
}

func TestClonedAgentsLoseNothingAndTheirNameIsReported(t *testing.T) {
	run(t, playerKey+"rules: [{repeat_interval: 0s}]", func(t *testing.T, gateway *harness.Harness) {
		losses := rand.New(rand.NewPCG(1, 2))
		net := &network{gateway: gateway.Component, lose: func() (bool, bool) { return false, true }}
		// The image holds a report that the gateway has counted, and that every clone sends again.
		image := net.agent(t, 0, playerKey)
		image.Send(failure())
		time.Sleep(2 * time.Second)
		var clones []*harness.Harness
		for range 3 {
			clone := start(t, "role: agent\nnode: node-0\n"+playerKey)
			clone.Stop()
			clone.Host = image.Host.Crash()
			clone.SetNext(net.send)
			clone.Restart(0)
			clones = append(clones, clone)
		}
		net.change(func() { net.lose = func() (bool, bool) { return losses.IntN(3) == 0, losses.IntN(3) == 0 } })
		for i := range 90 {
			clones[i%3].Send(failure())
			if i%20 == 0 {
				clones[i%3].Crash(0)
			}
			time.Sleep(400 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		byType := map[string]alert.Alert{}
		for _, inc := range incidents(gateway, "firing").Items {
			byType[inc.Type] = inc.Alert
		}
		assert.EqualValues(t, 91, byType["game_job_failure"].Count)
		assert.Equal(t, []string{"node-0"}, byType["fleet_name_clash"].NodeNames)
	})
}
