package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/importer"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// debianCron is where Debian installs its cron. cronie's program is named crond.
const debianCron = "/usr/sbin/cron"

type importOptions struct {
	importer.Options
	jobs bool
}

func newImportCommand() *cobra.Command {
	var o importOptions
	command := &cobra.Command{
		Use:   "import crontab|systemd",
		Short: "Print a crontab or systemd's timers with every job watched",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	flags := command.PersistentFlags()
	flags.StringVar(&o.URL, "url", "", "the ping URL without a job's name: http://HOST:8471/ping/KEY")
	flags.BoolVar(&o.jobs, "jobs", false, "print a jobs file for heartbeat instead")
	flags.StringVar(&o.Program, "program", "", "where jobwatch is on the jobs' host (default where this one is)")
	flags.StringVar(&o.Game, "game", "", "the jobs' game")
	flags.StringVar(&o.Defaults.Timezone, "timezone", "", "the zone of the jobs' host (default that of the host that runs them; with --jobs, of this one)")
	addLimitFlags(flags, &o.Defaults)
	command.AddCommand(o.newCrontabCommand(), o.newSystemdCommand())
	return command
}

func (o *importOptions) newCrontabCommand() *cobra.Command {
	var cron string
	var userColumn bool
	command := &cobra.Command{
		Use:   "crontab [FILE...]",
		Short: "Print the same crontab with every entry watched",
		Long: `Print the same crontab with every entry watched. Without a file, read standard input. No file is
changed. An entry that cannot be watched is left as it is, with a warning.

The URL is --url, or else $JOBWATCH_BASE_URL, which ps does not show, or else the crontab's own.`,
		Example: `  crontab -l | jobwatch import crontab > watched && crontab watched
  jobwatch import crontab --jobs /etc/cron.d/* > jobs.yaml`,
		RunE: func(command *cobra.Command, paths []string) error {
			o.URL = cmp.Or(o.URL, os.Getenv(importer.BaseURLVariable))
			if err := errors.Join(o.complete(), check.OneOf("--cron", cron, "debian", "cronie")); err != nil {
				return err
			}
			files, err := readCrontabs(paths, command.InOrStdin())
			if err != nil {
				return err
			}
			options := importer.CronOptions{Options: o.Options, IgnoresCronTZ: cron == "debian", IsUser: isUser}
			if command.Flags().Changed("user-column") {
				options.UserColumn = &userColumn
			}
			result, err := importer.Crontabs(files, options)
			if err == nil && result.LacksURL && !o.jobs {
				err = errors.New("give the ping URL without a job's name, as --url or in " + importer.BaseURLVariable)
			}
			if err != nil {
				return err
			}
			return o.print(command, result)
		},
	}
	installed := "cronie"
	if _, err := os.Stat(debianCron); err == nil {
		installed = "debian"
	}
	command.Flags().StringVar(&cron, "cron", installed, "the cron that runs it: debian, which ignores CRON_TZ, or cronie")
	command.Flags().BoolVar(&userColumn, "user-column", false, "entries name a user (default true for /etc/crontab and in cron.d)")
	return command
}

func (o *importOptions) newSystemdCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "systemd TIMER...",
		Short: "Print a drop-in that watches each timer's service",
		Long: `Print a drop-in that watches each timer's service, after a comment that says where it belongs. No
file is changed. Without --url, a drop-in reads JOBWATCH_BASE_URL from /etc/jobwatch/ping.env,
which other users need not be able to read.`,
		Example: `  jobwatch import systemd /etc/systemd/system/backup.timer
  jobwatch import systemd --jobs /etc/systemd/system/*.timer > jobs.yaml`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			if err := o.complete(); err != nil {
				return err
			}
			result, err := importer.Timers(paths, o.Options)
			if err != nil {
				return err
			}
			return o.print(command, result)
		},
	}
}

// complete checks the flags and fills in their defaults.
func (o *importOptions) complete() (err error) {
	if o.Program == "" {
		o.Program, err = os.Executable() // cron's PATH has few directories.
	}
	_, zoneErr := schedule.Zone(o.Defaults.Timezone)
	errs := []error{err, zoneErr, checkLimitFlags(o.Defaults)}
	if o.URL = strings.TrimSpace(o.URL); o.URL != "" {
		errs = append(errs, httpclient.CheckURL("--url or "+importer.BaseURLVariable, o.URL))
	}
	return errors.Join(append(errs, o.Check())...)
}

func (o *importOptions) print(command *cobra.Command, result importer.Result) (err error) {
	text := result.Text
	if o.jobs {
		if text, err = jobsFile(result.Jobs); err != nil {
			return err
		}
	}
	for _, warning := range result.Warnings {
		command.PrintErrln("jobwatch:", warning)
	}
	_, err = io.WriteString(command.OutOrStdout(), text)
	return err
}

// jobsFile names this host's zone, since the collector may be in another.
func jobsFile(jobs []importer.Job) (text string, err error) {
	hostZone, hostErr := systemZone(hostZoneFile)
	for i := range jobs {
		s := &jobs[i].Schedule
		if s.Cron != "" && s.Cron != importer.AtBoot && (s.Timezone == "" || s.Timezone == importer.LocalZone) {
			s.Timezone, err = hostZone, hostErr
		}
	}
	if err != nil {
		return "", err
	}
	return importer.JobsFile(jobs)
}

func readCrontabs(paths []string, stdin io.Reader) (files []importer.File, err error) {
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	for _, path := range paths {
		var content []byte
		if path == "-" {
			path = "stdin"
			content, err = io.ReadAll(stdin)
		} else {
			content, err = os.ReadFile(path)
		}
		if err != nil {
			return nil, fmt.Errorf("read the crontab: %w", err)
		}
		absolute, _ := filepath.Abs(path) // Without it, the file counts as a user's.
		isSystem := absolute == "/etc/crontab" || filepath.Base(filepath.Dir(absolute)) == "cron.d"
		files = append(files, importer.File{Name: path, Text: string(content), IsSystem: isSystem})
	}
	return files, nil
}

// isUser reports whether the word names a user here, and no program, as mail and sync do too.
func isUser(word string) bool {
	if _, err := user.Lookup(word); err != nil {
		return false
	}
	_, err := exec.LookPath(word)
	return err != nil
}
