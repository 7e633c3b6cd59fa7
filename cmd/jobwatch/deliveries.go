package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
)

func newDeliveriesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deliveries [KEY]",
		Short: "List the alerts that were sent, are waiting or have failed",
		Long: `List deliveries, the newest first, or show each attempt of the one with KEY.
--json prints an array of whole records, attempts included.

Exits with 1 if no delivery has KEY.`,
		Example: `  jobwatch deliveries --state failed
  jobwatch deliveries game_job_failure:5c1f0e9a7b3d2468:1
  jobwatch deliveries --search match-settlement --json | jq '.[].attempts'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeKeys(""),
	}
	r := newRemote(command)
	var destination string
	addDestinationFlag(command, &destination)
	state := command.Flags().String("state", "", "only those in this `state`: "+strings.Join(console.DeliveryStates, ", "))
	incident := command.Flags().String("incident", "", "only those about the incident with this `key`")
	search := command.Flags().String("search", "", "only those with this `text` in their key, names or summary")
	readLimit := r.addLimitFlag(command)
	completeFlag(command, "state", completeWords(console.DeliveryStates...))

	command.RunE = func(command *cobra.Command, keys []string) error {
		limit, err := readLimit()
		if err != nil {
			return err
		}
		query := url.Values{"state": {*state}, "destination": {destination}, "incident": {*incident}, "q": {*search}, "key": keys}
		list, err := r.deliveries(command.Context(), query, limit)
		if err != nil {
			return err
		}
		show := printDeliveries
		if len(keys) > 0 {
			show = printAttempts
		}
		err = r.print(command, list.Items, func(p printer) { show(p, list) })
		if err == nil && len(keys) > 0 && list.Total == 0 {
			return statusProblem
		}
		return err
	}
	return command
}

func (r *remote) deliveries(ctx context.Context, query url.Values, limit int) (console.List[console.Delivery], error) {
	return readPages(ctx, r, "deliveries", query, limit, func(d console.Delivery) [2]string { return [2]string{d.Destination, d.Key} })
}

func printDeliveries(p printer, list console.List[console.Delivery]) {
	if list.Total == 0 {
		p.line("No deliveries.")
		return
	}
	p.row("KEY", "DESTINATION", "STATE", "QUEUED", "ATTEMPTS", "LAST ANSWER", "STATUS", "SUMMARY")
	for _, d := range list.Items {
		p.row(d.Key, d.Destination, d.State, relative(d.QueuedAt, time.Now()), len(d.Attempts), lastAnswer(d), d.Alert.Status, d.Alert.Summary)
	}
	p.more(list.Total, len(list.Items))
}

func printAttempts(p printer, list console.List[console.Delivery]) {
	if list.Total == 0 {
		p.line("No delivery has that key.")
	}
	for i, d := range list.Items {
		if i > 0 {
			p.line("")
		}
		p.line("%s to %s: %s", d.Key, cmp.Or(d.Destination, "no destination"), d.State)
		if d.Hold != nil {
			p.line("held: %s", d.Hold.Detail)
		}
		if len(d.Refused) > 0 {
			p.line("refused: %s", strings.Join(d.Refused, ", "))
		}
		p.line("%s: %s", d.Alert.Status, d.Alert.Summary)
		printTable(p, "ATTEMPT, RESULT, THEN WAITED, ANSWER", d.Attempts, func(a console.Attempt) []any {
			return []any{localTime(a.At), attemptResult(a), time.Duration(a.WaitSeconds * float64(time.Second)).Round(time.Millisecond), a.Answer}
		})
	}
}

func lastAnswer(d console.Delivery) string {
	if len(d.Attempts) == 0 {
		return ""
	}
	return attemptResult(d.Attempts[len(d.Attempts)-1])
}

func attemptResult(a console.Attempt) string {
	if a.Status == 0 {
		return string(a.Class)
	}
	return fmt.Sprint(a.Status, " ", a.Class)
}
