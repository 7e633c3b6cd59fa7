package incident

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	reportPeriod = time.Second

	slotsPerSummary = 64
	// maxReportSize is well under the 4 MiB that a gRPC receiver takes by default.
	maxReportSize = 1 << 20
)

// reporter is an agent's timing.
type reporter struct {
	digests          map[string]string
	reportAt, beatAt time.Time
}

func (e *Engine) nextReport() time.Time {
	if e.groups.Len() > 0 && e.reporter.reportAt.Before(e.reporter.beatAt) {
		return e.reporter.reportAt
	}
	return e.reporter.beatAt
}

// reportDue sends what is due. While the gateway has not accepted the last report, groups go on
// counting, so an outage takes no more room than the groups do.
func (e *Engine) reportDue(now time.Time) {
	beat := !now.Before(e.reporter.beatAt)
	if beat {
		e.reporter.beatAt = now.Add(e.config.CheckInInterval)
		if alive := e.nodeCheckIn(checkin.Success, now); !e.out.Waiting(alive.Stream()) {
			e.out.Add(alive)
		}
	}
	// An empty report with each beat lets the gateway compare rules.
	if (beat || e.groups.Len() > 0) && !now.Before(e.reporter.reportAt) {
		e.reporter.reportAt = now.Add(reportPeriod)
		if !e.out.Waiting(reportStream) {
			e.report(now)
		}
	}
}

// Leave sends all that an agent holds, and tells the gateway that the node is stopping on purpose.
func (e *Engine) Leave(now time.Time) {
	for e.groups.Len() > 0 {
		e.report(now)
	}
	e.out.Add(e.nodeCheckIn(checkin.Stop, now))
}

func (e *Engine) nodeCheckIn(status checkin.Status, now time.Time) Message {
	return Message{CheckIn: &checkin.CheckIn{
		Job: checkin.AgentJob, Status: status, At: now, Host: e.config.Node, Schedule: checkin.Schedule{Every: e.config.CheckInInterval},
	}}
}

// report freezes groups into a numbered report. They are forgotten in the batch that stores it, so
// each record is in exactly one report, however often that is sent.
func (e *Engine) report(now time.Time) {
	s := e.self.Get()
	// Numbering by the clock keeps numbers rising even if the store is restored from a backup.
	s.Reported = max(s.Reported+1, now.UnixNano())
	e.self.Set(s)
	r := report{Agent: s.ID, Node: e.config.Node, Number: s.Reported, Rules: e.reporter.digests}
	size := 0
	for _, g := range e.groups.All() {
		next := summary{Rule: g.Rule, Key: g.key, Names: g.Names, Sample: g.Sample, Window: g.tally.Window}
		r.Summaries = append(r.Summaries, next)
		e.close(g, now)
		if size += len(mustEncode(next)); size > maxReportSize {
			break
		}
	}
	e.out.Add(Message{Report: mustEncode(r)})
}

func mustEncode(value any) []byte {
	data, err := store.Marshal(value)
	if err != nil {
		panic(err) // Reports hold only numbers, text and lists of them.
	}
	return data
}

func (e *Engine) forwardCheckIn(r record.Record, now time.Time) {
	c, _ := checkin.FromRecord(r, now) // The gateway's heartbeat reports one without a job or status.
	if seen.Anonymous(r) {
		c.ID = rand.Text()
	} else {
		// Two nodes can send the very same record.
		c.ID = alert.GroupKey(e.config.Node, fmt.Sprint(e.intake.identifier.ID(r)))
	}
	clean := c.Redacted(e.redactor.For(r))
	if clean.RunID != c.RunID {
		// The gateway would take runs whose ids are masked alike for repeats of one.
		clean.RunID += fmt.Sprintf(" %x", e.keyed.sum(c.RunID)[:8])
	}
	// The gateway knows this node by the agent's name, whatever the job calls it.
	clean.Host = e.config.Node
	e.out.Add(Message{CheckIn: &clean})
}
