package main

import (
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

const anyState = "all"

var incidentStates = []string{string(alert.Firing), string(alert.Resolved), anyState}

func newIncidentsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "incidents [NAME=VALUE...]",
		Short: "List the open incidents, and who has each",
		Long: `List incidents: the open ones first, the more severe before the less, and then the newest.
NAME=VALUE is as in a silence. --json prints an array of whole records.`,
		Example: `  jobwatch incidents
  jobwatch incidents game=arena-eu 'severity!=info'
  jobwatch incidents --deployment 2026.10.18-4 'novelty!=recurring' --state all
  jobwatch incidents job=payout --state all --json | jq -r '.[].incidentKey'`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	r := newRemote(command)
	readLimit := r.addLimitFlag(command)
	state := command.Flags().String("state", string(alert.Firing), "only those in this `state`: "+strings.Join(incidentStates, ", "))
	search := command.Flags().String("search", "", "only those with this `text` in their key, names or error")
	deployment := command.Flags().String("deployment", "", "only those that last failed on this `deployment`, or were new in it")
	completeFlag(command, "state", completeWords(incidentStates...))

	command.RunE = func(command *cobra.Command, matchers []string) error {
		if err := check.OneOf("--state", *state, incidentStates...); err != nil {
			return err
		}
		limit, err := readLimit()
		if err != nil {
			return err
		}
		query := url.Values{"match": matchers, "q": {*search}, "deployment": {*deployment}}
		if *state != anyState {
			query.Set("state", *state)
		}
		list, err := readPages(command.Context(), r, "incidents", query, limit, func(i consoleapi.Incident) [2]string {
			return [2]string{i.IncidentKey, string(i.Status)}
		})
		if err != nil {
			return err
		}
		return r.print(command, list.Items, func(p printer) { printIncidents(p, list, time.Now()) })
	}
	return command
}

func printIncidents(p printer, list console.List[consoleapi.Incident], now time.Time) {
	if list.Total == 0 {
		p.line("No incidents.")
		return
	}
	p.row("INCIDENT", "SEVERITY", "STATE", "NOVELTY", "COUNT", "BEGAN", "TOLD", "SUMMARY")
	for _, i := range list.Items {
		p.row(i.IncidentKey, i.Severity, incidentState(i, now), i.Novelty, i.Count, relative(i.FirstSeen, now), toldText(i), i.Summary)
	}
	p.more(list.Total, len(list.Items))
}

func incidentState(i consoleapi.Incident, now time.Time) string {
	switch {
	case i.Status == alert.Resolved && i.By != "":
		return "resolved by " + i.By
	case i.IsAcknowledgement():
		return i.By + " has it for " + roughly(max(0, i.AcknowledgedUntil.Sub(now)))
	}
	return string(i.Status)
}
