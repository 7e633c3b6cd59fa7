// Command jobwatch is the command line for operators and job hosts.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// exitStatus ends the program with that status and no message: the command has said what it had to.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// statusError leaves 1 to mean that a command worked and found something wrong.
const statusError = 2

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "jobwatch",
		Short:         "Run jobs under watch, try out rules and control a jobwatch collector",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newInitCommand(),
		newImportCommand(),
		newRunCommand(),
		newScheduleCommand(),
		newStatusCommand(),
		newIncidentsCommand(),
		newAckCommand(),
		newUnackCommand(),
		newResolveCommand(),
		newJobsCommand(),
		newPauseCommand(),
		newResumeCommand(),
		newReportCommand(),
		newWhyCommand(),
		newDeliveriesCommand(),
		newReplayCommand(),
		newDiscardCommand(),
		newForgetCommand(),
		newSilenceCommand(),
		newTestCommand(),
		newRouteCommand(),
		newBacktestCommand(),
		newFingerprintCommand(),
		newRedactCommand(),
	)
	return root
}

func main() {
	err := newRoot().ExecuteContext(context.Background())
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "jobwatch:", err)
		os.Exit(statusError)
	}
}
