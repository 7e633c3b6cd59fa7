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

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/importer"
	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/shell"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

type runOptions struct {
	url, job, secretFile   string
	line                   shellLine
	game, host, deployment string
	schedule               checkin.Schedule
	limits                 jobLimits
	retryFor               time.Duration
	noOutput               bool
}

func newRunCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run --url PING_URL (-- CMD [ARG...] | -c LINE)",
		Short: "Run a job between a start and a finish check-in",
		Long: `Run a command and report its start and its end. Input, output, signals and the exit status pass
through. The command runs whether or not the check-ins get through.

Check-ins are signed if $JOBWATCH_SECRET or --secret-file gives a secret. The command finds its
run's id in $JOBWATCH_RUN_ID, and may write how many items it handled to $JOBWATCH_ITEMS_FILE.`,
		Example: `  jobwatch run --url http://localhost:8471/ping/$KEY/backup -- ./backup.sh --full
  jobwatch run --schedule '0 2 * * *' --timeout 6h -- ./backup.sh
  jobwatch run --job dump --pipefail -c 'cd /srv && pg_dump game | gzip > game.gz'`,
		RunE: func(_ *cobra.Command, args []string) error {
			if o.line.text == "" && len(args) == 0 {
				o.line.text = os.Getenv(importer.LineVariable)
				_ = os.Unsetenv(importer.LineVariable) // It fails only for a bad name.
			}
			if err := o.line.check(args); err != nil {
				return err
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
	flags.StringVar(&o.job, "job", "", "the job's name, which is added to --url or $JOBWATCH_BASE_URL")
	flags.StringVarP(&o.line.text, "command", "c", "", "run this `line` of shell (without a command, $JOBWATCH_LINE, which ps does not show)")
	flags.StringVar(&o.line.shell, "shell", shell.Default, "the shell that runs -c")
	flags.BoolVar(&o.line.pipefail, "pipefail", false, "also report a failed earlier stage of a pipe in -c; the exit status stays the shell's")
	flags.StringVar(&o.secretFile, "secret-file", "", "a file that holds the signing secret")
	flags.StringVar(&o.game, "game", "", "the job's game (default $JOBWATCH_GAME)")
	flags.StringVar(&o.deployment, "deployment", "", "the deployed version (default $JOBWATCH_DEPLOYMENT)")
	flags.StringVar(&o.host, "host", "", "this node's name (default $JOBWATCH_HOST, or the host name)")
	duration.Var(flags, &o.limits.timeout, "timeout", 0, "send SIGTERM after this long, and exit with 124")
	duration.Var(flags, &o.limits.killAfter, "kill-after", 10*time.Second, "send SIGKILL this long after the timeout")
	duration.Var(flags, &o.retryFor, "retry-for", 30*time.Second, "how long to retry the finish check-in")
	flags.BoolVar(&o.noOutput, "no-output", false, "neither read nor report the command's output")
	addScheduleFlags(flags, &o.schedule)
	return command
}

// run returns the command's exit status. Whatever goes wrong with monitoring is only a warning.
func (o runOptions) run(args []string) int {
	notes := newNotes()
	defer notes.remove()
	var probe shell.Probe
	if o.line.text != "" {
		args, probe = o.line.prepare(notes)
	}
	job := newJob(args, o.limits, outputMode{capture: !o.noOutput, outlives: o.line.text != ""})
	defer job.releaseSignals()
	start := o.startCheckIn(time.Now())
	env := []string{"JOBWATCH_RUN_ID=" + start.RunID, "JOBWATCH_ITEMS_FILE=" + notes.itemsFile()}
	sender, err := o.newSender()
	if err != nil {
		warn("running the command unwatched", err)
		return job.run(env).status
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
	end := job.run(env)
	finish := finishCheckIn(start, withFailedStage(end, probe), time.Now())
	o.addItems(&finish, notes)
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

func (o runOptions) newSender() (*sender, error) {
	if o.job == "" {
		return newSender("--url or JOBWATCH_URL", cmp.Or(o.url, os.Getenv("JOBWATCH_URL")), "")
	}
	return newSender("--url or "+importer.BaseURLVariable, cmp.Or(o.url, os.Getenv(importer.BaseURLVariable)), o.job)
}

func (o runOptions) addItems(finish *checkin.CheckIn, n notes) {
	count, reported, err := n.items()
	if o.schedule.MinItems > 0 {
		err = errors.Join(n.err, err)
	}
	if err != nil {
		warn("the items are not reported", err)
	} else if reported {
		finish.SetItems(count)
	}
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
	if o.schedule.Cron == importer.AtBoot && o.limits.timeout == 0 && o.schedule.MaxRuntime == 0 {
		c.Status = checkin.Log // What starts at boot may well run until shutdown, so no finish is due.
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

func warn(consequence string, err error) {
	fmt.Fprintf(os.Stderr, "jobwatch: %s: %v\n", consequence, err)
}
