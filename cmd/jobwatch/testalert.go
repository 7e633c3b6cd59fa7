package main

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

const testCheckInterval = 200 * time.Millisecond

func newTestCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test",
		Short: "Send a test alert, and see whether it arrives",
		Long: `Send a test alert to every destination, past conditions, silences and digests, and wait for the answers.

No resolve follows, so close it by hand in a service such as PagerDuty.

Exits with 0 if every destination accepted it, and 1 if one refused it or a recipient, or had not accepted it in time.`,
		Example: `  jobwatch test
  jobwatch test --destination webhook/pagerduty --severity critical`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	r := newRemote(command)
	var test consoleapi.Test
	addDestinationFlag(command, &test.Destination)
	command.Flags().StringVar((*string)(&test.Severity), "severity", string(alert.Info), "the alert's `severity`: critical, error, warning or info")
	wait := new(time.Duration)
	duration.Var(command.Flags(), wait, "wait", 15*time.Second, "how long to wait for the answers")
	completeFlag(command, "severity", completeWords(string(alert.Critical), string(alert.Error), string(alert.Warning), string(alert.Info)))

	command.RunE = func(command *cobra.Command, _ []string) error {
		queued, err := consoleapi.Post[consoleapi.QueuedTest](command.Context(), r.Client, "test", test)
		if err != nil {
			return err
		}
		list, err := r.awaitAnswers(command.Context(), queued, time.Now().Add(*wait))
		if err == nil {
			err = r.print(command, list.Items, func(p printer) { printAttempts(p, list) })
		}
		undelivered := func(d console.Delivery) bool { return d.State != console.Delivered || len(d.Refused) > 0 }
		if err == nil && (list.Total < len(queued.Destinations) || slices.ContainsFunc(list.Items, undelivered)) {
			return statusProblem
		}
		return err
	}
	return command
}

func (r *remote) awaitAnswers(ctx context.Context, test consoleapi.QueuedTest, deadline time.Time) (console.List[console.Delivery], error) {
	pending := func(d console.Delivery) bool { return d.State == console.Pending }
	for ; ; time.Sleep(testCheckInterval) {
		list, err := r.deliveries(ctx, url.Values{"key": {test.Key}}, consoleapi.MaxLimit)
		if err != nil || !slices.ContainsFunc(list.Items, pending) || time.Now().After(deadline) {
			return list, err
		}
	}
}
