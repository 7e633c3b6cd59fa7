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
	command, job.Name = c.renameCopy(command, job)
	c.result.Jobs = append(c.result.Jobs, job)
	return command
}

// renameCopy gives an entry that was copied with its --job a name of its own. Otherwise the success
// of each would resolve the other's failure, and its schedule replace the other's.
func (c *crontab) renameCopy(command string, job Job) (newCommand, name string) {
	id := [2]string{strings.ToLower(job.Game), strings.ToLower(job.Name)}
	at := watchedName.FindStringSubmatchIndex(command)
	if !c.kept[id] || at == nil || command[at[2]:at[3]] != job.Name {
		c.kept[id] = true
		return command, job.Name
	}
	name = c.names.take(id[1])
	c.result.warn(c.place, "changed --job to %s, since an earlier entry is %s too", name, job.Name)
	return command[:at[2]] + name + command[at[3]:], name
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
