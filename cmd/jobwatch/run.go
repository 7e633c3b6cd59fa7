package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

type runOptions struct {
	url, secretFile        string
	game, host, deployment string
	schedule               checkin.Schedule
	limits                 jobLimits
	retryFor               time.Duration
	noOutput               bool
}

func newRunCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run --url PING_URL -- CMD [ARG...]",
		Short: "Run a job between a start and a finish check-in",
		Long: `Run a command and report its start and its end. Input, output, signals and the exit status pass
through. The command runs whether or not the check-ins get through.

Check-ins are signed if $JOBWATCH_SECRET or --secret-file gives a secret. The command finds its
run's id in $JOBWATCH_RUN_ID.`,
		Example: `  jobwatch run --url http://localhost:8471/ping/$KEY/backup -- ./backup.sh --full
  jobwatch run --schedule '0 2 * * *' --timeout 6h -- ./backup.sh`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give the command to run: jobwatch run --url PING_URL -- CMD")
			}
			if status := o.run(args); status != 0 {
				return exitStatus(status)
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&o.url, "url", "", "the job's ping URL (default $JOBWATCH_URL, which ps does not show)")
	flags.StringVar(&o.secretFile, "secret-file", "", "a file that holds the signing secret")
	flags.StringVar(&o.game, "game", "", "the job's game (default $JOBWATCH_GAME)")
	flags.StringVar(&o.deployment, "deployment", "", "the deployed version (default $JOBWATCH_DEPLOYMENT)")
	flags.StringVar(&o.host, "host", "", "this node's name (default $JOBWATCH_HOST, or the host name)")
	duration.Var(flags, &o.limits.timeout, "timeout", 0, "send SIGTERM after this long, and exit with 124")
	duration.Var(flags, &o.limits.killAfter, "kill-after", 10*time.Second, "send SIGKILL this long after the timeout")
	duration.Var(flags, &o.retryFor, "retry-for", 30*time.Second, "how long to retry the finish check-in")
	flags.BoolVar(&o.noOutput, "no-output", false, "neither read nor report the command's output")
	flags.StringVar(&o.schedule.Cron, "schedule", "", "register the job with this cron expression")
	duration.Var(flags, &o.schedule.Every, "every", 0, "register the job with this period")
	flags.StringVar(&o.schedule.Timezone, "timezone", "", "the zone of --schedule (default that of /etc/localtime)")
	flags.StringVar(&o.schedule.Dialect, "dialect", "", "the dialect of --schedule: debian (default) or node-cron")
	duration.Var(flags, &o.schedule.Grace, "grace", 0, "how late the registered job may start")
	duration.Var(flags, &o.schedule.MaxRuntime, "max-runtime", 0, "how long the registered job may run")
	return command
}

// run returns the command's exit status. Whatever goes wrong with monitoring is only a warning.
func (o runOptions) run(args []string) int {
	job := newJob(args, o.limits, !o.noOutput)
	defer job.releaseSignals()
	start := o.startCheckIn(time.Now())
	sender, err := newSender(cmp.Or(o.url, os.Getenv("JOBWATCH_URL")))
	if err != nil {
		warn("running the command unwatched", err)
		return job.run(start.RunID).status
	}
	if err := sender.signWith(os.Getenv("JOBWATCH_SECRET"), o.secretFile); err != nil {
		warn("check-ins are not signed", err)
	}

	// The start is sent beside the job, so that it delays nothing, and is retried for as long as the
	// job runs. After that it is not needed: the finish repeats its fields, and warns if it cannot be sent.
	running, ended := context.WithCancel(context.Background())
	startSent := make(chan struct{})
	go func() {
		defer close(startSent)
		_ = sender.send(running, start)
	}()
	end := job.run(start.RunID)
	finish := finishCheckIn(start, end, time.Now())
	finish.Output = o.withoutSecrets(finish.Output, args)
	ended()

	retrying, cancel := context.WithTimeout(context.Background(), o.retryFor)
	defer cancel()
	go func() {
		job.await(retrying.Done())
		cancel()
	}()
	<-startSent
	if err := sender.send(retrying, finish); err != nil {
		warn("the end of the run was not reported", err)
	}
	return end.status
}

func (o runOptions) startCheckIn(now time.Time) checkin.CheckIn {
	c := checkin.CheckIn{
		Status: checkin.Start, RunID: uuid.NewString(), RunNumber: now.UnixMilli(), StartedAt: now,
		Game: o.game, Host: o.host, Deployment: o.deployment,
	}
	if o.limits.timeout > 0 {
		// The collector should report a missed finish only after there was time to kill the job and
		// to send that failure.
		c.Deadline = now.Add(o.limits.timeout + o.limits.killAfter + o.retryFor)
	}
	var err error
	if c.Schedule, err = completeSchedule(o.schedule); err != nil {
		warn("the schedule is not registered", err)
	}
	return c
}

func finishCheckIn(c checkin.CheckIn, end outcome, now time.Time) checkin.CheckIn {
	c.Status, c.At = checkin.Success, now
	if end.status != 0 {
		c.Status, c.ExitStatus, c.ErrorClass, c.Output = checkin.Failure, int64(end.status), end.class, end.output
	}
	return c
}

// completeSchedule checks the schedule's flags, and gives a cron expression the zone that cron uses.
func completeSchedule(s checkin.Schedule) (checkin.Schedule, error) {
	err := errors.Join(check.AtLeast("--every", s.Every, 0), check.AtLeast("--grace", s.Grace, 0), check.AtLeast("--max-runtime", s.MaxRuntime, 0))
	switch {
	case err != nil, s == checkin.Schedule{}:
	case (s.Cron == "") == (s.Every == 0):
		err = errors.New("give either --schedule or --every")
	case s.Cron != "" && s.Timezone == "":
		s.Timezone, err = systemZone("/etc/localtime")
	}
	if err == nil && s.Cron != "" {
		_, err = schedule.Parse(s.Cron, s.Dialect, s.Timezone)
	}
	if err != nil {
		return checkin.Schedule{}, err
	}
	return s, nil
}

func warn(consequence string, err error) {
	fmt.Fprintf(os.Stderr, "jobwatch: %s: %v\n", consequence, err)
}
