package importer

import (
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/shell"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

// keepWatched returns the command of an entry that is watched already, with those arguments after
// `jobwatch run`. If its schedule was edited since the import, the copy in --schedule follows.
func (c *crontab) keepWatched(e entry, args []string) string {
	job, err := parseRun(args)
	if err != nil || job.Name == "" {
		return e.command // It was wrapped by hand, and has its name in a URL.
	}
	command, stale := e.command, "--schedule "+shell.Quote(job.Schedule.Cron)
	if job.Schedule.Cron != e.schedule && strings.Contains(command, stale) {
		c.result.warn(c.place, "changed --schedule to the entry's own")
		command = strings.Replace(command, stale, "--schedule "+shell.Quote(e.schedule), 1)
		job.Schedule.Cron = e.schedule
	}
	c.result.Jobs = append(c.result.Jobs, job)
	return command
}

// parseRun reads the flags of `jobwatch run` that a jobs file needs.
func parseRun(args []string) (j Job, err error) {
	s, flags := &j.Schedule, pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	for name, value := range map[string]*string{
		"job": &j.Name, "game": &j.Game, "schedule": &s.Cron, "dialect": &s.Dialect, "timezone": &s.Timezone, "nodes": &s.Nodes,
	} {
		flags.StringVar(value, name, "", "")
	}
	for name, value := range map[string]*int64{"fail-after": &s.FailAfter, "recover-after": &s.RecoverAfter, "min-items": &s.MinItems} {
		flags.Int64Var(value, name, 0, "")
	}
	duration.Var(flags, &s.Every, "every", 0, "")
	duration.Var(flags, &s.Grace, "grace", 0, "")
	duration.Var(flags, &s.MaxRuntime, "max-runtime", 0, "")
	duration.Var(flags, &s.SlowAfter, "slow-after", 0, "")
	err = flags.Parse(args)
	return j, err
}
