package alertconsoleextension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	defaultAck = 24 * time.Hour
	maxAck     = 30 * 24 * time.Hour
	// maxComment keeps an acknowledgement a short line in a chat.
	maxComment = 500
)

func (c *alertConsole) acknowledge(r *http.Request, request consoleapi.Ack) (any, error) {
	length, err := ackLength(request.For)
	if err != nil {
		return nil, fieldErrors{"for": fmt.Sprintf("for is %q, and %v", request.For, err)}.refusal()
	}
	until := time.Now().Add(length).UTC().Truncate(time.Second)
	return c.actOnIncident(r, request.Signature, alert.Action{Verb: alert.Ack, Until: until})
}

func ackLength(text string) (time.Duration, error) {
	if text == "" {
		return defaultAck, nil
	}
	length, err := duration.Parse(text)
	if err == nil && (length < 2*time.Second || length > maxAck) {
		err = errors.New("must be from 2s to 30d")
	}
	return length, err
}

func (c *alertConsole) unacknowledge(r *http.Request, signature consoleapi.Signature) (any, error) {
	return c.actOnIncident(r, signature, alert.Action{Verb: alert.Unack})
}

func (c *alertConsole) resolve(r *http.Request, request consoleapi.Resolve) (any, error) {
	return c.actOnIncident(r, request.Signature, alert.Action{Verb: alert.Resolve, Fixed: request.Fixed})
}

func (c *alertConsole) actOnIncident(r *http.Request, signature consoleapi.Signature, action alert.Action) (any, error) {
	ctx := r.Context()
	by := redact.Cut(c.redactor.Credentials(oneLine(signature.By)), redact.MaxLabel)
	action.By = cmp.Or(authenticatedUser(r), by, caller(r), "someone")
	action.Comment = c.redactor.Head(oneLine(signature.Comment), maxComment)

	target, err := c.findTarget(ctx, strings.TrimSpace(r.PathValue("key")))
	if err != nil {
		return nil, err
	}
	if action.Verb != alert.Resolve && !target.isOpen() {
		return nil, refusal(http.StatusConflict, "%s has resolved, so there is nothing to take or let go of", target.IncidentKey)
	}
	// This comes first, so that no error which follows the resolve finds the fault unmarked.
	if action.Fixed {
		if err := c.sources.markFixed(ctx, target.incidents); err != nil {
			return nil, err
		}
	}
	if err := c.sources.act(ctx, target.keysToActOn(), action); err != nil {
		return nil, err
	}
	c.recordAs(ctx, action.By, subjectOf(target.Alert), string(action.Verb), target.describe(action))
	return c.answerAction(ctx, target, action), nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// act goes to heartbeat before the processor that joins its failures to errors. Heartbeat's alert
// about the action reaches that processor even if a kill comes between the two. In the other order, a
// failure could be resolved at its destinations while heartbeat, having told it, kept its next run quiet.
func (s *sources) act(ctx context.Context, keys []string, action alert.Action) error {
	var first, last []console.Actor
	for _, actor := range sourcesOf[console.Actor](s) {
		if _, joins := actor.(console.Joiner); joins {
			last = append(last, actor)
		} else {
			first = append(first, actor)
		}
	}
	for _, actor := range slices.Concat(first, last) {
		if err := actor.Act(ctx, keys, action); err != nil {
			return err
		}
	}
	return nil
}

// A target is what a key names: one incident, or a digest and the incidents that it stands for.
type target struct {
	row
	isDigest  bool
	incidents []row
	// leftOut has the keys of the open incidents that a digest no longer stands for.
	leftOut []string
}

// findTarget takes the key of an incident, a digest, or a delivery of either.
func (c *alertConsole) findTarget(ctx context.Context, key string) (target, error) {
	rows, outboxes := c.sources.rows(), c.sources.outboxes()
	found, known := findByKey(ctx, key, rows, outboxes)
	if !known {
		return target{}, refusal(http.StatusNotFound, "no incident that is still kept has the key %q; `jobwatch incidents` lists them", key)
	}
	t := target{row: found.Items[0]}
	if t.source.String() != "" {
		t.incidents = found.Items
		return t, nil
	}
	members, leftOut, err := membersOf(ctx, t.Alert, rows, outboxes)
	if err != nil {
		return t, err
	}
	t.isDigest, t.incidents, t.leftOut = true, members, keysOf(leftOut)
	if len(leftOut) > 0 && !t.isOpen() {
		return t, refusal(http.StatusConflict, "each open incident of %s has also failed in another way; use its own key, such as %s", t.IncidentKey, t.leftOut[0])
	}
	if len(t.incidents) == 0 {
		return t, refusal(http.StatusConflict, "%s is a message of the type %s, behind which this collector keeps no incident; "+
			"it ends when its sender resolves it, and a silence can hold it", t.IncidentKey, t.Type)
	}
	return t, nil
}

func (t target) isOpen() bool {
	return slices.ContainsFunc(t.incidents, func(r row) bool { return r.Status == alert.Firing })
}

// keysToActOn has those of both sides. A resolved incident never stands for a job that is still broken.
func (t target) keysToActOn() (keys []string) {
	for _, r := range t.incidents {
		keys = append(keys, r.IncidentKey, r.BrokenJob)
		if r.failure != nil && r.failure.Status == r.Status {
			keys = append(keys, r.failure.IncidentKey)
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return key == "" })
}

// describe is for the record of actions.
func (t target) describe(action alert.Action) string {
	text := t.IncidentKey
	if t.isDigest {
		text += fmt.Sprintf(" (%s)", alert.Plural(len(t.incidents), "incident"))
	}
	if action.Verb == alert.Ack {
		text += " until " + action.Until.Format(time.RFC3339)
	}
	if action.Fixed {
		text += " as fixed"
	}
	return strings.TrimSuffix(text+": "+action.Comment, ": ")
}

// answerAction describes the target as the action has left it.
func (c *alertConsole) answerAction(ctx context.Context, t target, action alert.Action) consoleapi.ActedOn {
	var answer consoleapi.ActedOn
	after, found := c.sources.rows().get(t.IncidentKey)
	if !found { // It is a digest, or `retention` keeps no resolved incident.
		after = t.row
		after.AcknowledgedUntil, after.By, after.Comment = action.Until, action.By, action.Comment
		if action.Verb == alert.Resolve && len(t.leftOut) == 0 {
			after.Status = alert.Resolved
		}
	}
	answer.Incident = c.describe(ctx, after, c.sources.outboxes())
	if t.isDigest {
		answer.Members, answer.LeftOut = keysOf(t.incidents), t.leftOut
	}
	return answer
}

func keysOf(rows []row) []string {
	return console.View(console.List[row]{Items: rows}, func(r row) string { return r.IncidentKey }).Items
}
