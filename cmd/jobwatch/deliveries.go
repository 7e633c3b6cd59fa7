package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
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
	limit := command.Flags().Int("limit", 50, "the most to list; 0, which --json implies, lists all")
	completeFlag(command, "state", completeWords(console.DeliveryStates...))

	command.RunE = func(command *cobra.Command, keys []string) error {
		if err := check.AtLeast("--limit", *limit, 0); err != nil {
			return err
		}
		if *limit == 0 || r.json && !command.Flags().Changed("limit") {
			*limit = math.MaxInt
		}
		query := url.Values{"state": {*state}, "destination": {destination}, "incident": {*incident}, "q": {*search}, "key": keys}
		list, err := r.deliveries(command.Context(), query, *limit)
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

// deliveries reads pages until it has limit deliveries. One that arrives meanwhile pushes another
// onto the next page, where it is skipped.
func (r *remote) deliveries(ctx context.Context, query url.Values, limit int) (console.List[console.Delivery], error) {
	all, had := console.List[console.Delivery]{Items: []console.Delivery{}}, map[[2]string]bool{}
	for offset := 0; ; {
		query.Set("offset", strconv.Itoa(offset))
		query.Set("limit", strconv.Itoa(min(limit-len(all.Items), consoleapi.MaxLimit)))
		page, err := consoleapi.Get[console.List[console.Delivery]](ctx, r.Client, "deliveries", query)
		for _, delivery := range page.Items {
			if id := [2]string{delivery.Destination, delivery.Key}; !had[id] {
				had[id], all.Items = true, append(all.Items, delivery)
			}
		}
		all.Total, offset = page.Total, offset+len(page.Items)
		if err != nil || len(page.Items) == 0 || offset >= page.Total || len(all.Items) >= limit {
			return all, err
		}
	}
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
