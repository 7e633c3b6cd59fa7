package alertconsoleextension

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

// getReport lists jobs by name, and reads the totals of only those on the page.
func (c *alertConsole) getReport(r *http.Request) (any, error) {
	l, err := readListing(r, console.JobStates...)
	if err != nil {
		return nil, err
	}
	from, err := readSince(cmp.Or(strings.TrimSpace(r.URL.Query().Get("since")), consoleapi.DefaultSince), time.Now())
	if err != nil {
		return nil, err
	}
	l.Outline = true
	sources := sourcesOf[console.RunSource](&c.sources)
	page := jobPage(sources, l)
	jobs := page.Items
	report := consoleapi.Report{From: from, List: console.List[consoleapi.JobTotals]{Total: page.Total, Items: make([]consoleapi.JobTotals, len(jobs))}}
	for _, source := range sources {
		var ids []string
		var rows []int
		for row, j := range jobs {
			if j.source == console.JobSource(source) {
				ids, rows = append(ids, j.ID), append(rows, row)
			}
		}
		totals, err := source.JobTotals(r.Context(), ids, from)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			report.Items[row] = consoleapi.JobTotals{ID: jobs[row].ID, Name: jobs[row].Name, Game: jobs[row].Game, Totals: totals[i]}
		}
	}
	return report, nil
}

// readSince returns the midnight in UTC with which a date begins, or the last one a length of time ago.
func readSince(text string, now time.Time) (time.Time, error) {
	const day = 24 * time.Hour
	from, err := time.Parse(time.DateOnly, text)
	if err != nil {
		length, err := duration.Parse(text)
		if err != nil {
			return from, refusal(http.StatusBadRequest, "since is %q, and must be a length of time such as 7d, or a date such as 2027-01-31", text)
		}
		from = now.Add(-length)
	}
	if from.After(now) || from.Before(now.Truncate(day).Add(-console.KeptDays*day)) {
		return from, refusal(http.StatusBadRequest, "since is %q, and must be within the last %d days, for which totals are kept", text, console.KeptDays)
	}
	return from.UTC().Truncate(day), nil
}
