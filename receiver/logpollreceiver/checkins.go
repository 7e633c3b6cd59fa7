package logpollreceiver

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
)

// checkInTimeout keeps a pipeline that blocks from holding up a poll or the shutdown.
const checkInTimeout = 5 * time.Second

// checkIns reports the receiver as a job, so that heartbeat watches it.
type checkIns struct {
	next   consumer.Logs
	origin record.Origin
	health *health.Reporter
	common checkin.CheckIn
}

func (c *checkIns) start(settings receiver.Settings, config *Config, source string, reporter *health.Reporter) {
	own := record.New()
	own.Resource = settings.Resource.Attributes()
	hostname, _ := os.Hostname() // A check-in can do without.
	c.health = reporter
	c.common = checkin.CheckIn{
		Job:        settings.ID.String(),
		Host:       cmp.Or(own.Text(record.Host), hostname),
		Deployment: cmp.Or(own.Text(record.Deployment), settings.BuildInfo.Version),
		Schedule:   checkin.Schedule{Every: config.Interval},
		Poll:       checkin.Poll{Source: settings.ID.String(), ID: source},
	}
	if config.Schedule != "" {
		c.common.Schedule = checkin.Schedule{Cron: config.Schedule, Timezone: config.Mapping.Timezone, Dialect: config.Dialect}
	}
}

// sendStatus sends a check-in that is about no poll.
func (c *checkIns) sendStatus(ctx context.Context, status checkin.Status) {
	in := c.common
	in.ID, in.Status = uuid.NewString(), status
	c.send(ctx, in)
}

func (c *checkIns) sendStart(ctx context.Context, run *run) { c.send(ctx, c.about(run, checkin.Start)) }

func (c *checkIns) sendFinish(ctx context.Context, run *run) {
	in := c.about(run, checkin.Success)
	if run.Class != "" {
		in = c.about(run, checkin.Failure)
		in.ErrorClass, in.Output = run.Class, run.Error
	}
	if run.Answer != "" {
		in.Output += "\n" + run.Answer
	}
	in.Duration, in.Items = time.Duration(run.Seconds*float64(time.Second)), run.RowsNew
	in.Poll.RowsRead, in.Poll.RowsNew, in.Poll.Cursor = run.RowsRead, run.RowsNew, run.Cursor
	c.send(ctx, in)
}

func (c *checkIns) about(run *run, status checkin.Status) checkin.CheckIn {
	in := c.common
	in.ID, in.Status, in.RunID = run.RunID+"/"+string(status), status, run.RunID
	in.ScheduledAt, in.StartedAt, in.Deadline = run.scheduled, run.At, run.deadline
	return in
}

// send does not try again: a check-in that is lost shows in heartbeat as a missed start or finish.
func (c *checkIns) send(ctx context.Context, in checkin.CheckIn) {
	in.At = time.Now()
	logs, records := c.origin.NewBatch()
	in.CopyTo(records.Append())
	bounded, cancel := context.WithTimeout(ctx, checkInTimeout)
	defer cancel()
	err := c.next.ConsumeLogs(bounded, logs)
	if ctx.Err() == nil {
		c.health.Set("check-ins", err)
	}
}
