package main

import (
	"net/url"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// completeFrom completes with what the console has at path.
func completeFrom[T any](path string, query url.Values, choices func(T) []cobra.Completion) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var reply T
		client, err := connect(command)
		if err == nil {
			reply, err = consoleapi.Get[T](command.Context(), client, path, query)
		}
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return choices(reply), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeKeys(state string) cobra.CompletionFunc {
	return completeFrom("deliveries", url.Values{"state": {state}}, func(list console.List[console.Delivery]) []cobra.Completion {
		return console.View(list, func(d console.Delivery) cobra.Completion {
			return cobra.CompletionWithDesc(printable(d.Key), printable(d.Alert.Summary))
		}).Items
	})
}

// completeIncidents completes the keys of the incidents with that status, or with "" of all.
func completeIncidents(status alert.Status) cobra.CompletionFunc {
	return completeFrom("incidents", url.Values{"state": {string(status)}}, func(list console.List[consoleapi.Incident]) []cobra.Completion {
		return console.View(list, func(i consoleapi.Incident) cobra.Completion {
			return cobra.CompletionWithDesc(printable(i.IncidentKey), printable(i.Summary))
		}).Items
	})
}

func completeSilences(list console.List[consoleapi.Silence]) (ids []cobra.Completion) {
	for _, silence := range list.Items {
		if isOpen(silence) {
			ids = append(ids, cobra.CompletionWithDesc(silence.ID, printable(silence.Comment)))
		}
	}
	return ids
}

func addDestinationFlag(command *cobra.Command, destination *string) {
	command.Flags().StringVar(destination, "destination", "", "only the exporter with this `id`, such as webhook/slack")
	completeFlag(command, "destination", completeFrom("status", nil, func(status consoleapi.Status) (names []cobra.Completion) {
		for _, destination := range status.Destinations {
			names = append(names, destination.Name)
		}
		return names
	}))
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, complete))
}

func completeWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}
