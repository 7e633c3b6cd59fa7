package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func newReplayCommand() *cobra.Command {
	return newFailedDeliveriesCommand("replay", "Replayed", "Send failed deliveries again, under the same keys",
		"An incident's failed alerts are replayed together, in order.")
}

func newDiscardCommand() *cobra.Command {
	return newFailedDeliveriesCommand("discard", "Discarded", "Give up on failed deliveries",
		"An incident's failed alerts are discarded together, and no resolve follows for what no one has heard.")
}

func newFailedDeliveriesCommand(verb, done, short, together string) *cobra.Command {
	command := &cobra.Command{
		Use:   verb + " KEY... | --all",
		Short: short,
		Long:  short + ".\n" + together + "\n`jobwatch deliveries --state failed` lists them.\n\nExits with 1 if a KEY is not that of a failed delivery.",
		Example: fmt.Sprintf(`  jobwatch %[1]s game_job_failure:5c1f0e9a7b3d2468:1
  jobwatch %[1]s --all --destination webhook/slack`, verb),
		ValidArgsFunction: completeKeys(console.Failed),
	}
	r := newRemote(command)
	var selection consoleapi.Selection
	command.Flags().BoolVar(&selection.All, "all", false, verb+" every failed delivery")
	addDestinationFlag(command, &selection.Destination)
	if verb == "discard" {
		command.Flags().BoolVar(&selection.Unrouted, "unrouted", false, "pick among the alerts that no destination takes, in place of the failed ones")
	}

	command.RunE = func(command *cobra.Command, keys []string) error {
		if selection.All == (len(keys) > 0) {
			return fmt.Errorf("%s needs either keys or --all", verb)
		}
		for _, key := range keys {
			selection.Keys = append(selection.Keys, strings.TrimSpace(key))
		}
		result, err := consoleapi.Post[consoleapi.SelectionResult](command.Context(), r.Client, "deliveries/"+verb, selection)
		if err != nil {
			return err
		}
		state := console.Failed
		if selection.Unrouted {
			state = console.Unrouted
		}
		err = r.print(command, result, func(p printer) {
			p.line("%s %s.", done, alert.Plural(result.Count, "alert"))
			tookOthers := !selection.All && result.Count > len(keys)-len(result.NotFound)
			holdsResolves := verb == "discard" && !selection.Unrouted && result.Count > 0
			if tookOthers || holdsResolves {
				p.line("%s", together)
			}
			for _, key := range result.NotFound {
				p.line("No %s delivery has the key %s.", state, key)
			}
		})
		if err == nil && len(result.NotFound) > 0 {
			return statusProblem
		}
		return err
	}
	return command
}
