package main

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
)

// completedJobs is how many jobs a completion reads, of those that have what is typed so far.
const completedJobs = 500

func newJobsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "jobs [WORD...]",
		Short: "List the watched jobs",
		Long: `List jobs: the failing ones first, and then by name. Each WORD must occur in a job's name, game,
state, schedule or labels. --json prints an array of whole records.`,
		Example: `  jobwatch jobs
  jobwatch jobs backup arena-eu
  jobwatch jobs --state paused --json | jq -r '.[].name'`,
		ValidArgsFunction: completeJobs(""),
	}
	r := newRemote(command)
	readLimit := r.addLimitFlag(command)
	state := command.Flags().String("state", "", "only those in this `state`: "+strings.Join(console.JobStates, ", "))
	completeFlag(command, "state", completeWords(console.JobStates...))

	command.RunE = func(command *cobra.Command, words []string) error {
		limit, err := readLimit()
		if err != nil {
			return err
		}
		query := url.Values{"q": {strings.Join(words, " ")}, "state": {*state}}
		list, err := readPages(command.Context(), r, "jobs", query, limit, func(j console.Job) [2]string { return [2]string{j.ID + j.Name, j.Game} })
		if err != nil {
			return err
		}
		return r.print(command, list.Items, func(p printer) { printJobs(p, list, time.Now()) })
	}
	return command
}

func printJobs(p printer, list console.List[console.Job], now time.Time) {
	if list.Total == 0 {
		p.line("No jobs.")
		return
	}
	p.row("JOB", "GAME", "STATE", "LAST SEEN", "NEXT DEADLINE", "SCHEDULE")
	for _, j := range list.Items {
		p.row(j.Name, j.Game, j.State, relative(j.LastCheckIn, now), relative(j.NextDeadline, now), j.ScheduleWords)
	}
	p.more(list.Total, len(list.Items))
}

func newPauseCommand() *cobra.Command {
	return asJobAction(&cobra.Command{
		Use:   "pause NAME",
		Short: "Stop watching a job until it is resumed",
		Long: `Stop watching a job, and resolve its incidents. A run that fails meanwhile is held until the job is resumed.
A pause has no end. For one that has, use "jobwatch silence".`,
		Example: "  jobwatch pause nightly-backup --game arena-eu",
	}, "", "Paused %s.")
}

func newResumeCommand() *cobra.Command {
	return asJobAction(&cobra.Command{
		Use:     "resume NAME",
		Short:   "Watch a paused job again, from its next slot",
		Example: "  jobwatch resume nightly-backup --game arena-eu",
	}, console.JobPaused, "Watching %s again.")
}

// asJobAction has a command post the action of its name. It completes the jobs in that state.
func asJobAction(command *cobra.Command, state, done string) *cobra.Command {
	r := newRemote(command)
	game := command.Flags().String("game", "", "the job's `game`, if several have a job of that name")
	completeFlag(command, "game", completeGames)
	command.Args = cobra.ExactArgs(1)
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeJobs(state)(command, args, typed)
	}
	command.RunE = func(command *cobra.Command, names []string) error {
		target := consoleapi.Target{Name: strings.TrimSpace(names[0]), Game: strings.TrimSpace(*game)}
		target, err := consoleapi.Post[consoleapi.Target](command.Context(), r.Client, "jobs/"+command.Name(), target)
		if err != nil {
			return err
		}
		return r.print(command, target, func(p printer) { p.line(done, strings.TrimSuffix(target.Name+" on "+target.Game, " on ")) })
	}
	return command
}

// completeJobs completes the names of the jobs in that state, or with "" of all.
func completeJobs(state string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return completeFromJobs(command, state, typed, func(j console.Job) string { return j.Name })
	}
}

// completeGames completes the games of the job that is named, if one is.
func completeGames(command *cobra.Command, names []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completeFromJobs(command, "", strings.Join(names, " ")+" "+typed, func(j console.Job) string {
		if len(names) > 0 && jobid.Fold(j.Name) != jobid.Fold(names[0]) {
			return ""
		}
		return j.Game
	})
}

func completeFromJobs(command *cobra.Command, state, words string, choice func(console.Job) string) ([]cobra.Completion, cobra.ShellCompDirective) {
	query := url.Values{"state": {state}, "q": {words}, "limit": {strconv.Itoa(completedJobs)}}
	return completeFrom("jobs", query, func(list console.List[console.Job]) []cobra.Completion {
		choices := console.View(list, func(j console.Job) cobra.Completion { return printable(choice(j)) }).Items
		slices.Sort(choices)
		return slices.DeleteFunc(slices.Compact(choices), func(c cobra.Completion) bool { return c == "" })
	})(command, nil, "")
}
