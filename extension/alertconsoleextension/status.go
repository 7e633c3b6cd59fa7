package alertconsoleextension

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const (
	// statusItems is how much of each list the status has.
	statusItems = 10
	// pollerSearch is how many incidents, open ones first, are searched for those that a poller fed.
	pollerSearch = 200
)

func (c *alertConsole) getStatus(r *http.Request) (any, error) {
	now, rows := time.Now().UTC(), c.sources.rows()
	status := consoleapi.Status{
		Now:          now,
		Version:      c.settings.BuildInfo.Version,
		Failures:     c.failures.list(),
		Incidents:    c.describeRows(r.Context(), rows.complete(rows.list(console.Query{State: string(alert.Firing), Limit: statusItems}))),
		Unrouted:     c.ledger.countUnrouted(),
		Warnings:     c.warnings,
		Jobs:         c.sources.jobs(console.Query{Limit: statusItems}),
		Pollers:      c.pollers(rows),
		Tails:        c.sources.tails(),
		Destinations: []console.Destination{},
		Silences:     c.ledger.silences().list(console.Query{State: consoleapi.SilenceActive, Limit: statusItems}, now),
	}
	// Failing jobs come first, so the jobs are read a second time only if all of these are failing.
	status.FailingJobs = slices.IndexFunc(status.Jobs.Items, func(job console.Job) bool { return job.State != console.JobFailing })
	if status.FailingJobs < 0 {
		status.FailingJobs = c.sources.jobs(console.Query{State: console.JobFailing}).Total
	}
	for _, box := range c.sources.outboxes() {
		status.Destinations = append(status.Destinations, box.Destination())
	}
	for _, a := range c.ledger.unfinished() {
		status.Unfinished = append(status.Unfinished, wiring.Warning{Problem: a.Summary + ".", Mend: a.LatestError})
	}
	if c.watchdog != nil {
		status.Watchdog = c.watchdog.status()
	}
	status.Problems = problems(status, c.failures.components())
	return status, nil
}

func (c *alertConsole) pollers(rows *rows) []consoleapi.Poller {
	pollers := []consoleapi.Poller{}
	sources := sourcesOf[console.PollSource](&c.sources)
	if len(sources) == 0 {
		return pollers
	}
	fed := map[string][]alert.Alert{}
	for _, incident := range rows.list(console.Query{Limit: pollerSearch}).Items {
		if len(fed[incident.Source]) < statusItems {
			fed[incident.Source] = append(fed[incident.Source], incident.Alert)
		}
	}
	for _, source := range sources {
		poller := source.Poller()
		pollers = append(pollers, consoleapi.Poller{Poller: poller, Incidents: fed[poller.Name]})
	}
	slices.SortFunc(pollers, func(a, b consoleapi.Poller) int { return cmp.Compare(a.Name, b.Name) })
	return pollers
}

// problems lists what needs a person. The page's headline and `jobwatch status` both go by it.
func problems(status consoleapi.Status, failing []string) []string {
	found := []string{}
	add := func(applies bool, problem string) {
		if applies {
			found = append(found, problem)
		}
	}
	add(status.Incidents.Total > 0, alert.Plural(status.Incidents.Total, "open incident"))
	add(status.FailingJobs > 0, alert.Plural(status.FailingJobs, "failing job"))
	for _, poller := range status.Pollers {
		add(poller.Retrying != nil && !slices.Contains(failing, poller.Name), poller.Name+" is retrying")
	}
	failed := 0
	for _, destination := range status.Destinations {
		failed += destination.Failed
		add(destination.PausedUntil.After(status.Now) && !slices.Contains(failing, destination.Name), destination.Name+" is paused")
		add(len(destination.Refused) > 0, destination.Name+" cannot reach "+strings.Join(destination.Refused, ", "))
	}
	add(failed > 0, alert.Plural(failed, "alert")+" not delivered")
	add(status.Unrouted > 0, alert.Plural(status.Unrouted, "alert")+" that no destination takes")
	add(len(status.Unfinished) > 0, alert.Plural(len(status.Unfinished), "former component")+" with unfinished work")
	add(len(failing) > 0, areFailing(failing))
	// While a component is failing, the pings are withheld for that reason, which is listed already.
	add(len(failing) == 0 && status.Watchdog != nil && status.Watchdog.Problem != "", "the watchdog is not pinging")
	return append(found, tailProblems(status.Tails)...)
}
