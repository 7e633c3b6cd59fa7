package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/pflag"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/importer"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// addScheduleFlags adds the flags with which a run registers its job.
func addScheduleFlags(flags *pflag.FlagSet, s *checkin.Schedule) {
	flags.StringVar(&s.Cron, "schedule", "", "register the job with this expression, or with @reboot")
	duration.Var(flags, &s.Every, "every", 0, "register the job with this period")
	flags.StringVar(&s.Timezone, "timezone", "", "the zone of --schedule; Local is this host's (default $CRON_TZ, $TZ or Local)")
	flags.StringVar(&s.Dialect, "dialect", "", "the dialect of --schedule: debian (default), node-cron, systemd or kubernetes")
	addLimitFlags(flags, s)
	flags.Int64Var(&s.FailAfter, "fail-after", 0, "how many bad runs in a row make an alert (default 1)")
	flags.Int64Var(&s.RecoverAfter, "recover-after", 0, "how many good runs in a row resolve it (default 1)")
	flags.Int64Var(&s.MinItems, "min-items", 0, "a run that reports fewer items has failed")
	duration.Var(flags, &s.SlowAfter, "slow-after", 0, "warn of a run that is still going after this long")
}

// addLimitFlags adds those that `import` can give to every job.
func addLimitFlags(flags *pflag.FlagSet, s *checkin.Schedule) {
	duration.Var(flags, &s.Grace, "grace", 0, "how late the job may start")
	duration.Var(flags, &s.MaxRuntime, "max-runtime", 0, "how long the job may run")
	flags.StringVar(&s.Nodes, "nodes", "", "each: every host that has run the job must run it (default one)")
}

func checkLimitFlags(s checkin.Schedule) error {
	return errors.Join(
		check.AtLeast("--grace", s.Grace, 0), check.AtLeast("--max-runtime", s.MaxRuntime, 0), check.OneOf("--nodes", cmp.Or(s.Nodes, "one"), "one", "each"),
	)
}

// completeSchedule checks the schedule's flags, and gives an expression the zone that its scheduler uses.
func completeSchedule(s checkin.Schedule) (checkin.Schedule, error) {
	err := errors.Join(
		checkLimitFlags(s), check.AtLeast("--every", s.Every, 0), check.AtLeast("--slow-after", s.SlowAfter, 0),
		check.AtLeast("--fail-after", s.FailAfter, 0), check.AtLeast("--recover-after", s.RecoverAfter, 0), check.AtLeast("--min-items", s.MinItems, 0),
	)
	switch {
	case err != nil:
	case s.Cron != "" && s.Every != 0, s.Cron == "" && s.Every == 0 && (s.Timezone != "" || s.Dialect != "" || s.Grace != 0 || s.MaxRuntime != 0):
		err = errors.New("give either --schedule or --every")
	case s.Cron == importer.AtBoot:
		// Any rule for its runs registers a job without slots.
		s.Cron, s.Timezone, s.Dialect, s.Nodes = "", "", "", cmp.Or(s.Nodes, "one")
	case s.Cron != "":
		s.Timezone, err = zoneName(cmp.Or(s.Timezone, os.Getenv("CRON_TZ"), os.Getenv("TZ")))
		if err == nil {
			_, err = schedule.Parse(s.Cron, s.Dialect, s.Timezone)
		}
	}
	if err != nil {
		return checkin.Schedule{}, err
	}
	return s, nil
}
