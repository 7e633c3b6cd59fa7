package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func newStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show whether anything is wrong",
		Long: `Show open incidents, jobs, pollers, log files, destinations and the collector's own health.

Exits with 0 if nothing is wrong, 1 if something is, and 2 if the console cannot be asked.`,
		Example: `  jobwatch status
  jobwatch status --console https://jobwatch.example.invalid --json | jq .problems`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	r := newRemote(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		status, err := consoleapi.Get[consoleapi.Status](command.Context(), r.Client, "status", nil)
		if err == nil {
			err = r.print(command, status, func(p printer) { printStatus(p, status) })
		}
		if err == nil && len(status.Problems) > 0 {
			return statusProblem
		}
		return err
	}
	return command
}

func printStatus(p printer, status consoleapi.Status) {
	now := status.Now
	p.line("%s", cmp.Or(strings.Join(status.Problems, "; "), "Nothing is wrong"))
	for _, failure := range status.Failures {
		p.line("  %s began to fail %s: %s", failure.Component, relative(failure.Since, now), failure.Error)
	}
	for _, unfinished := range status.Unfinished {
		p.line("  %s %s", unfinished.Problem, unfinished.Mend)
	}
	for _, warning := range status.Warnings {
		p.line("  Warning: %s %s", warning.Problem, warning.Mend)
	}
	if status.Unrouted > 0 {
		p.line("  `jobwatch deliveries --state unrouted` lists what no destination takes. Mend the routes, then `jobwatch discard --unrouted --all`.")
	}

	printTable(p, "INCIDENT, SEVERITY, COUNT, BEGAN, TOLD, SUMMARY", status.Incidents.Items, func(i consoleapi.Incident) []any {
		return []any{i.IncidentKey, i.Severity, i.Count, relative(i.FirstSeen, now), toldText(i), i.Summary}
	})
	p.more(status.Incidents.Total, len(status.Incidents.Items))

	printTable(p, "JOB, GAME, STATE, LAST SEEN, NEXT DEADLINE, ALERTS", status.Jobs.Items, func(j console.Job) []any {
		return []any{j.Name, j.Game, j.State, relative(j.LastCheckIn, now), relative(j.NextDeadline, now), strings.Join(j.OpenTypes, ", ")}
	})
	p.more(status.Jobs.Total, len(status.Jobs.Items))

	printTable(p, "POLLER, CURSOR, NEXT POLL, LAST POLL", status.Pollers, func(poller consoleapi.Poller) []any {
		return []any{poller.Name, relative(poller.Cursor, now), relative(poller.NextPoll, now), retryText(poller.Retrying) + lastPollText(poller.Polls, now) + lateText(poller.Late)}
	})
	printTails(p, status.Tails)
	printTable(p, "DESTINATION, PENDING, FAILED, ON TIME, STATE", status.Destinations, func(d console.Destination) []any {
		return []any{d.Name, d.Pending, d.Failed, fmt.Sprintf("%d of %d", d.OnTime, d.Ended), destinationText(d, now)}
	})
	printSilences(p, status.Silences.Items)
	p.more(status.Silences.Total, len(status.Silences.Items))

	if watchdog := status.Watchdog; watchdog != nil {
		p.line("")
		p.line("Watchdog: %s; last ping: %s", cmp.Or(watchdog.Problem, "ok"), cmp.Or(relative(watchdog.LastPing, now), "none since the start"))
	}
}

// toldText names the hold, and each destination that has a message about the incident.
func toldText(incident consoleapi.Incident) string {
	var told []string
	if incident.Hold != nil {
		told = append(told, string(incident.Hold.Reason))
	} else if incident.Silenced {
		told = append(told, console.Silenced)
	}
	for _, outcome := range incident.Outcomes {
		if outcome.State != consoleapi.NotTaken && outcome.State != consoleapi.NoMessage {
			told = append(told, outcome.Destination+": "+strings.ReplaceAll(outcome.State, "_", " "))
		}
	}
	return strings.Join(told, ", ")
}

func retryText(retrying *console.Retry) string {
	if retrying == nil {
		return ""
	}
	return "retrying (" + retrying.Error + "); before that, "
}

func lastPollText(polls []console.Poll, now time.Time) string {
	if len(polls) == 0 {
		return ""
	}
	last := polls[len(polls)-1]
	return relative(last.At, now) + ": " + cmp.Or(last.Error, fmt.Sprintf("%d read, %d new", last.RowsRead, last.RowsNew))
}

func lateText(late *console.LateRows) string {
	if late == nil {
		return ""
	}
	least := time.Duration(late.Seconds) * time.Second
	return fmt.Sprintf("; %s came at least %v late, which overlap: %dm would cover", alert.Plural(int(late.Rows), "row"), least, late.OverlapMinutes)
}

func destinationText(d console.Destination, now time.Time) string {
	switch {
	case !d.FailingSince.IsZero():
		return "failing for " + roughly(now.Sub(d.FailingSince)) + ": " + d.Reason
	case d.PausedUntil.After(now):
		return "paused for another " + roughly(d.PausedUntil.Sub(now)) + ": " + d.Reason
	case len(d.Refused) > 0:
		return "its mail server has refused " + strings.Join(d.Refused, ", ")
	case d.Waiting > 0:
		return "ok; " + alert.Plural(d.Waiting, "alert") + " not yet escalated"
	}
	return "ok"
}
