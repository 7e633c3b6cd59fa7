package alertconsoleextension

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// An answer has this many incidents, groups and jobs, unless it is asked for more.
const (
	defaultWhyLimit = 10
	maxWhyLimit     = 1000
)

// A question has a key or matchers. A key is an incident's, a delivery's or a group's, or a job's name.
type question struct {
	key   string
	match matcher.Matcher
	limit int
	// redactor lets a matcher on a private value meet its pseudonym, as in a silence.
	redactor redact.Redactor
}

func readQuestion(r *http.Request) (q question, err error) {
	values := r.URL.Query()
	q.key = strings.TrimSpace(values.Get("key"))
	if (q.key == "") == (len(values["match"]) == 0) {
		return q, errors.New("give either a key, or match=NAME=VALUE once or more")
	}
	if len(q.key) > redact.MaxText {
		return q, fmt.Errorf("key has more than %d bytes", redact.MaxText)
	}
	if q.limit, err = readNumber("limit", values.Get("limit"), defaultWhyLimit, maxWhyLimit); err != nil || q.key != "" {
		return q, err
	}
	if q.match, err = matcher.Parse(values["match"]); err != nil {
		return q, err
	}
	// A misspelt name is answered with the nearest ones.
	return q, silence.CheckMatch(q.match, func(string) bool { return true })
}

func (q question) String() string { return q.key + q.match.String() }

func (q question) selects(a alert.Alert) bool {
	if q.key != "" {
		return a.GroupKey == q.key || job.Fold(a.Job) == job.Fold(q.key)
	}
	return silence.Silence{Match: q.match, Redactor: q.redactor}.Covers(a)
}

// query asks first for the start of the job's or the game's name, which spares a source from building
// an alert for each of its incidents while it is locked.
func (q question) query() console.Query {
	name, _, _ := strings.Cut(cmp.Or(q.match["job"].Only(), q.match["game"].Only()), "*")
	if redact.HasPseudonym(name) {
		name = ""
	}
	if _, err := hex.DecodeString(q.key); err != nil { // It is no group's key.
		name = q.key
	}
	return console.Query{Text: strings.ToLower(name), Match: q.selects, Limit: q.limit}
}

// aboutJobs keeps the matchers that a job can meet without an alert. It reports whether there are any.
func (q question) aboutJobs() (_ question, ok bool) {
	q.match = maps.Clone(q.match)
	maps.DeleteFunc(q.match, func(name string, _ matcher.Pattern) bool { return name != "job" && name != "game" })
	return q, q.key != "" || len(q.match) > 0
}

func (c *alertConsole) getWhy(r *http.Request) (any, error) {
	q, err := readQuestion(r)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "%v", err)
	}
	q.match, q.redactor = withPseudonyms(q.match, c.redactor), c.redactor
	ctx, rows, outboxes := r.Context(), c.sources.rows(), c.sources.outboxes()
	why := consoleapi.Why{Now: time.Now().UTC()}
	found, byKey := findByKey(ctx, q.key, rows, outboxes)
	var jobs console.List[console.Job]
	why.Groups.Items = []console.Group{}
	if !byKey {
		found, why.Groups = rows.search(q.query()), c.sources.groups(q.query())
		if jobQuestion, ok := q.aboutJobs(); ok {
			jobs = c.sources.jobs(jobQuestion.query())
		}
	}
	why.Incidents = console.View(found, func(r row) consoleapi.Story { return c.story(ctx, r, outboxes) })
	why.Jobs = console.View(jobs, func(j console.Job) consoleapi.JobStory {
		return consoleapi.JobStory{Job: j, Answer: jobAnswer(j, why.Now)}
	})
	why.Answer = answer(q, why)
	if !why.Found() {
		why.Nearest = c.nearest(q, rows)
	}
	return why, nil
}

// findByKey also finds a digest, a test or another program's alert, which have messages and no incident.
func findByKey(ctx context.Context, key string, rows *rows, outboxes []outbox) (_ console.List[row], found bool) {
	for _, key := range slices.DeleteFunc([]string{key, incidentOf(key)}, func(key string) bool { return key == "" }) {
		r, found := rows.get(key)
		if !found {
			sent, err := deliveries(ctx, listersOf(outboxes), console.Query{Incident: key, Limit: 1}, nil)
			if err != nil {
				// While storage fails, the message is still known in outline.
				sent, _ = deliveries(ctx, listersOf(outboxes), console.Query{Incident: key, Limit: 1, Outline: true}, nil)
			}
			if len(sent.Items) == 0 {
				continue
			}
			r.Alert, r.Note = sent.Items[0].Alert, "This is its newest message. The collector keeps no incident with this key."
		}
		return console.List[row]{Total: 1, Items: []row{r}}, true
	}
	return console.List[row]{}, false
}

func answer(q question, why consoleapi.Why) string {
	var found []string
	add := func(n int, noun, rest string) {
		if n > 0 {
			found = append(found, alert.Plural(n, noun)+rest)
		}
	}
	add(why.Incidents.Total, "incident", "")
	add(why.Groups.Total, "group", " of errors under a rule's threshold")
	add(why.Jobs.Total, "job", "")

	text := fmt.Sprintf("Found %s for %s.", strings.Join(found, ", "), q)
	if len(found) == 0 {
		text = fmt.Sprintf("Nothing is known of %s among the open and resolved incidents, the errors under a threshold, and the jobs. "+
			"Its errors have not arrived, meet no rule, or are older than the retention.", q)
	}
	if q.match["job"].Only() != "" && why.Jobs.Total == 0 {
		text += " No such job is watched, so a run that it misses raises nothing."
	}
	return text
}

func jobAnswer(j console.Job, now time.Time) string {
	next := "It has no deadline, so only a failed run raises an alert."
	if !j.NextDeadline.IsZero() {
		next = fmt.Sprintf("It is not overdue until %s, in %v.", j.NextDeadline.UTC().Format(time.RFC3339), max(0, j.NextDeadline.Sub(now)).Round(time.Second))
	}
	var unwatched string
	if !j.Unwatched.IsZero() {
		unwatched = "Its run of " + j.Unwatched.UTC().Format(time.RFC3339) + " fell while jobwatch was down, so its outcome is unknown. "
	}
	switch {
	case j.State == console.JobPaused:
		return unwatched + "It is paused, so neither its runs nor its errors are told until someone resumes it."
	case j.State == console.JobFailing:
		return unwatched + "It is failing, with " + strings.Join(j.OpenTypes, " and ") + "."
	case j.State == console.JobRunning:
		return unwatched + "It is running. " + next
	case j.State == console.JobLate:
		return unwatched + "It is late, and still inside its grace. " + next
	case unwatched != "":
		return unwatched + next
	case j.State == console.JobNew:
		return "It has not run yet. " + next
	}
	if len(j.Runs) > 0 && j.Runs[len(j.Runs)-1].Outcome != "success" {
		return fmt.Sprintf("It has no open incident, though its last run's outcome is %q. %s", j.Runs[len(j.Runs)-1].Outcome, next)
	}
	if j.State == console.JobFailed {
		return "It has no open incident, though its last run on one node was bad. " + next
	}
	return "It is healthy: its last run succeeded. " + next
}
