package fleet

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	reportPeriod = time.Second
	// maxReportSize is well under the 4 MiB that a gRPC receiver takes by default.
	maxReportSize = 1 << 20
	// maxLastReports is more than a gateway takes while an agent stops. Further groups stay stored for its next start.
	maxLastReports = 8
)

// Identity is what an agent stores about itself.
type Identity struct {
	ID string `cbor:"id"`
	// Reported is the number of its last report.
	Reported int64 `cbor:"reported"`
}

// Settings say who an agent is, and how often it speaks.
type Settings struct {
	Node            string
	CheckInInterval time.Duration
	// SameThresholds lets a group that is known to be open wait for the next check-in.
	SameThresholds bool
}

// An Agent counts a node's records, and passes on what is for the gateway to judge.
type Agent struct {
	settings Settings
	counter  *counting.Counter
	out      Outlet

	identity store.Cell[Identity]

	run                 string
	first               int64
	digests             map[string]string
	thresholds          string
	open                counting.OpenGroups
	reportAt, checkInAt time.Time
	// hasNews means that some group cannot wait for the check-in.
	hasNews bool
}

// NewAgent returns an agent, and adds its state to parts.
func NewAgent(settings Settings, counter *counting.Counter, out Outlet, parts map[string]store.Part) *Agent {
	a := &Agent{settings: settings, counter: counter, out: out, run: rand.Text()}
	parts["identity"] = &a.identity
	return a
}

// Resume takes up the loaded state, after the counter has.
func (a *Agent) Resume(clock.Gap) {
	if a.identity.Get().ID == "" {
		a.identity.Set(Identity{ID: rand.Text()})
	}
	a.digests, a.hasNews = a.counter.RuleDigests(), a.counter.Len() > 0
	if a.settings.SameThresholds {
		a.thresholds = a.counter.ThresholdDigest()
	}
}

// Skip makes a report and a check-in due.
func (a *Agent) Skip(gap clock.Gap) { a.reportAt, a.checkInAt = gap.To, gap.To }

// Next returns when Tick is next due.
func (a *Agent) Next() time.Time {
	if a.hasNews && a.reportAt.Before(a.checkInAt) {
		return a.reportAt
	}
	return a.checkInAt
}

// Tick sends what is due. While the gateway has not accepted the last report, groups go on counting,
// so an outage takes no more room than the groups do.
func (a *Agent) Tick(now time.Time) {
	checksIn := !now.Before(a.checkInAt)
	if checksIn {
		a.checkInAt = now.Add(a.settings.CheckInInterval)
		if alive := a.checkIn(checkin.Success, now); !a.out.Waiting(alive.Stream()) {
			a.out.Add(alive)
		}
		a.open.ForgetBefore(now.Add(-4 * a.settings.CheckInInterval))
		a.hasNews = a.counter.Len() > 0
	}
	// An empty report with each check-in lets the gateway compare rules, and know that the node is quiet.
	if (checksIn || a.hasNews) && !now.Before(a.reportAt) {
		a.reportAt = now.Add(reportPeriod)
		if !a.out.Waiting(reportStream) {
			a.report(now)
		}
	}
}

// Leave sends what the agent holds, and tells the gateway that the node is stopping on purpose.
func (a *Agent) Leave(now time.Time) {
	for n := 0; n < maxLastReports && a.counter.Len() > 0; n++ {
		a.report(now)
	}
	a.out.Add(a.checkIn(checkin.Stop, now))
}

func (a *Agent) checkIn(status checkin.Status, now time.Time) Message {
	return Message{CheckIn: &checkin.CheckIn{
		ID: rand.Text(), Job: checkin.AgentJob, Status: status, At: now, Host: a.settings.Node, Schedule: checkin.Schedule{Every: a.settings.CheckInInterval},
	}}
}

// report freezes groups into a numbered report. They are forgotten in the batch that stores it, so
// each record is in exactly one report, however often that is sent.
func (a *Agent) report(now time.Time) {
	identity := a.identity.Get()
	// Numbering by the clock keeps numbers rising even if the store is restored from a backup.
	identity.Reported = max(identity.Reported+1, now.UnixNano())
	a.identity.Set(identity)
	a.first = cmp.Or(a.first, identity.Reported)
	r := report{Agent: identity.ID, Node: a.settings.Node, Number: identity.Reported, Run: a.run, First: a.first, Rules: a.digests, Thresholds: a.thresholds}
	size := 0
	for g := range a.counter.PeekWithTexts(a.counter.Keys()) {
		summary := g.Summary()
		r.Summaries = append(r.Summaries, summary)
		if a.settings.SameThresholds {
			a.open.NoteReported(g, now)
		}
		a.counter.Forget(g)
		size += len(mustEncode(summary))
		if size > maxReportSize {
			break
		}
	}
	a.hasNews = a.counter.Len() > 0
	a.out.Add(Message{Report: mustEncode(r)})
}

// Node returns the agent's name.
func (a *Agent) Node() string { return a.settings.Node }

// Counted is called with the groups that a batch has added to.
func (a *Agent) Counted(groups []*counting.Group, _ time.Time) {
	for _, g := range groups {
		a.counter.OfferSample(g)
		a.hasNews = a.hasNews || !a.open.Has(g, a.checkInAt)
	}
}

// TakeAlert passes on a redacted alert that was made upstream.
func (a *Agent) TakeAlert(upstream alert.Alert, _ time.Time) { a.out.Add(Message{Alert: &upstream}) }

// TakeReport passes on the report of another agent.
func (a *Agent) TakeReport(data []byte, _ time.Time) { a.out.Add(Message{Report: data}) }

// TakeCheckIn passes on a check-in, redacted and under the node's name.
func (a *Agent) TakeCheckIn(r record.Record, now time.Time) {
	c, _ := checkin.FromRecord(r, now) // The gateway's heartbeat reports one without a job or status.
	if seen.Anonymous(r) {
		c.ID = rand.Text()
	} else {
		// Two nodes can send the very same record.
		c.ID = alert.GroupKey(a.settings.Node, fmt.Sprint(a.counter.ID(r)))
	}
	clean := c.WithMaskedJob(a.counter.Redactor).Redacted(a.counter.Redactor.For(r))
	if clean.RunID != c.RunID {
		// The gateway would take runs whose ids are masked alike for repeats of one.
		clean.RunID += " " + a.counter.PrivateDigest(c.RunID)
	}
	// The gateway knows this node by the agent's name, whatever the job calls it.
	clean.Host = a.settings.Node
	a.out.Add(Message{CheckIn: &clean})
	// The gateway merges a run with its errors, and a good run resolves their incident.
	if a.open.ForgetJob(clean.Job) {
		a.hasNews = a.counter.Len() > 0
	}
}
