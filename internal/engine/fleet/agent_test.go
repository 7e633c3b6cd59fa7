package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// node is an agent with same_thresholds, whose gateway accepts each message at once.
type node struct {
	t        *testing.T
	agent    *Agent
	now      time.Time
	reported int
}

func newNode(t *testing.T) *node {
	n, parts := &node{t: t, now: time.Date(2026, 10, 18, 3, 0, 0, 0, time.UTC)}, map[string]store.Part{}
	counter, err := counting.New(counting.NewConfig(), counting.KeepForReport, parts)
	require.NoError(t, err)
	n.agent = NewAgent(Settings{Node: "node-1", CheckInInterval: 10 * time.Minute, SameThresholds: true}, counter, n, parts)
	counter.Resume()
	n.agent.Resume(clock.Gap{})
	n.agent.Tick(n.now)
	return n
}

func (n *node) Add(m Message) {
	if m.Report != nil {
		var r report
		require.NoError(n.t, store.Unmarshal(m.Report, &r))
		n.reported += len(r.Summaries)
	}
}

func (*node) Waiting(string) bool { return false }

// takes gives the agent a record a second after the last, and returns whether it then reports a group.
func (n *node) takes(fill func(plog.LogRecord)) (reports bool) {
	n.now, n.reported = n.now.Add(time.Second), 0
	logs, counter := plog.NewLogs(), n.agent.counter
	fill(logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty())
	counter.Begin(n.now)
	for r := range record.All(logs) {
		if r.EventName() == checkin.EventName {
			n.agent.TakeCheckIn(r, n.now)
		} else {
			counter.Count(n.t.Context(), r)
		}
	}
	counter.End(func(groups []*counting.Group) { n.agent.Counted(groups, n.now) })
	n.agent.Tick(n.now)
	return n.reported > 0
}

func logged(severity plog.SeverityNumber, deployment string) func(plog.LogRecord) {
	return func(log plog.LogRecord) {
		log.SetSeverityNumber(severity)
		log.Body().SetStr("ledger write failed")
		log.Attributes().PutStr(record.Job, "payout")
		log.Attributes().PutStr(record.Deployment, deployment)
	}
}

func errorOn(deployment string) func(plog.LogRecord) {
	return logged(plog.SeverityNumberError, deployment)
}

func TestAnErrorOnAnotherDeploymentDoesNotWaitForTheCheckIn(t *testing.T) {
	n := newNode(t)
	require.True(t, n.takes(errorOn("v1")))
	assert.False(t, n.takes(errorOn("v1")))
	assert.True(t, n.takes(errorOn("v2")))
	assert.False(t, n.takes(errorOn("v1")), "a rollout has both")
	assert.False(t, n.takes(errorOn("v2")))
}

func TestAJobsErrorsDoNotWaitPastItsRun(t *testing.T) {
	n := newNode(t)
	require.True(t, n.takes(errorOn("v1")))
	assert.False(t, n.takes(errorOn("v1")))
	assert.False(t, n.takes(checkin.CheckIn{Job: "backup", Status: checkin.Failure}.CopyTo))
	assert.True(t, n.takes(checkin.CheckIn{Job: "Payout", Status: checkin.Failure}.CopyTo), "they belong to the failed run")

	n.takes(checkin.CheckIn{Job: "payout", Status: checkin.Success}.CopyTo)
	assert.True(t, n.takes(errorOn("v1")), "the good run has resolved the incident")
}

func TestTheFirstFatalRecordOfEachIncidentDoesNotWaitForTheCheckIn(t *testing.T) {
	n, fatal := newNode(t), logged(plog.SeverityNumberFatal, "v1")
	for range 2 {
		require.True(t, n.takes(errorOn("v1")))
		assert.True(t, n.takes(fatal))
		assert.False(t, n.takes(fatal))
		for range 41 { // The incident resolves.
			n.now = n.now.Add(time.Minute)
			n.agent.Tick(n.now)
		}
	}
}
