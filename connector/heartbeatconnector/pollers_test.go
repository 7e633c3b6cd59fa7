package heartbeatconnector

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

// poller polls once an hour in a collector, of which the connector's is "this one".
type poller struct{ collector, name, reads string }

func (p poller) send(h *harness.Harness, status checkin.Status) {
	logs, records := record.Origin{Collector: map[string]any{"service.instance.id": p.collector}}.NewBatch()
	in := checkin.CheckIn{
		Job: p.name, Status: status, At: time.Now(), Poll: checkin.Poll{Source: p.name, ID: p.reads}, Schedule: checkin.Schedule{Every: time.Hour},
	}
	in.CopyTo(records.Append())
	require.NoError(h.T, h.Component.ConsumeLogs(h.T.Context(), logs))
	synctest.Wait()
}

func TestALocalPollerThatIsNoLongerConfiguredAfterAKillIsForgotten(t *testing.T) {
	for change, successors := range map[string][]poller{
		"removed": nil, "renamed": {{"this one", "log_poll/eu", "errors"}}, "another query": {{"this one", "log_poll", "crashes"}},
	} {
		t.Run(change, func(t *testing.T) {
			runFrom(t, midnight, "", func(t *testing.T, h *harness.Harness) {
				poller{"this one", "log_poll", "errors"}.send(h, checkin.Failure)
				h.After(time.Minute, jobFailed+"firing 1")
				h.Crash(0)
				for range 3 {
					for _, p := range successors {
						p.send(h, checkin.Success)
					}
					time.Sleep(time.Hour)
				}
				h.Expect(jobFailed + "resolved 1")
				assert.Len(t, jobs(h), len(successors))
			})
		})
	}
}

func TestAPollerThatIsStillConfiguredOrRunsElsewhereIsStillExpected(t *testing.T) {
	for _, p := range []poller{{"this one", "log_poll", "errors"}, {"another", "log_poll", "errors"}, {"", "log_poll", "errors"}} {
		runFrom(t, midnight, "", func(_ *testing.T, h *harness.Harness) {
			p.send(h, checkin.Success)
			time.Sleep(time.Second)
			h.Crash(0)
			if p.collector == "this one" {
				p.send(h, checkin.Log)
			}
			h.After(90*time.Minute, missedStart+"firing 1")
		})
	}
}
