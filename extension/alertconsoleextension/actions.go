package alertconsoleextension

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

func (c *alertConsole) sendTest(r *http.Request, test consoleapi.Test) (any, error) {
	outboxes, err := c.sources.outboxesFor(test.Destination)
	if err != nil {
		return nil, err
	}
	if len(outboxes) == 0 {
		return nil, refusal(http.StatusNotFound, "there is no destination; add a webhook exporter to a pipeline")
	}
	var severity alert.Severity
	if err := severity.UnmarshalText([]byte(cmp.Or(test.Severity, alert.Info))); err != nil {
		return nil, refusal(http.StatusBadRequest, "severity: %v", err)
	}
	now, group := time.Now().UTC().Truncate(time.Second), alert.GroupKey(rand.Text())
	a := alert.Alert{
		Type: consoleapi.TestAlertType, Status: alert.Firing, Severity: severity,
		IncidentKey: alert.IncidentKey(consoleapi.TestAlertType, group, now, 0), Version: 1, GroupKey: group,
		Summary: "Test alert from jobwatch: nothing is wrong", FirstSeen: now, LatestSeen: now, Count: 1,
	}
	var errs []error
	for _, box := range outboxes {
		if err := box.Test(r.Context(), a); err != nil {
			errs = append(errs, check.Key(box.name, err))
		} else {
			c.recordAbout(r, subjectOf(a), "test", "%s to %s", a.IdempotencyKey(), box.name)
		}
	}
	return consoleapi.QueuedTest{Key: a.IdempotencyKey(), Destinations: namesOf(outboxes)}, errors.Join(errs...)
}

func (c *alertConsole) pollNow(r *http.Request, poller consoleapi.Target) (any, error) {
	for _, source := range sourcesOf[console.PollSource](&c.sources) {
		if source.Poller().Name == poller.Name {
			source.PollNow()
			c.record(r, "poll", "%s", poller.Name)
			return poller, nil
		}
	}
	return nil, refusal(http.StatusNotFound, "no poller is named %q", poller.Name)
}

func (c *alertConsole) pauseJob(r *http.Request, job consoleapi.Target) (any, error) {
	return job, c.setPaused(r, "pause", job, true)
}

func (c *alertConsole) resumeJob(r *http.Request, job consoleapi.Target) (any, error) {
	return job, c.setPaused(r, "resume", job, false)
}

func (c *alertConsole) setPaused(r *http.Request, action string, job consoleapi.Target, paused bool) error {
	if err := c.checkGame(job.Name, job.Game); err != nil {
		return err
	}
	result := noSuchJob(job.Name, job.Game)
	for _, source := range sourcesOf[console.JobSource](&c.sources) {
		if err := source.PauseJob(r.Context(), job.Game, job.Name, paused); err == nil {
			subject := consoleapi.Subject{Job: c.redactor.Name(job.Name), Game: c.redactor.Name(job.Game)}
			subject.Title = strings.TrimSuffix(subject.Job+" on "+subject.Game, " on ")
			c.recordAbout(r, subject, action, "%s", subject.Title)
			result = nil
		} else if !errors.Is(err, console.ErrNotFound) {
			return err
		}
	}
	return result
}

// begin notes that an action is about to be done, until end is called. A note that a crash leaves
// behind becomes the record of an interrupted action. A failure of storage is left to the action.
func (c *alertConsole) begin(r *http.Request, body any) (end func()) {
	if _, isSilence := body.(consoleapi.NewSilence); isSilence {
		body = struct{}{} // Its matchers may name a player, and one that was stored is listed anyway.
	}
	text, _ := json.Marshal(body) // It has just been read from JSON.
	key, detail := rand.Text(), c.redactor.Head(strings.TrimPrefix(r.URL.Path, consoleapi.Prefix)+" "+string(text), redact.MaxText)
	_ = c.ledger.runner.Record(r.Context(), func(now time.Time) {
		c.ledger.begun.Put(key, &storedAction{At: now.UTC(), By: caller(r), Action: "interrupted", Detail: detail})
	})
	return func() { _ = c.ledger.runner.Record(r.Context(), func(time.Time) { c.ledger.begun.Delete(key) }) }
}

// record notes an action that has been done. A failure to store the note does not undo the action,
// so it is not the caller's error: the log has the note too, and health shows the failure.
func (c *alertConsole) record(r *http.Request, name, format string, args ...any) {
	c.recordAbout(r, consoleapi.Subject{}, name, format, args...)
}

// recordAbout is record for an action on something that has a page.
func (c *alertConsole) recordAbout(r *http.Request, subject consoleapi.Subject, name, format string, args ...any) {
	c.recordAs(r.Context(), caller(r), subject, name, fmt.Sprintf(format, args...))
}

func (c *alertConsole) recordAs(ctx context.Context, by string, subject consoleapi.Subject, name, detail string) {
	action := consoleapi.Action{At: time.Now().UTC(), By: by, Action: name, Detail: redact.Cut(detail, redact.MaxText), Subject: subject}
	err := c.ledger.addAction(ctx, action)
	c.settings.Logger.Info("Console action",
		zap.String("action", name), zap.String("detail", action.Detail), zap.String("by", action.By), zap.Error(err))
}

func subjectOf(a alert.Alert) consoleapi.Subject {
	return consoleapi.Subject{Title: cmp.Or(a.Summary, a.Type), IncidentKey: a.IncidentKey, Job: a.Job, Game: a.Game}
}

func caller(r *http.Request) string { return cmp.Or(authenticatedUser(r), hostName(r.RemoteAddr)) }

func authenticatedUser(r *http.Request) string {
	if auth := client.FromContext(r.Context()).Auth; auth != nil {
		// basicauth gives a username, and oidc a subject.
		for _, attribute := range []string{"username", "subject"} {
			if name, ok := auth.GetAttribute(attribute).(string); ok {
				return name
			}
		}
	}
	return ""
}
