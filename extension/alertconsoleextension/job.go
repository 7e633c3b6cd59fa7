package alertconsoleextension

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// jobIncidents is how many of its incidents come with a job.
const jobIncidents = 25

// getJob takes the name as a parameter, since a path could not hold every name.
func (c *alertConsole) getJob(r *http.Request) (any, error) {
	name, game := r.URL.Query().Get("name"), r.URL.Query().Get("game")
	isAbout := func(a alert.Alert) bool { return job.Fold(a.Job) == job.Fold(name) && job.SameGame(a.Game, game) }
	query := console.Query{Limit: 1, Match: func(a alert.Alert) bool { return a.Job == name && a.Game == game }}
	jobs := c.sources.jobs(query)
	if jobs.Total == 0 {
		// An incident's errors may spell the name otherwise, or name a game that the job lacks.
		query.Match = isAbout
		jobs = c.sources.jobs(query)
		if jobs.Total != 1 {
			return nil, cmp.Or(c.checkGame(name, game), noSuchJob(name, game))
		}
	}
	incidents := c.sources.rows().search(console.Query{Text: strings.ToLower(name), Match: isAbout, Limit: jobIncidents})
	detail := consoleapi.JobDetail{Job: jobs.Items[0], Incidents: c.describeRows(r.Context(), incidents)}
	for _, found := range c.sources.sourcedJobs(query).Items {
		var err error
		detail.History, err = found.source.JobHistory(r.Context(), found.ID)
		if err != nil {
			detail.HistoryError = c.asRefusal(err).Message // The rest is of use while storage fails.
		}
	}
	return detail, nil
}

// jobPage finds a later page in outline first, so that the jobs before it cost little.
func (s *sources) jobPage(l listing) console.List[console.Job] {
	if l.offset == 0 {
		return pageOf(s.jobs(l.Query), l)
	}
	l.Outline = true
	page := pageOf(s.jobs(l.Query), l)
	names := map[[2]string]bool{}
	for _, j := range page.Items {
		names[[2]string{j.Name, j.Game}] = true
	}
	// Jobs that look like one on the page are found too.
	whole := map[[3]string]console.Job{}
	for _, j := range s.jobs(console.Query{Limit: page.Total + len(names), Match: func(a alert.Alert) bool { return names[[2]string{a.Job, a.Game}] }}).Items {
		whole[[3]string{j.ID, j.Name, j.Game}] = j
	}
	page = console.View(page, func(j console.Job) console.Job { return whole[[3]string{j.ID, j.Name, j.Game}] })
	page.Items = slices.DeleteFunc(page.Items, func(j console.Job) bool { return j.Name == "" }) // It has just been removed.
	return page
}

// checkGame refuses a name without a game that could mean the jobs of several games.
func (c *alertConsole) checkGame(name, game string) error {
	if game != "" {
		return nil
	}
	var games []string
	isNamed := func(a alert.Alert) bool { return job.Fold(a.Job) == job.Fold(name) }
	for _, j := range c.sources.jobs(console.Query{Limit: consoleapi.MaxLimit, Outline: true, Match: isNamed}).Items {
		games = append(games, j.Game)
	}
	slices.Sort(games)
	games = slices.Compact(games)
	if len(games) < 2 || games[0] == "" {
		return nil
	}
	return refusal(http.StatusNotFound, "%d games have a job named %q, so give its game (--game): one of %s",
		len(games), name, redact.Cut(strings.Join(games, ", "), redact.MaxLabel))
}

func noSuchJob(name, game string) error {
	if game == "" {
		return refusal(http.StatusNotFound, "no job has the name %q", name)
	}
	return refusal(http.StatusNotFound, "no job has the name %q and the game %q", name, game)
}
