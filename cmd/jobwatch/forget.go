package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
)

func newForgetCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "forget ID",
		Short: "Give up the unfinished work of a component that is no longer configured",
		Long: `Resolve the unfinished_work alert about a renamed or removed component.
Its alerts stay unsent, and its incidents stay open at their destinations. Its store is not deleted.`,
		Example:           "  jobwatch forget webhook/old",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	r := newRemote(command)
	command.RunE = func(command *cobra.Command, ids []string) error {
		target, err := consoleapi.Post[consoleapi.Target](command.Context(), r.Client, "components/forget", consoleapi.Target{Name: strings.TrimSpace(ids[0])})
		if err != nil {
			return err
		}
		return r.print(command, target, func(p printer) { p.line("Forgot %s.", target.Name) })
	}
	return command
}
