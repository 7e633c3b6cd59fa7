package main

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

// report is what --json prints.
type report struct {
	From time.Time              `json:"from"`
	Jobs []consoleapi.JobTotals `json:"jobs"`
}

func newReportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [WORD...]",
		Short: "Add up each job's runs, failures, missed runs and times",
		Long: `Add up each job's runs, the lowest success rate first. Each WORD is as in "jobwatch jobs".
Totals are kept for 90 days, by the day in UTC, so a report begins at the midnight before --since.
The median is within 2%.`,
		Example: `  jobwatch report
  jobwatch report arena-eu --since 30d
  jobwatch report --since 2027-01-01 --json | jq '.jobs[] | select(.failures > 0)'`,
		ValidArgsFunction: completeJobs(""),
	}
	r := newRemote(command)
	readLimit := r.addLimitFlag(command)
	since := command.Flags().String("since", consoleapi.DefaultSince, "how far back, as a length of `time` up to 90d, or as a date")
	completeFlag(command, "since", completeWords("1d", "7d", "30d", "90d"))

	command.RunE = func(command *cobra.Command, words []string) error {
		limit, err := readLimit()
		if err != nil {
			return err
		}
		// The collector's clock fixes the first day once, so that all the pages have the same.
		head, err := consoleapi.Get[consoleapi.Report](command.Context(), r.Client, "report", url.Values{"since": {*since}, "limit": {"0"}})
		if err != nil {
			return err
		}
		query := url.Values{"q": {strings.Join(words, " ")}, "since": {head.From.Format(time.DateOnly)}}
		list, err := readPages(command.Context(), r, "report", query, math.MaxInt, func(j consoleapi.JobTotals) [2]string { return [2]string{j.ID} })
		if err != nil {
			return err
		}
		slices.SortFunc(list.Items, worstFirst)
		shown := report{From: head.From, Jobs: list.Items[:min(limit, len(list.Items))]}
		return r.print(command, shown, func(p printer) { printReport(p, shown, len(list.Items)) })
	}
	return command
}

// worstFirst puts the jobs without a success rate last.
func worstFirst(a, b consoleapi.JobTotals) int {
	none := math.Inf(1)
	return cmp.Or(cmp.Compare(*cmp.Or(a.SuccessRate, &none), *cmp.Or(b.SuccessRate, &none)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Game, b.Game))
}

func printReport(p printer, shown report, total int) {
	if total == 0 {
		p.line("No jobs.")
		return
	}
	p.line("Since %s.", shown.From.Format("2006-01-02 15:04 MST"))
	printTable(p, "JOB, GAME, RUNS, FAILURES, MISSED, SUCCESS, MEDIAN, LONGEST", shown.Jobs, func(j consoleapi.JobTotals) []any {
		missed := fmt.Sprint(j.Missed)
		if j.Late > 0 {
			missed += fmt.Sprintf(" (%d ran late)", j.Late)
		}
		return []any{j.Name, j.Game, j.Runs, j.Failures, missed, percentage(j.SuccessRate), runTime(j.MedianSeconds), runTime(j.LongestSeconds)}
	})
	p.more(total, len(shown.Jobs))
}

// percentage rounds down, so that only a job without a fault has 100%.
func percentage(rate *float64) string {
	if rate == nil {
		return ""
	}
	const slack = 1e-9 // A rate such as 0.57 is stored as a little less.
	return fmt.Sprintf("%g%%", math.Floor(*rate*1000+slack)/10)
}

func runTime(seconds float64) string {
	length := time.Duration(seconds * float64(time.Second))
	switch {
	case length == 0:
		return ""
	case length < time.Second:
		return length.Round(time.Millisecond).String()
	case length < time.Minute:
		return length.Round(100 * time.Millisecond).String()
	}
	return duration.Format(length.Round(time.Second))
}
