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
	find := func(match func(alert.Alert) bool) console.List[sourcedJob] {
		return jobPage(sourcesOf[console.JobSource](&c.sources), listing{Query: console.Query{Limit: 1, Match: match}})
	}
	jobs := find(func(a alert.Alert) bool { return a.Job == name && a.Game == game })
	if jobs.Total == 0 {
		// An incident's errors may spell the name otherwise, or name a game that the job lacks.
		jobs = find(isAbout)
		if jobs.Total != 1 {
			return nil, cmp.Or(c.checkGame(name, game), noSuchJob(name, game))
		}
	}
	detail := consoleapi.JobDetail{Job: jobs.Items[0].Job}
	detail.OtherGames = slices.DeleteFunc(c.gamesWith(name), func(other string) bool { return job.Fold(other) == job.Fold(detail.Game) })
	isOwn := func(a alert.Alert) bool {
		return isAbout(a) && !slices.ContainsFunc(detail.OtherGames, func(other string) bool { return job.Fold(other) == job.Fold(a.Game) })
	}
	incidents := c.sources.rows().search(console.Query{Text: strings.ToLower(name), Match: isOwn, Limit: jobIncidents})
	detail.Incidents = c.describeRows(r.Context(), incidents)
	if source, keepsRuns := jobs.Items[0].source.(console.RunSource); keepsRuns {
		var err error
		detail.History, err = source.JobHistory(r.Context(), detail.ID)
		if err != nil {
			detail.HistoryError = c.asRefusal(err).Message // The rest is of use while storage fails.
		}
	}
	return detail, nil
}

// A sourcedJob is a job, and where its runs are.
type sourcedJob struct {
	console.Job
	source console.JobSource
}

// jobPage returns a page of the sources' jobs. A lone source leaves out those before the page itself,
// which spares it their views.
func jobPage[S console.JobSource](sources []S, l listing) console.List[sourcedJob] {
	if len(sources) == 1 {
		l.Skip, l.offset = l.offset, 0
	}
	var lists []console.List[sourcedJob]
	for _, source := range sources {
		lists = append(lists, console.View(source.Jobs(l.Query), func(j console.Job) sourcedJob { return sourcedJob{j, source} }))
	}
	return pageOf(merge(lists, l.Limit, func(a, b sourcedJob) int { return console.CompareJobs(a.Job, b.Job) }), l)
}

// gamesWith returns, in order, the games that have a job of a name. A job without a game gives "".
func (c *alertConsole) gamesWith(name string) (games []string) {
	isNamed := func(a alert.Alert) bool { return job.Fold(a.Job) == job.Fold(name) }
	for _, j := range c.sources.jobs(console.Query{Limit: consoleapi.MaxLimit, Outline: true, Match: isNamed}).Items {
		games = append(games, j.Game)
	}
	slices.Sort(games)
	return slices.Compact(games)
}

// checkGame refuses a name without a game that could mean the jobs of several games.
func (c *alertConsole) checkGame(name, game string) error {
	if game != "" {
		return nil
	}
	games := c.gamesWith(name)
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
