package alertconsoleextension

import (
	"net/http"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// jobIncidents is how many of its incidents come with a job.
const jobIncidents = 25

// getJob takes the name as a parameter, since a path could not hold every name.
func (c *alertConsole) getJob(r *http.Request) (any, error) {
	name, game := r.URL.Query().Get("name"), r.URL.Query().Get("game")
	isAbout := func(a alert.Alert) bool { return job.Fold(a.Job) == job.Fold(name) && job.SameGame(a.Game, game) }
	jobs := c.sources.jobs(console.Query{Limit: 1, Match: func(a alert.Alert) bool { return a.Job == name && a.Game == game }})
	if jobs.Total == 0 {
		// An incident's errors may spell the name otherwise, or name a game that the job lacks.
		jobs = c.sources.jobs(console.Query{Limit: 1, Match: isAbout})
		if jobs.Total != 1 {
			return nil, noSuchJob(name, game)
		}
	}
	incidents := c.sources.rows().search(console.Query{Text: strings.ToLower(name), Match: isAbout, Limit: jobIncidents})
	return consoleapi.JobDetail{Job: jobs.Items[0], Incidents: c.describeRows(r.Context(), incidents)}, nil
}

func noSuchJob(name, game string) error {
	return refusal(http.StatusNotFound, "no job has the name %q and the game %q", name, game)
}
