package schedule

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// robfigStar is the bit with which robfig/cron marks a field that is * or ?.
const robfigStar = 1 << 63

// parseKubernetes reads a CronJob's schedule with the parser that Kubernetes uses.
func parseKubernetes(expression string, zone *time.Location) (_ Cron, err error) {
	// The parser panics at a zone that nothing follows, and would load the zone anew for each job.
	if strings.HasPrefix(expression, "TZ=") || strings.HasPrefix(expression, "CRON_TZ=") {
		setting, rest, _ := strings.Cut(expression, " ")
		_, name, _ := strings.Cut(setting, "=")
		expression = strings.TrimSpace(rest)
		if zone, err = Zone(name); err != nil {
			return Cron{}, err
		}
	}
	if strings.Contains(expression, "TZ=") {
		return Cron{}, errors.New("it may name one zone, at its start")
	}
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return Cron{}, err
	}
	if every, ok := parsed.(cron.ConstantDelaySchedule); ok {
		return Cron{period: every.Delay}, nil
	}
	fields := parsed.(*cron.SpecSchedule)
	values := func(field uint64) set { return set(field &^ robfigStar) }
	c := calendar{
		seconds: values(fields.Second), minutes: values(fields.Minute), hours: values(fields.Hour),
		days: values(fields.Dom), months: values(fields.Month), weekdays: values(fields.Dow),
		eitherDay: (fields.Dom|fields.Dow)&robfigStar == 0,
	}
	return Cron{timetables: []timetable{{calendar: c, expression: expression, zone: zone, runsTwice: true}}}, nil
}
