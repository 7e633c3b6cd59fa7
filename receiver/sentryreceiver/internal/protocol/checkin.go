package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/valyala/fastjson"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// MonitorAttribute has the slug of a check-in's monitor.
const MonitorAttribute = "monitor.slug"

const (
	day = 24 * time.Hour
	// longest is the limit on any length of time in a check-in.
	longest = 10 * 366 * day
	// maxThreshold is Sentry's own limit.
	maxThreshold = 720
)

var statuses = map[string]checkin.Status{"in_progress": checkin.Start, "ok": checkin.Success, "error": checkin.Failure}

var units = map[string]time.Duration{
	"minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day, "month": 31 * day, "year": 366 * day,
}

// takeCheckIn keeps a check-in whose monitor_config is bad, since its status may be a failure.
func (q *Request) takeCheckIn(v *fastjson.Value, size int) error {
	slug, environment := text(v, "monitor_slug"), text(v, "environment")
	c := checkin.CheckIn{
		Job: q.Project.JobName(slug, environment), Status: statuses[text(v, "status")], At: q.Arrival,
		RunID: hexID(text(v, "check_in_id"), 16), Deployment: text(v, "release"),
		Duration: time.Duration(number(v, longest.Seconds(), "duration") * float64(time.Second)),
	}
	switch {
	case q.Project.NoCheckIns:
		return errors.New("the project has check_ins: false")
	case slug == "" || len(c.Job) > redact.MaxLabel:
		return fmt.Errorf("a check-in needs a monitor_slug, of at most %d bytes with its environment", redact.MaxLabel)
	case c.Job == checkin.AgentJob:
		return errors.New("the monitor_slug " + checkin.AgentJob + " is jobwatch's own")
	case c.Status == "":
		return errors.New("a check-in's status must be in_progress, ok or error")
	}
	var configErr error
	if config := v.Get("monitor_config"); config.GetObject() != nil {
		c.Schedule, configErr = readSchedule(config)
	}

	log := plog.NewLogRecord()
	c.CopyTo(log)
	setTrace(log, cmp.Or(text(v, "contexts", "trace", "trace_id"), q.traceID), "")
	q.putProject(log.Attributes(), c.Job+"/"+cmp.Or(c.RunID, newID())+"/"+string(c.Status))
	record.PutFields(log.Attributes(), []record.Field{{Key: record.Environment, Pointer: &environment}, {Key: MonitorAttribute, Pointer: &slug}})
	return cmp.Or(q.add(Report{Kind: CheckIn, Record: log, Fault: sum(q.Project.Game, c.Job, string(c.Status)), Bytes: size}), configErr)
}

// JobName gives a monitor a job in each environment, so that a run in staging cannot stand for a missed one in production.
func (p Project) JobName(slug, environment string) string {
	if environment == "" || strings.EqualFold(environment, p.Environment) {
		return slug
	}
	return slug + " (" + environment + ")"
}

// readSchedule leaves a cron expression and its zone for heartbeat to check.
func readSchedule(config *fastjson.Value) (s checkin.Schedule, err error) {
	given := config.Get("schedule")
	if text(given, "type") == "interval" {
		s.Every, err = interval(int(number(given, longest.Minutes(), "value")), text(given, "unit"))
	} else {
		s.Cron, s.Timezone = cmp.Or(text(given, "value"), text(given)), text(config, "timezone")
	}
	if s.Cron == "" && s.Every == 0 {
		return checkin.Schedule{}, cmp.Or(err, errors.New("a monitor_config needs a schedule, of type crontab or interval"))
	}
	if len(strings.Fields(s.Cron)) == 6 {
		s.Dialect = schedule.NodeCron // The SDK's wrappers of Node.js schedulers pass their expressions on.
	}
	minutes := func(key string) time.Duration {
		return time.Duration(number(config, longest.Minutes(), key) * float64(time.Minute))
	}
	s.Grace, s.MaxRuntime = minutes("checkin_margin"), minutes("max_runtime")
	s.FailAfter = int64(number(config, maxThreshold, "failure_issue_threshold"))
	s.RecoverAfter = int64(number(config, maxThreshold, "recovery_threshold"))
	return s, nil
}

func interval(count int, unit string) (time.Duration, error) {
	length := units[unit]
	switch {
	case length == 0 || count < 1 || time.Duration(count) > longest/length:
		return 0, errors.New("a monitor's interval must be 1 or more of minute, hour, day, week, month or year, and under ten years")
	case unit == "month":
		return longestMonths(count), nil
	case unit == "year":
		return longestMonths(12 * count), nil
	}
	return time.Duration(count) * length, nil
}

// longestMonths returns the most that so many months in a row can last, so that a run on time is never missed.
func longestMonths(count int) (length time.Duration) {
	for month := range time.Month(4 * 12) {
		start := time.Date(2001, month, 1, 0, 0, 0, 0, time.UTC)
		length = max(length, start.AddDate(0, count, 0).Sub(start))
	}
	return length
}
