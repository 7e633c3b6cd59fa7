package main

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
)

func newWhyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "why KEY | NAME=VALUE...",
		Short: "Say why someone was told, or was not",
		Long: `Say whether anyone was told, and why, for each incident, group of errors and job that is asked about.
KEY is that of an incident, a delivery or a group, or a job's name. NAME=VALUE is as in a silence.

Exits with 1 if nothing is found.`,
		Example: `  jobwatch why job=match-settlement game=arena-eu
  jobwatch why game_job_failure:5c1f0e9a7b3d2468
  jobwatch why 'errorClass=*Timeout' --json | jq '.incidents.items[].holds'`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeIncidents(""),
	}
	r := newRemote(command)
	limit := command.Flags().Int("limit", 10, "the most incidents, groups and jobs to show, of each")

	command.RunE = func(command *cobra.Command, args []string) error {
		parameter := "match"
		if len(args) == 1 && !strings.Contains(args[0], "=") {
			parameter = "key"
		}
		why, err := consoleapi.Get[consoleapi.Why](command.Context(), r.Client, "why", url.Values{parameter: args, "limit": {strconv.Itoa(*limit)}})
		if err == nil {
			err = r.print(command, why, func(p printer) { printWhy(p, why) })
		}
		if err == nil && !why.Found() {
			return statusProblem
		}
		return err
	}
	return command
}

func printWhy(p printer, why consoleapi.Why) {
	p.line("%s", why.Answer)
	if len(why.Nearest) > 0 {
		p.line("The nearest: %s", strings.Join(why.Nearest, ", "))
	}
	for _, story := range why.Incidents.Items {
		p.line("")
		p.line("%s (%s, %s): %s", story.IncidentKey, story.Status, story.Severity, story.Summary)
		p.line("%s", story.Answer)
		if story.Hold != nil && story.Hold.Until.After(why.Now) {
			p.line("The hold ends %s, at %s.", relative(story.Hold.Until, why.Now), localTime(story.Hold.Until))
		}
		if story.Note != "" {
			p.line("%s", story.Note)
		}
		for _, step := range story.Steps {
			p.line("  %s  %-11s  %s", localTime(step.At), strings.ReplaceAll(step.Kind, "_", " "), step.Text)
		}
	}
	p.more(why.Incidents.Total, len(why.Incidents.Items))

	for _, group := range why.Groups.Items {
		p.line("")
		p.line("%s (last %s): %s", group.GroupKey, relative(group.LatestSeen, why.Now), group.Summary)
		p.line("No one was told, since it is under its threshold: %s.", group.Shortfall)
	}
	p.more(why.Groups.Total, len(why.Groups.Items))

	for _, job := range why.Jobs.Items {
		p.line("")
		p.line("The job %s", strings.TrimSuffix(job.Name+" on "+job.Game, " on "))
		p.line("%s", job.Answer)
	}
	p.more(why.Jobs.Total, len(why.Jobs.Items))
}
